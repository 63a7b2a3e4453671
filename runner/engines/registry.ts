import { Failure } from '../errors.js';
import type { Engine, EngineEntry, EngineRoles } from './api/index.js';
import { entry as clickhouse } from './clickhouse/entry.js';
import { entry as duckdb } from './duckdb/entry.js';
import { entry as files } from './files/entry.js';
import { entry as hana } from './hana/entry.js';
import { entry as mssql } from './mssql/entry.js';
import { entry as mysql } from './mysql/entry.js';
import { entries as odbc } from './odbc/entry.js';
import { entry as opensearch } from './opensearch/entry.js';
import { entry as oracle } from './oracle/entry.js';
import { entry as postgres } from './postgres/entry.js';
import { entry as redis } from './redis/entry.js';

const ENTRIES = [postgres, mysql, mssql, oracle, clickhouse, hana, ...odbc, duckdb, files, redis, opensearch];

/** The engines that any command can use. */
export const ENGINES = ENTRIES.filter((entry) => 'load' in entry);

/** The engines without SQL, which only `replicate` writes to. */
export const ROW_SINKS = ENTRIES.filter((entry) => 'loadRowSink' in entry);

const entryOf = (name: string): EngineEntry => ENGINES.find((entry) => entry.name === name)!;

export const titleOf = (name: string): string => entryOf(name).title;

export const loadRoles = (name: string): Promise<EngineRoles> => entryOf(name).load();

const WITHOUT_SQL = {
  read: 'The source is files, which have no tables or queries. Name them with --source alone.',
  write: 'A file is no --target. Write files with: rowferry export --fileoutput PATH.',
};

/** Gives an engine's SQL role. If it has none, the failure says why it cannot serve that `use`. */
export async function loadEngine(name: string, use: keyof typeof WITHOUT_SQL = 'write'): Promise<Engine> {
  const { engine } = await loadRoles(name);
  if (!engine) throw new Failure('USAGE', WITHOUT_SQL[use]);
  return engine;
}
