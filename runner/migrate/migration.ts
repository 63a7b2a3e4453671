import type { DdlWriter, ForeignKey, SchemaFacts, Schemas, Source, Target } from '../engines/api/index.js';
import { Failure, messageOf } from '../errors.js';
import type { Task } from '../job/index.js';
import { failureFields, type Log } from '../log/index.js';
import type { Share } from '../read/index.js';
import type { Connected, Scope, TargetPool } from '../runtime/index.js';
import type { Namer, SchemaMap } from '../schemas/index.js';
import type { MigrationSpec } from './spec.js';
import type { Table, TableEntry } from './table.js';
import type { Tracking } from './tracking.js';
/** What the tasks of a migration share. */
export interface Migration {
  spec: MigrationSpec;
  log: Log;
  scope: Scope;
  source: Connected<Source> & { schemas: Schemas; facts: SchemaFacts; keys: ForeignKey[] };
  /** This session only holds the migration's lock. The work is done in the sessions of `targets`. */
  target: Connected<Target> & { schemas: Schemas; ddl: DdlWriter };
  targets: TargetPool;
  concurrency: number;
  namer: Namer;
  schemaMap: SchemaMap;
  tables: Table[];
  /** The selected tables for which no read could be planned. They have failed, and take part in no task. */
  unplanned: TableEntry[];
  /** It is present if the caller has to open the source's snapshot itself, as a pipeline does. */
  share?: Share;
  /** It is absent if the run cannot be resumed, as in a dry run or a pipeline's copy. */
  tracking?: Tracking;
  /** The report's lines about objects that are not migrated, or that differ in the target. */
  notes: Set<string>;
}

/** Gives every selected table in the order of the selection, including those that have failed. */
export function allTables({ tables, unplanned }: Migration): TableEntry[] {
  return [...tables, ...unplanned].sort((a, b) => a.position - b.position);
}

/** Gives the tables that have not failed. */
export const activeTables = ({ tables }: Migration): Table[] => tables.filter(({ failure }) => !failure);

/** Gives the tables that have not failed, and for which the task is still to be done. */
export const pendingTables = (migration: Migration, task: Task): Table[] =>
  activeTables(migration).filter(({ done }) => !done.has(task));

/** Records that a task is done for a table. `detail` is what a resumed run needs to know about it. */
export function finish({ tracking }: Migration, table: TableEntry, task: Task, detail = ''): void {
  if (table.done.get(task) !== detail) tracking?.record(table.facts.name, task, 'DONE', detail);
  table.done.set(task, detail);
}

/** Records that a finished task has to be done again. */
export function reopen({ tracking }: Migration, table: TableEntry, task: Task): void {
  if (table.done.delete(task)) tracking?.record(table.facts.name, task, 'STARTED', '');
}

/** Records and logs a table's first failure. The other tables go on. */
export function fail({ tracking }: Migration, table: TableEntry, task: Task, error: unknown): void {
  if (table.failure) return;
  const message = messageOf(error);
  table.failure = { task, message, error, differs: error instanceof Failure && error.kind === 'differences' };
  table.done.delete(task);
  table.log.error(`Table ${table.label} failed in ${task} : ${message}`, {
    ...failureFields(error),
    table: table.label,
    task,
  });
  tracking?.record(table.facts.name, task, 'FAILED', message);
}

/** Runs a step of the translate task for one table. An error fails only that table, unless the run is being stopped. */
export async function tryTranslating<T>(
  migration: Migration,
  table: TableEntry,
  work: () => Promise<T>,
): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    migration.scope.run.signal.throwIfAborted();
    fail(migration, table, 'translate', error);
    return undefined;
  }
}
