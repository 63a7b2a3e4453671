import type { ConnectionSettings } from '../job/common.js';
import type { Settings } from './connection-string.js';
import type { Access } from './endpoint.js';
import type { Engine } from './engine.js';
import { readServer as readSqlServer } from './mssql/address.js';
import { readServer as readOracleServer } from './oracle/address.js';
import { entry as clickhouse } from './clickhouse/entry.js';
import { entry as hana } from './hana/entry.js';
import { entries as odbc } from './odbc/entry.js';
import { entry as duckdb } from './duckdb/entry.js';
import { entry as files } from './files/entry.js';

export interface EngineEntry {
  name: string;
  title: string;
  defaultPort: number;
  /** URL schemes and FastTransfer's connection types. */
  spellings: string[];
  /** Takes apart an address that has more forms than `host:port`. */
  readServer?: (server: string) => Settings;
  /**
   * For an engine whose addresses are not a host and a port. It sees the flags before anything else does, and gives
   * settings with a `scheme` and a `location` if they are its own.
   */
  claim?: (flags: ConnectionSettings) => Settings | undefined;
  /** Its connection strings ask for TLS with `Encrypt`. */
  knowsEncrypt?: boolean;
  /** Settles what depends on several settings at once, such as a port on the TLS mode. */
  complete?: (access: Access) => Access;
  /** Drivers load only when used. */
  load(): Promise<{ engine: Engine }>;
}

export const ENGINES: EngineEntry[] = [
  {
    name: 'postgres',
    title: 'PostgreSQL',
    defaultPort: 5432,
    spellings: ['postgres', 'postgresql', 'pgsql', 'pgcopy', 'adbc_pgsql'],
    load: () => import('./postgres/index.js'),
  },
  {
    name: 'mysql',
    title: 'MySQL',
    defaultPort: 3306,
    spellings: ['mysql', 'mariadb', 'mysqlbulk'],
    load: () => import('./mysql/index.js'),
  },
  {
    name: 'mssql',
    title: 'SQL Server',
    defaultPort: 1433,
    spellings: ['sqlserver', 'mssql', 'msoledbsql', 'msbulk', 'adbc_mssql'],
    readServer: readSqlServer,
    knowsEncrypt: true,
    load: () => import('./mssql/index.js'),
  },
  {
    name: 'oracle',
    title: 'Oracle',
    defaultPort: 1521,
    spellings: ['oracle', 'oraodp', 'orabulk', 'oradirect', 'adbc_oracle'],
    readServer: readOracleServer,
    load: () => import('./oracle/index.js'),
  },
  clickhouse,
  hana,
  ...odbc,
  duckdb,
  files,
];

const entryOf = (name: string): EngineEntry => ENGINES.find((entry) => entry.name === name)!;

export const titleOf = (name: string): string => entryOf(name).title;

export async function loadEngine(name: string): Promise<Engine> {
  return (await entryOf(name).load()).engine;
}
