import type { EngineEntry } from '../registry.js';

export const entry: EngineEntry = {
  name: 'postgres',
  title: 'PostgreSQL',
  defaultPort: 5432,
  spellings: ['postgres', 'postgresql', 'pgsql', 'pgcopy', 'adbc_pgsql'],
  load: () => import('./index.js'),
};
