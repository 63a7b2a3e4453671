import type { Vector } from '../batch/index.js';

/** The changes that a user can accept with `--allow`, each with its effect. */
export const LOSS_KINDS = {
  round: 'round such values',
  truncate: 'cut such values',
  pad: 'accept the padding',
  nul: 'remove NUL characters',
  zerodate: 'load such dates as NULL',
  outofrange: 'load such values as NULL',
  timeofday: 'drop the time',
  timezone: 'take such values as UTC',
  offset: 'keep only the instant',
  empty: 'load such values as NULL',
  coerce: 'store what the server makes of such values',
  rowsecurity: 'read only the visible rows',
  hiddencolumns: 'read only the visible columns',
} as const;

export type LossKind = keyof typeof LOSS_KINDS;

export interface Allowance {
  kind: LossKind;
  /** Without a column, the loss is allowed in all columns. */
  column?: string;
}

/**
 * A judge is told of each value that cannot arrive unchanged, before the value is changed. `reason` completes "the
 * value ...". Either call may throw to stop the run. If it returns, the step carries on with the changed value, or with
 * NULL.
 */
export interface Judge {
  loss(kind: LossKind, row: number, reason: string): void;
  refuse(row: number, reason: string): void;
}

/** One stage in the conversion of a column. It returns the vector it was given, or one of its own. */
export type ColumnStep = (vector: Vector, rows: number) => Vector;

export function dropOutOfRange(judge: Judge, vector: Vector, row: number): void {
  judge.loss('outofrange', row, 'is out of range');
  vector.valid[row] = 0;
}
