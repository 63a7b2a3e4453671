import type { EngineEntry } from '../api/index.js';
import { defaults } from './defaults.js';
import { parameters } from './parameters.js';

export const entry: EngineEntry = {
  name: 'mysql',
  title: 'MySQL',
  defaultPort: 3306,
  spellings: ['mysql', 'mariadb', 'mysqlbulk'],
  parameters,
  defaults,
  load: () => import('./index.js'),
};
