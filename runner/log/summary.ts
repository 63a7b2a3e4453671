import type { Log } from './log.js';

/** Whether all rows come from one moment: one reader, readers that share a snapshot, or readers that do not. */
export type SnapshotGuarantee = 'single' | 'shared' | 'per-reader';

export interface Summary {
  status: 'loaded' | 'skipped';
  rows: number;
  columns: number;
  snapshot?: SnapshotGuarantee;
  allowed: { kind: string; column: string; count: number }[];
  transferMs: number;
}

/** The wording, `Transfert` included, is FastTransfer's: programs match it. */
export function logSummary(log: Log, summary: Summary, totalMs: number): void {
  const { rows, columns, transferMs } = summary;
  const perSecond = (count: number): number => Math.round((count * 1000) / Math.max(transferMs, 1));
  const lines = [
    ...summary.allowed.map(
      ({ kind, column, count }) => `Allowed ${kind}:${log.redactor.mask(column)} : ${count} values`,
    ),
    ...(summary.snapshot ? [`Snapshot : ${summary.snapshot}`] : []),
    `Status : ${summary.status}`,
    `Total rows : ${rows}`,
    `Total columns : ${columns}`,
    `Total cells : ${rows * columns}`,
    `Rows Throughput : ${perSecond(rows)} rows/s`,
    `Cells Throughput : ${perSecond(rows * columns)} cells/s`,
    `Transfert time : Elapsed=${Math.round(transferMs)} ms`,
    `Total time : Elapsed=${Math.round(totalMs)} ms`,
    'Completed Load',
  ];
  for (const line of lines) log.summary(line);
}
