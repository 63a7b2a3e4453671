import type { Batch, ByteSink, Vector } from '../batch/index.js';
import { Failure } from '../errors.js';

/**
 * Rows that lie in one buffer, and where they go in the batch. The arrays are indexed by the row's place in the batch.
 */
export interface QueuedRows {
  wire: ByteSink;
  first: number;
  end: number;
  /** The number of bytes that the rows span. No column's values take more. */
  size: number;
  starts: Int32Array;
  /** Where the next field starts. */
  cursors: Int32Array;
}

/** Every column passes over the same rows, so they are decoded in blocks that fit in the processor's fastest cache. */
const BLOCK_BYTES = 24 * 1024;
/** With fewer rows in a block, the calls would cost more than the loops. */
const FEWEST_BLOCK_ROWS = 128;

/** Decodes one column of some rows, and moves their cursors past it. */
export type ColumnDecoder = (rows: QueuedRows, vector: Vector) => void;

/**
 * Gathers the rows that have arrived and decodes them a column at a time, because a tight loop beats a call for each
 * value.
 */
export class RowQueue {
  readonly #starts: Int32Array;
  readonly #ends: Int32Array;
  readonly #cursors: Int32Array;
  #queued = 0;

  /** `prefix` is the size of what comes before a row's first field. */
  constructor(
    private readonly batch: Batch,
    private readonly decoders: ColumnDecoder[],
    private readonly prefix: number,
  ) {
    [this.#starts, this.#ends, this.#cursors] = [0, 1, 2].map(() => new Int32Array(batch.capacity));
  }

  /** The row counts as part of the batch at once, but it has its values only after `decode`. */
  add(start: number, end: number): void {
    const row = this.batch.rows++;
    this.batch.bytes += end - start;
    this.#starts[row] = start;
    this.#ends[row] = end;
    this.#cursors[row] = start + this.prefix;
    this.#queued++;
  }

  decode(wire: ByteSink): void {
    const end = this.batch.rows;
    let first = end - this.#queued;
    if (first === end) return;
    const rowBytes = (this.#ends[end - 1] - this.#starts[first]) / this.#queued;
    const blockRows = Math.max(Math.floor(BLOCK_BYTES / rowBytes), FEWEST_BLOCK_ROWS);
    this.#queued = 0;
    for (; first < end; first += blockRows) this.#decodeBlock(wire, first, Math.min(first + blockRows, end));
  }

  #decodeBlock(wire: ByteSink, first: number, end: number): void {
    const { vectors } = this.batch;
    const size = this.#ends[end - 1] - this.#starts[first];
    const rows = { wire, first, end, size, starts: this.#starts, cursors: this.#cursors };
    for (let column = 0; column < vectors.length; column++) this.decoders[column](rows, vectors[column]);
    for (let row = first; row < end; row++) {
      if (rows.cursors[row] === this.#ends[row]) continue;
      throw new Failure(
        'PROTOCOL_ERROR',
        'The source sent a row that does not match its columns. Run the transfer again.',
        { side: 'source' },
      );
    }
  }
}
