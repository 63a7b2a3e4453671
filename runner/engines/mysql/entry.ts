import type { EngineEntry } from '../registry.js';

export const entry: EngineEntry = {
  name: 'mysql',
  title: 'MySQL',
  defaultPort: 3306,
  spellings: ['mysql', 'mariadb', 'mysqlbulk'],
  load: () => import('./index.js'),
};
