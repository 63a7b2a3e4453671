import type { Vector } from '../batch/index.js';
import { type Column, textOf } from '../types/index.js';

/** A rejected row, with each value as text. */
export interface Reject {
  reason: string;
  row: Record<string, string | null>;
}

export function rowAt(columns: Column[], vectors: Vector[], row: number): Reject['row'] {
  return Object.fromEntries(
    columns.map(({ name, type }, i) => [name, vectors[i].valid[row] ? textOf(type, vectors[i], row) : null]),
  );
}
