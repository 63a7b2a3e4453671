import type { EngineEntry } from '../registry.js';
import { readServer } from './address.js';

export const entry: EngineEntry = {
  name: 'mssql',
  title: 'SQL Server',
  defaultPort: 1433,
  spellings: ['sqlserver', 'mssql', 'msoledbsql', 'msbulk', 'adbc_mssql'],
  readServer,
  knowsEncrypt: true,
  load: () => import('./index.js'),
};
