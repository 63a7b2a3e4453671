import { forHost, fromVariables } from '../../connection/index.js';
import type { EngineEntry } from '../api/index.js';
import { readServer } from './address.js';
import { parameters } from './parameters.js';

/** The variable has the form `protocol:host\instance,port`. */
const sqlcmdHost = (): string | undefined =>
  process.env.SQLCMDSERVER?.replace(/^(tcp|np|lpc):|[\\,].*/gi, '').replace(/^(\.|\(local\))$/i, 'localhost');

export const entry: EngineEntry = {
  name: 'mssql',
  title: 'SQL Server',
  defaultPort: 1433,
  spellings: ['sqlserver', 'mssql', 'msoledbsql', 'msbulk', 'adbc_mssql'],
  readServer,
  parameters,
  defaults: ({ host }) =>
    forHost(host, sqlcmdHost(), fromVariables({ SQLCMDUSER: 'user', SQLCMDPASSWORD: 'password' })),
  load: () => import('./index.js'),
};
