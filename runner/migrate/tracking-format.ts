import * as z from 'zod/mini';
import { checkStored, maybe, parseStored } from '../codec/index.js';
import type { StateTypes, TableName } from '../engines/api/index.js';
import { type Task, TASKS } from '../job/index.js';
import { displayName, idOf } from '../sql/index.js';
/* The stored form of a migration: the tracking table's columns, and what its rows mean. */

/** Users keep the tracking table across releases. A change to it, or to what its rows mean, needs a new number. */
export const TRACKING_FORMAT = 1;

/** A new run has a new idempotency key, so it would append again what the damaged run has appended. */
const WAY_OUT = 'Start a new run. With --loadmode append, leave out the tables that are loaded, with --excludetables.';

/**
 * The columns `task` and `status` say what a row records. Rows with the task `run` hold the run's settings, cut into
 * pieces: the first is STARTED or RESUMED, and the others are DONE. Rows with `select` list the tables. The rest record
 * a task for one table, and the last such row counts.
 */
const rowKindSchema = z.object({
  task: z.enum([...TASKS, 'run', 'select']),
  status: z.enum(['STARTED', 'DONE', 'FAILED', 'RESUMED']),
});
export type RowKind = z.output<typeof rowKindSchema>;

/** A server without transactions has no keys or NOT NULL either, and gets only its own types for text and numbers. */
export function trackingColumns({ text, bigint, instant }: StateTypes, hasTransactions: boolean): string {
  const columns = [
    { name: 'run_key', type: text, exactType: 'char(64)' },
    { name: 'seq', type: bigint },
    { name: 'format_version', type: bigint, exactType: 'int' },
    { name: 'source_key', type: text, exactType: 'char(64)' },
    { name: 'run_id', type: text },
    { name: 'project', type: text, nullable: true },
    { name: 'source_schema', type: text, nullable: true },
    { name: 'source_table', type: text, nullable: true },
    { name: 'task', type: text, exactType: 'varchar(16)' },
    { name: 'status', type: text, exactType: 'varchar(16)' },
    { name: 'detail', type: text, nullable: true },
    { name: 'written_at', type: instant },
  ];
  if (!hasTransactions) return columns.map(({ name, type }) => `${name} ${type}`).join(', ');
  const definitions = columns.map(
    ({ name, type, exactType, nullable }) => `${name} ${exactType ?? type}${nullable ? '' : ' NOT NULL'}`,
  );
  return [...definitions, 'PRIMARY KEY (run_key, seq)'].join(', ');
}

const settingsSchema = z.object({
  /** The flags that the run was given, without those that say where the databases are. */
  flags: z.record(z.string(), z.unknown()),
  /** Digests of each side's engine and database name. */
  source: z.string(),
  target: z.string(),
  /** A digest of the source server's own identity, if it gave one. */
  sourceServer: maybe(z.string()),
});
export type RunSettings = z.output<typeof settingsSchema>;

export interface StoredTable {
  name: TableName;
  done: Map<Task, string>;
}

export interface StoredMigration extends RunSettings {
  tables: StoredTable[];
}

/** The detail of a finished transfer. The checksum of the rows that were sent is stored under the key `proof`. */
const transferSchema = z.object({
  rows: z.number(),
  proof: maybe(z.object({ rows: z.number(), hash: z.string(), raw: maybe(z.string()), omitted: z.array(z.string()) })),
});

export interface TransferRecord {
  rows: number;
  checksum: z.output<typeof transferSchema>['proof'];
}

export const encodeTransferRecord = ({ rows, checksum }: TransferRecord): string =>
  JSON.stringify({ rows, proof: checksum });

export function decodeTransferRecord(detail: string, label: string): TransferRecord {
  const { rows, proof } = parseStored(transferSchema, detail, `The tracking table's record of ${label}`, WAY_OUT);
  return { rows, checksum: proof };
}

/** One row as the server gives it. Some servers store an empty text as NULL. */
export type TrackingRow = Record<'schema' | 'name' | 'task' | 'status' | 'detail', string | null>;

/**
 * Works out a run's state from its rows, which must be in the order in which they were written. It gives undefined if
 * they hold no run, and fails if they are damaged. `what` names the run for the user.
 */
export function replay(rows: TrackingRow[], what: string): StoredMigration | undefined {
  // A run that is not resumed starts from the beginning even if its id was used before, so older rows do not count.
  const start = rows.findLastIndex(({ task, status }) => task === 'run' && status === 'STARTED');
  let settings = '';
  const tables = new Map<string, StoredTable>();
  for (const row of rows.slice(Math.max(start, 0))) {
    const { task, status } = checkStored(rowKindSchema, row, what, WAY_OUT);
    const name = { schema: row.schema ?? '', name: row.name ?? '' };
    const detail = row.detail ?? '';
    if (task === 'run') settings = (status === 'DONE' ? settings : '') + detail;
    else if (task === 'select') tables.set(idOf(name), { name, done: new Map() });
    else if (status === 'DONE') tables.get(idOf(name))?.done.set(task, detail);
    else tables.get(idOf(name))?.done.delete(task);
  }
  if (!settings) return undefined;
  // These records are used only by later tasks. Checking them here stops a damaged run before it writes anything.
  for (const { name, done } of tables.values()) {
    const detail = done.get('transfer');
    if (detail !== undefined) decodeTransferRecord(detail, displayName(name));
  }
  return { ...parseStored(settingsSchema, settings, what, WAY_OUT), tables: [...tables.values()] };
}
