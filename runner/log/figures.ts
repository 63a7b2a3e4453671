/*
 * The summary lines that hold one number, by the name of their output. The wording, `Transfert` included, is
 * FastTransfer's, and users' programs match it.
 */

interface FigureLine {
  label: string;
  /** What stands before and after the number. */
  before?: string;
  after?: string;
}

export const FIGURE_LINES = {
  totalRows: { label: 'Total rows' },
  totalColumns: { label: 'Total columns' },
  totalCells: { label: 'Total cells' },
  rowsPerSecond: { label: 'Rows Throughput', after: ' rows/s' },
  transferMs: { label: 'Transfert time', before: 'Elapsed=', after: ' ms' },
  totalMs: { label: 'Total time', before: 'Elapsed=', after: ' ms' },
  insertedRows: { label: 'Inserted rows' },
  updatedRows: { label: 'Updated rows' },
  deletedRows: { label: 'Deleted rows' },
  rejectedRows: { label: 'Rejected rows' },
  copiedRows: { label: 'Copied rows' },
  transactions: { label: 'Transactions' },
  lagMs: { label: 'Lag', after: ' ms' },
  behindBytes: { label: 'Log behind', after: ' bytes' },
  retainedBytes: { label: 'Log retained', after: ' bytes' },
  loadedTables: { label: 'Loaded tables' },
  comparedTables: { label: 'Compared tables' },
  totalFiles: { label: 'Total files' },
  notMigrated: { label: 'Total not migrated' },
} satisfies Record<string, FigureLine>;

/** These lines are no outputs of a task. */
const OTHER_LINES = {
  cellsPerSecond: { label: 'Cells Throughput', after: ' cells/s' },
  truncatedTables: { label: 'Truncated tables' },
  totalShards: { label: 'Total shards' },
  totalChunks: { label: 'Total chunks' },
} satisfies Record<string, FigureLine>;

export type OutputFigure = keyof typeof FIGURE_LINES;
export type Figure = OutputFigure | keyof typeof OTHER_LINES;

const ALL_LINES: Record<Figure, FigureLine> = { ...FIGURE_LINES, ...OTHER_LINES };

export function figureLine(figure: Figure, value: number): string {
  const { label, before = '', after = '' } = ALL_LINES[figure];
  return `${label} : ${before}${value}${after}`;
}
