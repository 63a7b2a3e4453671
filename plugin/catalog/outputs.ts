import type { JobCommand } from '../../runner/job/index.js';
import type { Outputs } from '../../runner/log/index.js';

export type OutputType =
  | { kind: 'text' | 'wholeNumber' }
  | { kind: 'enum'; words: readonly string[] }
  /** A list of texts. */
  | { kind: 'list' }
  /** A mapping from names to values. A text in it may be null. */
  | { kind: 'mapping'; values: 'text' | 'wholeNumber' };

/** A run reports only the outputs that apply to it, so any of them may be absent. */
export interface Output {
  name: keyof Outputs;
  type: OutputType;
  description: string;
}

type Entry = [type: OutputType, jobs: JobCommand[], description: string];

const TEXT = { kind: 'text' } as const;
const COUNT = { kind: 'wholeNumber' } as const;
const LIST = { kind: 'list' } as const;

const MOVING: JobCommand[] = ['transfer', 'export', 'migrate', 'replicate'];
const ALL: JobCommand[] = [...MOVING, 'diff', 'query'];
const CHANGING: JobCommand[] = ['transfer', 'replicate'];

const OUTPUTS: Record<keyof Outputs, Entry> = {
  runId: [TEXT, ALL, "The run's id."],
  status: [
    { kind: 'enum', words: ['loaded', 'skipped'] },
    MOVING,
    'Whether the rows were loaded, or skipped for a repeated idempotency key. A failed run has no status.',
  ],
  totalRows: [COUNT, ALL, 'How many rows the run moved, compared, returned or changed.'],
  totalColumns: [COUNT, MOVING, 'How many columns were moved, summed over the tables.'],
  totalCells: [COUNT, MOVING, 'How many values were moved.'],
  rowsPerSecond: [COUNT, MOVING, 'The rows moved in a second, on average.'],
  transferMs: [COUNT, MOVING, 'The milliseconds spent on moving rows.'],
  totalMs: [COUNT, ALL, 'The milliseconds that the whole run took.'],
  snapshot: [
    { kind: 'enum', words: ['single', 'shared', 'per-reader', 'several', 'none'] },
    ['transfer', 'export', 'migrate'],
    'How the source was read. With single and shared, all rows of a table come from one moment.',
  ],
  allowed: [{ kind: 'mapping', values: 'wholeNumber' }, MOVING, 'The counts of allowed losses, by KIND:COLUMN.'],
  insertedRows: [COUNT, CHANGING, 'How many rows a merge or a pipeline inserted.'],
  updatedRows: [COUNT, CHANGING, 'How many rows a merge or a pipeline updated.'],
  deletedRows: [COUNT, CHANGING, 'How many rows a merge or a pipeline deleted.'],
  rejectedRows: [COUNT, ['transfer'], 'How many bad rows went into the rejects file.'],
  watermark: [TEXT, ['transfer'], 'The new mark, as the source prints it.'],
  position: [TEXT, ['replicate'], "How far the source's log has been applied."],
  copiedRows: [COUNT, ['replicate'], 'How many rows came from copying tables, and not from the log.'],
  transactions: [COUNT, ['replicate'], "How many of the source's transactions were applied."],
  lagMs: [
    COUNT,
    ['replicate'],
    "The milliseconds from the source's commit of the last applied change to the target's.",
  ],
  behindBytes: [COUNT, ['replicate'], 'For the status action: the bytes of log that are still to be read.'],
  retainedBytes: [COUNT, ['replicate'], 'For the status action: the bytes of log that the source keeps.'],
  totalFiles: [COUNT, ['export'], 'How many files were written.'],
  files: [LIST, ['export'], 'The paths or addresses of the first hundred files, sorted.'],
  loadedTables: [COUNT, ['transfer', 'migrate'], 'How many tables were loaded, in a run over several.'],
  failedTables: [LIST, ['transfer', 'migrate', 'diff'], 'The first hundred tables that failed, in a run over several.'],
  comparedTables: [COUNT, ['diff', 'replicate'], 'How many tables were compared.'],
  differentTables: [LIST, ['diff', 'replicate'], 'The first hundred tables that differ from their copies.'],
  notMigrated: [COUNT, ['migrate'], 'How many objects were left behind or changed.'],
  row: [{ kind: 'mapping', values: 'text' }, ['query'], 'The first row of the last result, as text by column name.'],
  nullColumns: [LIST, ['query'], 'The columns of that row that are NULL, if any are.'],
  warnings: [LIST, ALL, 'The first ten warnings.'],
  error: [TEXT, ALL, 'The cause of a failure.'],
};

export function outputsOf(command: JobCommand): Output[] {
  return Object.entries(OUTPUTS).flatMap(([name, [type, jobs, description]]) =>
    jobs.includes(command) ? { name: name as keyof Outputs, type, description } : [],
  );
}
