import type { Batch } from '../batch/index.js';
import type { ScriptResult } from '../engines/api/index.js';
import { type Column, textOf } from '../types/index.js';

/** Counts the rows of a script's query, and keeps the first. */
export async function glance(batches: AsyncIterable<Batch>, columns: Column[]): Promise<ScriptResult> {
  const result: ScriptResult = { rows: 0 };
  for await (const { vectors, rows } of batches) {
    result.first ??= Object.fromEntries(
      columns.map(({ name, type }, i) => [name, vectors[i].valid[0] ? textOf(type, vectors[i], 0) : null]),
    );
    result.rows += rows;
  }
  return result;
}
