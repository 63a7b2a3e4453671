import { shorten } from '../errors.js';
import { FIGURE_LINES, type OutputFigure } from './figures.js';
import { type LogRecord, SEPARATOR } from './line.js';

/** Orchestrators store outputs in their own databases, so warnings and errors are cut to these sizes. */
const MOST_WARNINGS = 10;
const WARNING_LENGTH = 500;
const ERROR_LENGTH = 2000;

/**
 * Whether all rows come from one moment. They do with a `single` reader, and with readers that have a `shared` snapshot.
 * They may not with a snapshot `per-reader`, with `several` processes, or where the source offers `none`.
 */
export type SnapshotGuarantee = 'single' | 'shared' | 'per-reader' | 'several' | 'none';

/** What a run reported. An output is absent if the log has no line for it. */
export interface Outputs {
  runId?: string;
  status?: 'loaded' | 'skipped';
  totalRows?: number;
  totalColumns?: number;
  totalCells?: number;
  rowsPerSecond?: number;
  transferMs?: number;
  totalMs?: number;
  snapshot?: SnapshotGuarantee;
  /** Counts of allowed losses, by `KIND:COLUMN`. */
  allowed?: Record<string, number>;
  insertedRows?: number;
  updatedRows?: number;
  deletedRows?: number;
  rejectedRows?: number;
  /** The highest value that was loaded, as the source prints it. */
  watermark?: string;
  /** How far a pipeline has applied the source's log. */
  position?: string;
  copiedRows?: number;
  transactions?: number;
  /** The time from the source's commit of the last applied change to the target's. */
  lagMs?: number;
  behindBytes?: number;
  retainedBytes?: number;
  totalFiles?: number;
  /** The first hundred files that an export wrote. */
  files?: string[];
  loadedTables?: number;
  failedTables?: string[];
  comparedTables?: number;
  differentTables?: string[];
  /** How many objects a migration left behind, or changed. */
  notMigrated?: number;
  /** The first row of a query's last result, as text. */
  row?: Record<string, string | null>;
  /** The columns of that row that are NULL, if any are. Kestra 1.3 drops a null from a task's outputs. */
  nullColumns?: string[];
  /** The first few warnings. */
  warnings: string[];
  error?: string;
}

export interface ChunkFigures {
  table: string;
  label: string;
  rows: number;
  /** Milliseconds since 1970. */
  endedAt: number;
  ms: number;
}

const OUTPUT_FIGURES = Object.keys(FIGURE_LINES) as OutputFigure[];

/** The output that each label stands for. FastTransfer and FastBCP have a few labels that rowferry does not write. */
export const FIGURES = new Map<string, OutputFigure>([
  ...OUTPUT_FIGURES.map((figure) => [FIGURE_LINES[figure].label, figure] as const),
  ['Total data rows', 'totalRows'],
  ['Total data columns', 'totalColumns'],
  ['Transfer time', 'transferMs'],
]);

export const OUTPUT_NAMES: string[] = [
  ...OUTPUT_FIGURES,
  'runId',
  'status',
  'snapshot',
  'allowed',
  'watermark',
  'position',
  'failedTables',
  'differentTables',
  'files',
  'row',
  'nullColumns',
  'warnings',
  'error',
] satisfies (keyof Outputs)[];

const TIME = /(\d{4}-\d\d-\d\dT[\d:.]+) ?(Z|[+-]\d\d:\d\d)$/;
const CHUNK = /^Completed Load Query \d+ for (.*) : (\d+) rows x \d+ columns in (\d+) ?ms$/;

/** Reads a line of rowferry's or FastTransfer's log. Text that an orchestrator put before the time is ignored. */
export function parseLine(line: string): LogRecord | undefined {
  const [stamp, application, runId, level, target, ...message] = line.replace(/\r$/, '').split(SEPARATOR);
  const time = TIME.exec(stamp);
  if (!time || message.length === 0) return undefined;
  const date = new Date(time[1] + time[2]);
  if (Number.isNaN(date.getTime())) return undefined;
  return { time: date.toISOString(), application, runId, level, target, message: message.join(SEPARATOR) };
}

function parseJson<T>(text: string): T | undefined {
  try {
    return JSON.parse(text) as T;
  } catch {
    return undefined;
  }
}

/** Gathers a run's outputs from its log, one record at a time. */
export class OutputReader {
  readonly outputs: Outputs = { warnings: [] };
  readonly chunks: ChunkFigures[] = [];

  read({ time, runId, level, target, message }: LogRecord): void {
    const { outputs } = this;
    outputs.runId ??= runId;
    const [, label, value] = /^(.*?) : ([^]*)$/.exec(message) ?? [];
    const chunk = CHUNK.exec(message);
    if (level === 'WARNING') {
      if (outputs.warnings.length < MOST_WARNINGS) outputs.warnings.push(shorten(message, WARNING_LENGTH));
    } else if (label === 'Message') {
      outputs.error = shorten(value, ERROR_LENGTH);
    } else if (level === 'ERROR' || level === 'FATAL') {
      outputs.error ??= shorten(message, ERROR_LENGTH);
    } else if (chunk) {
      this.chunks.push({
        table: target,
        label: chunk[1],
        rows: Number(chunk[2]),
        endedAt: Date.parse(time),
        ms: Number(chunk[3]),
      });
    } else if (label) {
      this.#readLabelled(label, value, message);
    }
  }

  #readRow(row: Outputs['row']): void {
    const nullColumns = Object.keys(row ?? {}).filter((column) => row![column] === null);
    Object.assign(this.outputs, { row }, nullColumns.length > 0 && { nullColumns });
  }

  #readLabelled(label: string, value: string, message: string): void {
    const { outputs } = this;
    const figure = FIGURES.get(label);
    const number = /^(?:Elapsed ?= ?)?(\d+)/.exec(value);
    const allowed = /^Allowed (.+) : (\d+) values$/.exec(message);
    if (figure && number) outputs[figure] = Number(number[1]);
    else if (label === 'Snapshot') outputs.snapshot = value as SnapshotGuarantee;
    else if (label === 'Status') outputs.status = value as Outputs['status'];
    else if (label === 'Failed tables') outputs.failedTables = parseJson(value);
    else if (label === 'Different tables') outputs.differentTables = parseJson(value);
    else if (label === 'Watermark') outputs.watermark = parseJson(value);
    else if (label === 'Position') outputs.position = parseJson(value);
    else if (label === 'Files') outputs.files = parseJson(value);
    else if (label === 'First row') this.#readRow(parseJson(value));
    else if (allowed) outputs.allowed = { ...outputs.allowed, [allowed[1]]: Number(allowed[2]) };
  }
}

/** Reads the outputs and the chunks from a whole log of rowferry or FastTransfer. */
export function parseLog(text: string): { outputs: Outputs; chunks: ChunkFigures[] } {
  const reader = new OutputReader();
  for (const record of text.split('\n').map(parseLine)) if (record) reader.read(record);
  return { outputs: reader.outputs, chunks: reader.chunks };
}
