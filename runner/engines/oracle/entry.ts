import type { EngineEntry } from '../api/index.js';
import { readServer } from './address.js';
import { parameters } from './parameters.js';

export const entry: EngineEntry = {
  name: 'oracle',
  title: 'Oracle',
  defaultPort: 1521,
  spellings: ['oracle', 'oraodp', 'orabulk', 'oradirect', 'adbc_oracle'],
  readServer,
  parameters,
  load: () => import('./index.js'),
};
