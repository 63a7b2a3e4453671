import type { Endpoint } from '../../connection/endpoint.js';
import type { TableSchema } from '../../engines/api/schema.js';
import { Failure } from '../../errors.js';
import { parseJob } from '../../job/fields.js';
import { type MigrateJob, migrateSchema } from '../../job/migrate.js';
import { TASKS } from '../../job/migration-tasks.js';
import type { Migration } from '../../migrate/migration.js';
import { causeOfFailure } from '../../migrate/report.js';
import { survey } from '../../migrate/survey.js';
import { connectEnds } from '../../runtime/connected.js';
import { Scope } from '../../runtime/scope.js';
import { idOf } from '../../sql/names.js';
import type { Wanted } from '../pipeline.js';
import type { SinkContext } from '../sink.js';

/* A pipeline's copy and its cut-over are the first and the last tasks of a migration. */

function migrateJobOf({ job }: SinkContext, tables: Wanted[]): MigrateJob {
  const { targetSchema, nameCase, allow, typeMap, nJobs, degree, retries, lockTimeout, stallTimeout } = job;
  return {
    ...parseJob(migrateSchema, {}),
    ...{ targetSchema, nameCase, allow, typeMap, nJobs, degree, retries, lockTimeout, stallTimeout },
    sourceSchema: job.sourceSchema && [...new Set(tables.map(({ name }) => name.schema))],
    columnType: job.columnType,
    tasks: [...TASKS],
    fkMode: 'trusted',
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

/** Leaves the excluded columns out, and all that is built on them. */
function narrow(migration: Migration, wanted: Wanted[]): void {
  const kept = new Map(wanted.map(({ name, columns }) => [idOf(name), new Set(columns.map((column) => column.name))]));
  for (const table of migration.tables) {
    const has = (column: string): boolean => kept.get(idOf(table.facts.name))!.has(column);
    const { selection, primaryKey } = table.source;
    table.facts = withoutColumns(table.facts, has);
    table.job.proves = false;
    table.source = {
      ...table.source,
      selection: { ...selection, columns: selection.columns.filter(({ name }) => has(name)) },
      primaryKey: primaryKey.every(has) ? primaryKey : [],
    };
  }
  migration.source.keys = migration.source.keys.filter(
    ({ table, columns, parent, parentColumns }) =>
      columns.every((name) => kept.get(idOf(table))?.has(name) ?? true) &&
      parentColumns.every((name) => kept.get(idOf(parent))?.has(name) ?? true),
  );
}

export function requireNoFailure({ tables }: Migration): void {
  const cause = causeOfFailure(tables);
  if (cause) throw new Failure('TABLE_FAILED', cause);
}

/** It has connections of its own, and its tables are in the given order. Changes nothing. */
export async function openMigration(context: SinkContext, target: Endpoint, tables: Wanted[]): Promise<Migration> {
  const scope = context.scope.adopt(new Scope(context.scope.run.signal));
  const ends = await connectEnds({ source: context.source.endpoint, target }, scope);
  const chosen = { tables: tables.map(({ name }) => ({ name, done: new Map() })) };
  const migration = await survey(migrateJobOf(context, tables), { ...ends, scope, log: context.log }, chosen);
  requireNoFailure(migration);
  narrow(migration, tables);
  return migration;
}
