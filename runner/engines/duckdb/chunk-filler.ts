import duckdb from '@duckdb/node-bindings';
import { type ByteSink, TWO_32 } from '../../batch/index.js';
import { INLINE_BYTES, isString, type Shape, widthOf } from './shape.js';
import { dataOf, validityOf } from './vector-memory.js';

/**
 * Copies the chunks of a payload (see `layout.ts`) into DuckDB's data chunks, one for each call of `fill`. The payload
 * is modified in the process.
 */
export class ChunkFiller {
  #at = 0;

  constructor(
    private readonly shapes: Shape[],
    private readonly laidOut: ByteSink,
  ) {}

  fill(chunk: duckdb.DataChunk): void {
    const rows = this.#at < this.laidOut.length ? this.#count() : 0;
    if (rows > 0) this.shapes.forEach((shape, i) => this.#fill(shape, duckdb.data_chunk_get_vector(chunk, i), rows));
    duckdb.data_chunk_set_size(chunk, rows);
  }

  #take(bytes: number): number {
    return (this.#at += bytes) - bytes;
  }

  #count(): number {
    return this.laidOut.view.getUint32(this.#take(4), true);
  }

  #copy(vector: duckdb.Vector, start: number, bytes: number, into = duckdb.copy_data_to_vector): void {
    if (bytes > 0) into(vector, 0, this.laidOut.view.buffer as ArrayBuffer, start, bytes);
  }

  #fill(shape: Shape, vector: duckdb.Vector, count: number): void {
    const maskBytes = this.laidOut.bytes[this.#take(1)] === 0 ? 0 : Math.ceil(count / 8);
    const mask = this.#take(maskBytes);
    this.#fillValues(shape, vector, count);
    if (maskBytes === 0) return;
    duckdb.vector_ensure_validity_writable(vector);
    this.#copy(vector, mask, maskBytes, duckdb.copy_data_to_vector_validity);
  }

  #fillValues(shape: Shape, vector: duckdb.Vector, count: number): void {
    const { id, size = 0, children = [] } = shape;
    if (id === 'ARRAY') return this.#fill(children[0], duckdb.array_vector_get_child(vector), count * size);
    if (id === 'STRUCT' || id === 'UNION') {
      const fields = id === 'UNION' ? [{ id: 'UTINYINT' }, ...children] : children;
      return fields.forEach((field, i) => this.#fill(field, duckdb.struct_vector_get_child(vector, i), count));
    }
    const bytes = count * widthOf(shape);
    const start = this.#take(bytes);
    if (isString(shape)) this.#moveLongStrings(vector, start, count);
    this.#copy(vector, start, bytes);
    if (!shape.children) return;
    const items = this.#count();
    duckdb.list_vector_reserve(vector, items);
    this.#fill(id === 'MAP' ? { id: 'STRUCT', children } : children[0], duckdb.list_vector_get_child(vector), items);
    duckdb.list_vector_set_size(vector, items);
  }

  /**
   * All the long strings are assigned to the vector as one string, which the vector keeps for as long as it lives. Each
   * slot's offset is then turned into a pointer into that string.
   */
  #moveLongStrings(vector: duckdb.Vector, slots: number, count: number): void {
    const { view, bytes } = this.laidOut;
    const length = this.#count();
    if (length === 0) return;
    const start = this.#take(length);
    duckdb.vector_assign_string_element_len(vector, 0, bytes.subarray(start, start + length));
    const whole = dataOf(vector, 16);
    // DuckDB stores NULL in place of text that is not valid UTF-8.
    if (((validityOf(vector, 1)?.[0] ?? 1) & 1) === 0 || whole.getUint32(0, true) !== length) {
      throw new Error('The source gave text that is not UTF-8');
    }
    const [low, high] = [whole.getUint32(8, true), whole.getUint32(12, true)];
    for (let slot = slots; slot < slots + count * 16; slot += 16) {
      if (view.getUint32(slot, true) <= INLINE_BYTES) continue;
      const sum = low + view.getUint32(slot + 8, true);
      view.setUint32(slot + 8, sum, true);
      view.setUint32(slot + 12, sum < TWO_32 ? high : high + 1, true);
    }
  }
}
