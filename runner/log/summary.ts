import type { LogFields } from './fields.js';
import { type Figure, figureLine } from './figures.js';
import { jsonInLine } from './line.js';
import type { Log } from './log.js';
import type { SnapshotGuarantee } from './outputs.js';

/** A list becomes a task's output, which orchestrators keep in their own databases, so it is cut to this length. */
export const MOST_LISTED = 100;

/** A digest of the rows that were sent. With it, a target can be checked without reading the source again. */
export interface Checksum {
  rows: number;
  hash: string;
  /** The wire format, if the rows were hashed undecoded. */
  raw?: string;
  /** The source's columns that were not sent. */
  omitted: string[];
}

const CHANGES = ['inserted', 'updated', 'deleted', 'rejected'] as const;

type Change = (typeof CHANGES)[number];

export interface Summary {
  status: 'loaded' | 'skipped';
  rows: number;
  columns: number;
  /** This is given when the rows differ in width, as in a sum over several tables. */
  cells?: number;
  snapshot?: SnapshotGuarantee;
  allowed: { kind: string; column: string; count: number }[];
  /** The files that an export wrote. */
  files?: string[];
  proof?: Checksum;
  /** Counts of rows. Each is present only if the load can make that kind of change. */
  changes?: Partial<Record<Change, number>>;
  watermark?: string;
  route?: string;
  /** The rows that a delta did not read. They are counted in `rows`. */
  unchangedRows?: number;
  transferMs: number;
}

const WEAKEST_FIRST: SnapshotGuarantee[] = ['none', 'several', 'per-reader', 'shared', 'single'];

/** Adds up summaries, each of which may be a sum itself. */
export function sumOf(summaries: Summary[], transferMs: number): Summary {
  const sum = (figure: (summary: Summary) => number): number =>
    summaries.reduce((total, summary) => total + figure(summary), 0);
  return {
    status: summaries.length > 0 && summaries.every(({ status }) => status === 'skipped') ? 'skipped' : 'loaded',
    rows: sum(({ rows }) => rows),
    columns: sum(({ columns }) => columns),
    cells: sum(({ rows, columns, cells = rows * columns }) => cells),
    snapshot: WEAKEST_FIRST.find((guarantee) => summaries.some(({ snapshot }) => snapshot === guarantee)),
    allowed: summaries.flatMap(({ allowed }) => allowed),
    changes: Object.fromEntries(
      CHANGES.filter((change) => summaries.some(({ changes }) => changes?.[change] !== undefined)).map((change) => [
        change,
        sum(({ changes }) => changes?.[change] ?? 0),
      ]),
    ),
    transferMs,
  };
}

/** Adds up the summaries of several tables, which are given by their labels. */
export function totalOf(loaded: Map<string, Summary>, transferMs: number): Summary {
  const allowed = [...loaded].flatMap(([label, { allowed }]) =>
    allowed.map((loss) => ({ ...loss, column: `${label}.${loss.column}` })),
  );
  return { ...sumOf([...loaded.values()], transferMs), allowed };
}

/** Writes a summary line for each figure that has a value, in the order given. */
export function logFigures(log: Log, figures: Partial<Record<Figure, number>>): void {
  for (const figure of Object.keys(figures) as Figure[]) {
    const value = figures[figure];
    if (value !== undefined) log.summary(figureLine(figure, value), { [figure]: value });
  }
}

/** The time since the process started, which is the figure `totalMs`. */
export const elapsedMs = (): number => Math.round(performance.now());

/** Writes a summary line whose value is JSON. */
export function logJson(log: Log, label: string, value: unknown): void {
  log.summary(`${label} : ${jsonInLine(log.redactor.maskDeep(value))}`);
}

const JSON_LABELS = {
  files: 'Files',
  watermark: 'Watermark',
  position: 'Position',
  failedTables: 'Failed tables',
  differentTables: 'Different tables',
  firstRow: 'First row',
} as const;

/** Writes the summary line of an output that is text, a list or a row. A long list is cut short. */
export function logOutput<Name extends keyof typeof JSON_LABELS>(
  log: Log,
  name: Name,
  value: NonNullable<LogFields[Name]>,
): void {
  const shown: unknown = Array.isArray(value) ? value.slice(0, MOST_LISTED) : value;
  log.summary(`${JSON_LABELS[name]} : ${jsonInLine(log.redactor.maskWithKeys(shown))}`, { [name]: shown });
}

export function logTables(log: Log, which: 'Failed' | 'Different', tables: { label: string }[]): void {
  logOutput(
    log,
    which === 'Failed' ? 'failedTables' : 'differentTables',
    tables.map(({ label }) => label),
  );
}

export function logSnapshot(log: Log, snapshot: SnapshotGuarantee): void {
  log.summary(`Snapshot : ${snapshot}`, { snapshot });
}

function changeFigures({ changes = {} }: Summary): Partial<Record<Figure, number>> {
  return Object.fromEntries(Object.entries(changes).map(([change, count]) => [`${change}Rows`, count]));
}

/** The figures of one table, for the event that says that it is loaded. */
export function summaryFields(summary: Summary): LogFields {
  const { status, rows, columns, cells = rows * columns, transferMs, watermark, route, unchangedRows } = summary;
  return {
    status,
    route,
    unchangedRows,
    totalRows: rows,
    totalColumns: columns,
    totalCells: cells,
    transferMs: Math.round(transferMs),
    ...changeFigures(summary),
    watermark,
  };
}

/**
 * Writes the lines that end a run. A run that has failed still counts what it committed. It prints no status, since
 * programs take either status for a success.
 */
export function logSummary(log: Log, summary: Summary, { hasFailed = false } = {}): void {
  const { status, rows, columns, cells = rows * columns, transferMs, route, unchangedRows } = summary;
  const perSecond = (count: number): number => (transferMs > 0 ? Math.round((count * 1000) / transferMs) : 0);
  if (summary.files) logOutput(log, 'files', summary.files);
  if (summary.watermark !== undefined) logOutput(log, 'watermark', summary.watermark);
  logFigures(log, { totalFiles: summary.files?.length });
  for (const { kind, column, count } of summary.allowed) {
    const allowed = { [`${kind}:${column}`]: count };
    log.summary(`Allowed ${kind}:${log.redactor.mask(column)} : ${count} values`, { column, allowed });
  }
  logFigures(log, changeFigures(summary));
  if (summary.snapshot) logSnapshot(log, summary.snapshot);
  if (!hasFailed) log.summary(`Status : ${status}`, { status, route, unchangedRows });
  logFigures(log, {
    totalRows: rows,
    totalColumns: columns,
    totalCells: cells,
    rowsPerSecond: perSecond(rows),
    cellsPerSecond: perSecond(cells),
    transferMs: Math.round(transferMs),
    totalMs: elapsedMs(),
  });
}
