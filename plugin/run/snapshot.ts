import { shorten } from '../../runner/errors.js';
import { secretsInText } from '../../runner/job/index.js';
import { MASK, type Redactor } from '../../runner/log/index.js';
import type { Execution, TaskRun } from './task-run.js';
import type { ChunkRecord, RunRecord, TableRecord, TaskRecord } from './run-record.js';

const LONGEST_TEXT = 2000;

type Mask = <Text extends string | undefined>(text: Text) => Text;

/** A password in an address is masked even if the flow never declared it, as in the value of a loop. */
function maskWith(redactor: Redactor): Mask {
  const mask = (text: string): string =>
    secretsInText(text)
      .filter((secret) => secret !== '')
      .reduce((rest, secret) => rest.replaceAll(secret, MASK), redactor.mask(text));
  return (text) => (text === undefined ? text : shorten(mask(text), LONGEST_TEXT)) as typeof text;
}

const isShard = ({ label }: TaskRun): boolean => /\/shard \d+$/.test(label);

/** Only the publishing changes the table. Until then its rows are those that the shards have read. */
function shardedTable({ steps, isOpen, startedAt }: TaskRun): TableRecord[] {
  const tables = steps.flatMap((step) => step.tables);
  if (tables.length === 0) return [];
  const read = steps.filter(isShard).flatMap((step) => step.tables.map(({ readRows = 0 }) => readRows));
  const readRows = read.reduce((sum, rows) => sum + rows, 0);
  const published = steps.find(({ label }) => label.endsWith('/publish'))?.tables.at(0);
  if (published) return [{ ...published, readRows: published.readRows ?? readRows, startedAt }];
  const { name, target, route } = tables[0];
  const unpublished = { name, target, route, readRows, startedAt };
  if (isOpen) return [{ ...unpublished, state: 'running' }];
  const { state = 'stopped', cause } = tables.find((table) => table.cause !== undefined) ?? {};
  return [{ ...unpublished, state: state === 'unknown' ? 'failed' : state, cause, endedAt: steps.at(-1)?.endedAt }];
}

function chunksOf({ chunks }: TaskRun): TaskRecord['chunks'] {
  const byTarget = new Map<string, ChunkRecord[]>(chunks.map(({ table }) => [table, []]));
  for (const { table, ...chunk } of chunks) byTarget.get(table)!.push(chunk);
  return Object.fromEntries(byTarget);
}

function taskRecordOf(run: TaskRun, mask: Mask, hasChunks: boolean): TaskRecord {
  const { type, isOpen, startedAt, attempts, steps } = run;
  const inner = (child: TaskRun): TaskRecord => taskRecordOf(child, mask, hasChunks);
  const stepOf = (step: TaskRun): TaskRecord => ({
    ...inner(step),
    tables: [],
    readRows: isShard(step) ? step.tables.at(0)?.readRows : undefined,
  });
  return {
    label: mask(run.label),
    type,
    state: isOpen ? 'RUNNING' : run.state,
    startedAt,
    endedAt: isOpen ? undefined : run.endedAt,
    attempts,
    cause: mask(run.error),
    earlierCauses: run.earlierErrors.map(mask),
    warnings: run.warnings.map(mask),
    tables: (steps.length > 0 ? shardedTable(run) : run.tables).map((table) => ({
      ...table,
      name: mask(table.name),
      target: mask(table.target),
      cause: mask(table.cause),
    })),
    chunks: hasChunks ? chunksOf(run) : undefined,
    tasks: [...steps.map(stepOf), ...run.children.map(inner)],
  };
}

/**
 * The record of a run at this moment. It takes no inputs, no outputs and no messages, since they hold users' data, and
 * all other text is masked.
 */
export function snapshotOf(execution: Execution, redactor: Redactor, { hasChunks = false } = {}): RunRecord {
  const mask = maskWith(redactor);
  const { error, tasks, file, ...plain } = execution;
  return {
    ...plain,
    file: mask(file),
    cause: mask(error),
    tasks: tasks.map((run) => taskRecordOf(run, mask, hasChunks)),
  };
}
