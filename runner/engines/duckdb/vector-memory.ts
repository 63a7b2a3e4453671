import duckdb from '@duckdb/node-bindings';

/** Returns a copy of the first `bytes` bytes of the vector's memory. */
export function dataOf(vector: duckdb.Vector, bytes: number): DataView {
  const { buffer, byteOffset, length } = bytes === 0 ? new Uint8Array() : duckdb.vector_get_data(vector, bytes);
  return new DataView(buffer, byteOffset, length);
}

/** Returns a mask with one bit for each value, which is clear for NULL. Returns null if no value is NULL. */
export function validityOf(vector: duckdb.Vector, count: number): Uint8Array | null {
  return count === 0 ? null : duckdb.vector_get_validity(vector, Math.ceil(count / 8));
}
