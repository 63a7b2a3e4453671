import * as z from 'zod/mini';
import { maybe, parseStored } from '../codec/stored.js';
import type { TableName } from '../engines/api/catalog.js';
import type { ForeignKey } from '../engines/api/foreign-key.js';
import type { Ddl, DdlWriter, SchemaFacts, Schemas, TableSchema } from '../engines/api/schema.js';
import type { Source } from '../engines/api/source.js';
import type { Target } from '../engines/api/target.js';
import { Failure, messageOf } from '../errors.js';
import type { Task } from '../job/migration-tasks.js';
import { failureFields } from '../log/fields.js';
import type { Log } from '../log/log.js';
import type { Summary } from '../log/summary.js';
import type { Share } from '../read/shared-snapshot.js';
import type { SqlPlan } from '../read/source-plan.js';
import type { Connected } from '../runtime/connected.js';
import type { Scope } from '../runtime/scope.js';
import type { TargetPool } from '../runtime/session-pool.js';
import type { Namer, TargetSchema } from '../schemas/naming.js';
import type { WriteSpec } from '../transfer/spec.js';
import type { Column } from '../types/column.js';
import type { MigrationSpec } from './spec.js';
import type { Tracking } from './tracking.js';

/** One table on its way. */
export interface Table {
  label: string;
  log: Log;
  facts: TableSchema;
  write: WriteSpec;
  /** Absent only if it has failed. */
  source: SqlPlan;
  /** Its name in the target. */
  name: TableName;
  exists: boolean;
  /** This process has made it, or in a dry run would have. */
  isNew?: boolean;
  /** Its columns are as the target describes them, and not a design. */
  isAdopted?: boolean;
  /** The target's column for each of the source's, by the source's name. */
  columns: Map<string, Column>;
  /** The tasks that are finished, each with what a resumed run needs to know of it. */
  done: Map<Task, string>;
  failure?: { task: Task; message: string; differs: boolean; error: unknown };
  summary?: Summary;
}

/** What the tasks of a migration share. */
export interface Migration {
  spec: MigrationSpec;
  log: Log;
  scope: Scope;
  source: Connected<Source> & { schemas: Schemas; facts: SchemaFacts; keys: ForeignKey[] };
  /** Its session holds the migration's lock, and does nothing else. */
  target: Connected<Target> & { schemas: Schemas; ddl: DdlWriter };
  targets: TargetPool;
  concurrency: number;
  namer: Namer;
  /** By the source's schema. */
  homes: Map<string, TargetSchema>;
  tables: Table[];
  /** Present if the snapshot has to be one that the caller opens. */
  share?: Share;
  /** Absent where nothing is to be resumed. */
  tracking?: Tracking;
  /** What is not migrated, or not as it was. */
  notes: Set<string>;
}

export const alive = ({ tables }: Migration): Table[] => tables.filter(({ failure }) => !failure);

export const pending = (migration: Migration, task: Task): Table[] =>
  alive(migration).filter(({ done }) => !done.has(task));

/** What a resumed run knows of a table's transfer. The tracking table stores it. */
const transferredSchema = z.object({
  rows: z.number(),
  proof: maybe(z.object({ rows: z.number(), hash: z.string(), raw: maybe(z.string()), omitted: z.array(z.string()) })),
});
export type Transferred = z.output<typeof transferredSchema>;

export function transferredOf({ done, label }: Table): Transferred | undefined {
  const detail = done.get('transfer');
  if (detail === undefined) return undefined;
  return parseStored(transferredSchema, detail, `The tracking table's record of ${label}`, 'Start a new run.');
}

export function finish({ tracking }: Migration, table: Table, task: Task, detail = ''): void {
  if (table.done.get(task) !== detail) tracking?.record(table.facts.name, task, 'DONE', detail);
  table.done.set(task, detail);
}

/** Has a finished task done again. */
export function reopen({ tracking }: Migration, table: Table, task: Task): void {
  if (table.done.delete(task)) tracking?.record(table.facts.name, task, 'STARTED', '');
}

export function fail({ tracking }: Migration, table: Table, task: Task, error: unknown): void {
  if (table.failure) return;
  const message = messageOf(error);
  table.failure = { task, message, error, differs: error instanceof Failure && error.kind === 'differences' };
  table.done.delete(task);
  table.log.error(`Table ${table.label} failed in ${task} : ${message}`, { ...failureFields(error), task });
  tracking?.record(table.facts.name, task, 'FAILED', message);
}

export function noteOn(what: string, { statements, lacks }: Ddl): string {
  return statements.length > 0 ? `${what} differs: ${lacks}` : `${what}, as ${lacks}`;
}

/** Runs DDL in the session's transaction, or prints it. `what` names its object in the report. */
export async function apply(migration: Migration, target: Target, what: string, ddl: Ddl): Promise<void> {
  const { statements, lacks } = ddl;
  const { spec, log } = migration;
  if (spec.dryRun) for (const statement of statements) log.summary(`DDL : ${log.redactor.mask(statement)};`);
  else await target.execute(statements);
  if (lacks) migration.notes.add(noteOn(what, ddl));
}

/** Works on the items side by side, but in their order where they touch the same table, whose locks would clash. */
export async function inTurns<T>(
  items: T[],
  touches: (item: T) => string[],
  work: (item: T) => Promise<void>,
): Promise<void> {
  const latest = new Map<string, Promise<void>>();
  const all = items.map((item) => {
    const ids = touches(item);
    const done = Promise.all(ids.flatMap((id) => latest.get(id) ?? [])).then(() => work(item));
    for (const id of ids) latest.set(id, done);
    return done;
  });
  await Promise.all(all);
}
