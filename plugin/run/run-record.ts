import { z } from 'zod';

/*
 * The record of a run, as the terminal, the report and the history show it. It is stored as JSON, and users' programs
 * read it, so docs/history.md lists its fields. Times are milliseconds since 1970.
 */

const time = z.int().min(0).max(8.64e15);
const rows = z.number().optional();

/** Kestra's states. `WARNING` is a failure that was allowed. */
const state = z.enum(['QUEUED', 'RUNNING', 'SUCCESS', 'WARNING', 'FAILED', 'KILLED', 'CANCELLED', 'SKIPPED']);

const tableRecord = z.object({
  name: z.string(),
  /** The target's table, or the path of an export. */
  target: z.string().optional(),
  state: z.enum([
    ...(['waiting', 'running', 'loaded', 'exported', 'skipped', 'equal', 'checked', 'done'] as const),
    ...(['different', 'failed', 'stopped', 'not started', 'unknown'] as const),
  ]),
  cause: z.string().optional(),
  route: z.string().optional(),
  startedAt: time.optional(),
  endedAt: time.optional(),
  readRows: rows,
  estimatedRows: rows,
  insertedRows: rows,
  updatedRows: rows,
  deletedRows: rows,
  rejectedRows: rows,
});

const chunkRecord = z.object({ label: z.string(), rows: z.number(), endedAt: time, ms: z.number() });

const taskRecord = z.object({
  label: z.string(),
  type: z.string(),
  state,
  startedAt: time,
  endedAt: time.optional(),
  attempts: z.number(),
  cause: z.string().optional(),
  /** Why the attempts before the last one failed. */
  earlierCauses: z.array(z.string()),
  warnings: z.array(z.string()),
  /** The rows that a shard has read. They count as rows of its task's table. */
  readRows: rows,
  tables: z.array(tableRecord),
  /** The chunks of each target. Their labels hold values of keys, so they are never stored. */
  chunks: z.record(z.string(), z.array(chunkRecord)).optional(),
  /** A group's subtasks, or the steps of a sharded task. */
  get tasks() {
    return z.array(taskRecord);
  },
});

export const runRecord = z.object({
  id: z.string(),
  /** As `namespace.id`. */
  flow: z.string(),
  file: z.string(),
  /** The scheduled time, in ISO 8601. */
  triggerDate: z.string().optional(),
  state,
  cause: z.string().optional(),
  startedAt: time,
  endedAt: time.optional(),
  tasks: z.array(taskRecord),
});

export type RecordState = z.infer<typeof state>;
export type TableRecord = z.infer<typeof tableRecord>;
export type ChunkRecord = z.infer<typeof chunkRecord>;
export type TaskRecord = z.infer<typeof taskRecord>;
export type RunRecord = z.infer<typeof runRecord>;

export const CHANGES = ['insertedRows', 'updatedRows', 'deletedRows'] as const;

export const isUnderWay = ({ state }: { state: string }): boolean =>
  ['QUEUED', 'RUNNING', 'waiting', 'running'].includes(state);

/** Tasks and all that are inside them, in the order that they are shown. */
export function flattened(tasks: TaskRecord[]): TaskRecord[] {
  return tasks.flatMap((task) => [task, ...flattened(task.tasks)]);
}

interface Totals {
  tables: TableRecord[];
  readRows: number;
  /** The rows that were inserted, updated or deleted. */
  changedRows: number;
  rejectedRows: number;
}

export function totalsOf({ tasks }: Pick<RunRecord, 'tasks'>): Totals {
  const tables = flattened(tasks).flatMap((task) => task.tables);
  const sum = (...figures: (keyof TableRecord & `${string}Rows`)[]): number =>
    tables.flatMap((table) => figures.map((figure) => table[figure] ?? 0)).reduce((a, b) => a + b, 0);
  return { tables, readRows: sum('readRows'), changedRows: sum(...CHANGES), rejectedRows: sum('rejectedRows') };
}
