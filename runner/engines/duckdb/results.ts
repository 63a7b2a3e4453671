import duckdb from '@duckdb/node-bindings';
import { Batch } from '../../batch/index.js';
import type { Rows } from '../../codec/index.js';
import { decodeChunk, textRows } from './decoder.js';
import { resultShapes } from './logical-types.js';

export const isLast = (chunk: duckdb.DataChunk | null): chunk is null =>
  !chunk || duckdb.data_chunk_get_size(chunk) === 0;

/** Runs statements, and returns the last one's rows as text, or the number of rows that it changed. */
export async function runWhole(connection: duckdb.Connection, sql: string): Promise<{ rows: Rows; count: number }> {
  const result = await duckdb.query(connection, sql);
  try {
    const rows: Rows = [];
    if (duckdb.result_return_type(result) !== duckdb.ResultType.QUERY_RESULT)
      return { rows, count: duckdb.rows_changed(result) };
    const shapes = resultShapes(result);
    const batch = new Batch(shapes.length, 256);
    for (let chunk; !isLast((chunk = await duckdb.fetch_chunk(result))); duckdb.data_chunk_reset(chunk)) {
      for (const filled of decodeChunk(chunk, shapes, batch)) rows.push(...textRows(filled, shapes));
    }
    return { rows, count: 0 };
  } finally {
    duckdb.destroy_result_sync(result);
  }
}
