import type { EngineEntry } from '../api/index.js';
import { complete, defaults } from './defaults.js';
import { parameters } from './parameters.js';

export const entry: EngineEntry = {
  name: 'postgres',
  title: 'PostgreSQL',
  defaultPort: 5432,
  spellings: ['postgres', 'postgresql', 'pgsql', 'pgcopy', 'adbc_pgsql'],
  parameters,
  defaults,
  complete,
  load: () => import('./index.js'),
};
