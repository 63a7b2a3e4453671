import { genericEngine } from '../generic-sql/index.js';
import { openDriver } from './connect.js';
import { hana } from './product.js';

export const engine = genericEngine(hana, openDriver);
