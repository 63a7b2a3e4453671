import { type Batch, BATCH_BYTES, type ByteSink, type Vector } from '../../../batch/index.js';
import { MalformedReply } from './cursor.js';
import { Framing, type TypeInfo } from './type-info.js';

export const ROW = 0xd1;
/** A row that starts with a NULL bitmap, and leaves out its NULL values. */
export const NBCROW = 0xd2;

const NULL = -1;
const LONGEST_VALUE = 0x7fffffff;

/** One column's values in some rows of a batch. The arrays are indexed by row, and a negative length means NULL. */
export interface Fields {
  wire: ByteSink;
  first: number;
  end: number;
  starts: Int32Array;
  lengths: Int32Array;
}

/** Fills those rows of the vector, except for its `valid` array. */
export type FieldsDecoder = (fields: Fields, vector: Vector) => void;

/** Joins the chunks of each value in place, overwriting the lengths between them. */
function joinChunks({ wire: { bytes, view }, first, end, starts, lengths }: Fields): void {
  for (let row = first; row < end; row++) {
    if (lengths[row] <= 0) continue;
    let from = starts[row] + view.getUint32(starts[row] - 4, true);
    for (let to = from, size; (size = view.getUint32(from, true)) > 0; from += 4 + size, to += size) {
      bytes.copyWithin(to, from + 4, from + 4 + size);
    }
  }
}

/** A TDS row does not give its own length, so fields are located row by row. They are then decoded column by column. */
export class RowDecoder {
  readonly #framings: Uint8Array;
  readonly #sizes: Int32Array;
  /** Both arrays are ordered by column, and then by row. */
  readonly #starts: Int32Array;
  readonly #lengths: Int32Array;

  constructor(
    readonly batch: Batch,
    types: TypeInfo[],
    private readonly decoders: FieldsDecoder[],
  ) {
    this.#framings = Uint8Array.from(types, ({ framing }) => framing);
    this.#sizes = Int32Array.from(types, ({ size }) => size);
    this.#starts = new Int32Array(types.length * batch.capacity);
    this.#lengths = new Int32Array(types.length * batch.capacity);
  }

  /** Adds whole rows to the batch until it is full or another kind of token comes. Returns the position reached. */
  decode(wire: ByteSink, start: number): number {
    const { batch } = this;
    const first = batch.rows;
    const stop = this.#findFields(wire, start);
    const end = batch.rows;
    batch.vectors.forEach((vector, column) => {
      const starts = this.#starts.subarray(column * batch.capacity);
      const lengths = this.#lengths.subarray(column * batch.capacity);
      const fields = { wire, first, end, starts, lengths };
      if (!lengths.subarray(first, end).includes(NULL)) vector.valid.fill(1, first, end);
      else for (let row = first; row < end; row++) vector.valid[row] = ~lengths[row] >>> 31;
      if ((this.#framings[column] as Framing) === Framing.Chunked) joinChunks(fields);
      this.decoders[column](fields, vector);
    });
    return stop;
  }

  /**
   * This may read a length from the spare bytes past the end of the data. The row then also ends past the data, so it
   * is left for the next call.
   */
  #findFields(wire: ByteSink, start: number): number {
    const { bytes, length: end } = wire;
    const { batch } = this;
    const { capacity } = batch;
    const framings = this.#framings;
    const starts = this.#starts;
    const lengths = this.#lengths;
    const columns = framings.length;
    const first = start;
    const fullAt = Math.min(end, start + BATCH_BYTES - batch.bytes);
    let row = batch.rows;
    while (start < fullAt && row < capacity && (bytes[start] === ROW || bytes[start] === NBCROW)) {
      const bitmap = bytes[start] === NBCROW ? start + 1 : 0;
      let at = start + 1 + (bitmap && (columns + 7) >> 3);
      for (let column = 0, cell = row; column < columns && at <= end; column++, cell += capacity) {
        const framing = framings[column] as Framing;
        let length: number;
        if (bitmap !== 0 && (bytes[bitmap + (column >> 3)] >> (column & 7)) & 1) {
          length = NULL;
        } else if (framing === Framing.Byte) {
          length = bytes[at++] || NULL;
        } else if (framing === Framing.Short) {
          length = bytes[at] | (bytes[at + 1] << 8);
          if (length === 0xffff) length = NULL;
          at += 2;
        } else if (framing === Framing.Fixed) {
          length = this.#sizes[column];
        } else {
          at = framing === Framing.Chunked ? this.#findChunks(wire, at, cell) : this.#findLong(wire, at, cell, framing);
          continue;
        }
        starts[cell] = at;
        lengths[cell] = length;
        if (length > 0) at += length;
      }
      if (at > end) break;
      row++;
      start = at;
    }
    batch.rows = row;
    batch.bytes += start - first;
    return start;
  }

  #findLong({ bytes, view, length: end }: ByteSink, at: number, cell: number, framing: Framing): number {
    this.#lengths[cell] = NULL;
    if (framing === Framing.Pointer) {
      if (bytes[at] === 0) return at + 1;
      at += 1 + bytes[at] + 8;
    }
    if (at + 4 > end) return end + 1;
    const length = view.getUint32(at, true);
    if (length > 0 || framing === Framing.Pointer) this.#lengths[cell] = length;
    this.#starts[cell] = at + 4;
    return Math.min(at + 4 + length, end + 1);
  }

  #findChunks({ view, length: end }: ByteSink, at: number, cell: number): number {
    if (at + 8 > end) return end + 1;
    const low = view.getInt32(at, true);
    const high = view.getInt32(at + 4, true);
    this.#lengths[cell] = NULL;
    if (high === -1 && low === -1) return at + 8;
    this.#starts[cell] = at + 12;
    let total = 0;
    for (at += 8; at + 4 <= end;) {
      const size = view.getUint32(at, true);
      at += 4 + size;
      total += size;
      if (size > 0) continue;
      const isUnknown = high === -1 && low === -2;
      if (total > LONGEST_VALUE || !(isUnknown || (high === 0 && low === total))) {
        throw new MalformedReply('chunks that do not add up to their value');
      }
      this.#lengths[cell] = total;
      return at;
    }
    return end + 1;
  }
}
