import type { Endpoint } from '../../connection/index.js';
import type { TableName, TableSchema } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import { DEFAULT_LARGE_TABLE_ROWS, DEFAULT_PROFILING, type Task, TASKS } from '../../job/index.js';
import { causeOfFailure, type Migration, type MigrationSpec, survey } from '../../migrate/index.js';
import { connectEnds, Scope } from '../../runtime/index.js';
import { idOf } from '../../sql/index.js';
import type { SelectedTable } from '../pipeline.js';
import type { SinkContext } from '../sink.js';

/* A pipeline's copy and its cut-over are the first and the last tasks of a migration. */

function migrationSpecFor({ job }: SinkContext, tables: SelectedTable[], tasks: Task[]): MigrationSpec {
  const { targetSchema, nameCase, columnType, typeMap, degree, retries } = job;
  return {
    ...{ tasks, targetSchema, nameCase, columnType, typeMap, degree, retries },
    sourceSchema: job.sourceSchema && [...new Set(tables.map(({ name }) => name.schema))],
    losses: { allowances: job.allow, isShared: true },
    loadMode: 'truncate',
    fkMode: 'trusted',
    concurrency: job.nJobs,
    profiling: DEFAULT_PROFILING,
    largeTableRows: DEFAULT_LARGE_TABLE_ROWS,
  };
}

function withoutColumns(facts: TableSchema, has: (column: string) => boolean): TableSchema {
  return {
    ...facts,
    primaryKey: facts.primaryKey?.columns.every(has) ? facts.primaryKey : undefined,
    uniques: facts.uniques.filter(({ columns }) => columns.every(has)),
    indexes: facts.indexes.filter(({ parts }) => parts.every(({ column }) => has(column))),
    defaults: facts.defaults.filter(({ column }) => has(column)),
  };
}

/** Leaves out the excluded columns, and the keys, indexes and defaults that use them. */
function narrow(migration: Migration, selected: SelectedTable[]): void {
  const kept = new Map(
    selected.map(({ name, columns }) => [idOf(name), new Set(columns.map((column) => column.name))]),
  );
  const isKept = (table: TableName, column: string): boolean => kept.get(idOf(table))?.has(column) ?? true;
  for (const table of migration.tables) {
    const has = (column: string): boolean => isKept(table.facts.name, column);
    const { selection, primaryKey } = table.source;
    table.facts = withoutColumns(table.facts, has);
    table.write = { ...table.write, checksum: false, suggestedFlags: ['--excludecolumns'] };
    table.source = {
      ...table.source,
      selection: { ...selection, columns: selection.columns.filter(({ name }) => has(name)) },
      primaryKey: primaryKey.every(has) ? primaryKey : [],
    };
  }
  migration.source.keys = migration.source.keys.filter(
    ({ table, columns, parent, parentColumns }) =>
      columns.every((name) => isKept(table, name)) && parentColumns.every((name) => isKept(parent, name)),
  );
}

export function requireNoFailure(migration: Migration): void {
  const cause = causeOfFailure(migration);
  if (!cause) return;
  const { table, message, error } = cause;
  throw new Failure(
    // Another kind of code would change the exit code, or have the copy tried again.
    error instanceof Failure && error.kind === 'failed' ? error.code : 'TABLE_FAILED',
    message,
    { table, ...(error instanceof Failure && error.subject) },
    { cause: error },
  );
}

/** Plans a migration of the tables, in the given order, on connections of its own. It changes nothing. */
export async function openMigration(
  context: SinkContext,
  target: Endpoint,
  tables: SelectedTable[],
  tasks: Task[] = [...TASKS],
): Promise<Migration> {
  const scope = context.scope.adopt(new Scope(context.scope.run.signal));
  const ends = await connectEnds({ source: context.source.endpoint, target }, scope);
  const chosen = { tables: tables.map(({ name }) => ({ name, done: new Map() })) };
  const migration = await survey(
    migrationSpecFor(context, tables, tasks),
    { ...ends, scope, log: context.log },
    chosen,
  );
  requireNoFailure(migration);
  narrow(migration, tables);
  return migration;
}
