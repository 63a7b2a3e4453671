import { ByteSink } from './byte-sink.js';

/**
 * Smaller batches cost more in calls than they gain in the processor's cache. A row longer than this gets a batch of
 * its own.
 */
export const BATCH_BYTES = 512 * 1024;

/**
 * One column of a batch. Every vector has the same shape, which keeps hot loops monomorphic; the column's type says
 * which arrays are in use.
 *
 * - boolean, integer: a 64-bit value in `words`, low half first
 * - float: `numbers`
 * - date, timestamp: days since 1970 in the low word, nanoseconds into the day in `numbers`. A type that keeps zones
 *   has these in UTC, the seconds east of UTC in the high word, and any region's name in `data`
 * - time: nanoseconds in `numbers`. They are whole and below 2^53, so exact
 * - every other kind: the bytes of `data` between two `offsets`, which are set for NULL rows too
 */
export class Vector {
  readonly valid: Uint8Array;
  readonly words: Int32Array;
  readonly numbers: Float64Array;
  readonly offsets: Int32Array;
  data = new ByteSink();

  constructor(readonly capacity: number) {
    this.valid = new Uint8Array(capacity);
    this.words = new Int32Array(capacity * 2);
    this.numbers = new Float64Array(capacity);
    this.offsets = new Int32Array(capacity + 1);
  }

  /** Forgets the bytes, and lets go of memory that one huge value needed. */
  clear(): void {
    if (this.data.bytes.length > 8 * BATCH_BYTES) this.data = new ByteSink();
    this.data.length = 0;
  }

  /** The first row that is NULL, or `rows`. A Buffer searches many bytes at a time, and a plain typed array does not. */
  firstNull(rows: number): number {
    const row = Buffer.from(this.valid.buffer, 0, rows).indexOf(0);
    return row < 0 ? rows : row;
  }

  bytesAt(row: number): Buffer {
    return this.data.bytes.subarray(this.offsets[row], this.offsets[row + 1]);
  }

  /** Replaces the bytes of some rows. */
  replace(changes: ReadonlyMap<number, Uint8Array>, rows: number): void {
    if (changes.size === 0) return;
    const data = new ByteSink(this.data.length);
    for (let row = 0, start = 0; row < rows; row++) {
      const end = this.offsets[row + 1];
      const changed = changes.get(row);
      if (changed) data.append(changed);
      else data.copy(this.data, start, end);
      this.offsets[row + 1] = data.length;
      start = end;
    }
    this.data = data;
  }
}

export class Batch {
  readonly vectors: Vector[];
  readonly capacity: number;
  rows = 0;
  /** The size that the rows had on the wire. */
  bytes = 0;

  constructor(columns: number, maxRows = Infinity) {
    this.capacity = Math.min(maxRows, 4096, Math.ceil(131072 / columns));
    this.vectors = Array.from({ length: columns }, () => new Vector(this.capacity));
  }

  get full(): boolean {
    return this.rows === this.capacity || this.bytes >= BATCH_BYTES;
  }

  clear(): void {
    this.rows = 0;
    this.bytes = 0;
    for (const vector of this.vectors) vector.clear();
  }
}
