import duckdb from '@duckdb/node-bindings';
import { type ByteSink, copyShort, OVERSHOOT, TWO_32, type Vector } from '../../batch/index.js';
import { INLINE_BYTES } from './shape.js';

/** No system has smaller memory pages than this, and if any byte of a page is readable, the whole page is. */
const PAGE_BYTES = 4096;
const LONGEST_FROM_PAGE = 512;

const pointer = new DataView(new ArrayBuffer(8));

function bytesAt(low: number, high: number, length: number): Uint8Array {
  pointer.setInt32(0, low, true);
  pointer.setInt32(4, high, true);
  return duckdb.get_data_from_pointer(pointer.buffer, 0, length);
}

/**
 * Reads the strings of one vector. A driver call for each string would cost more than all the other work on it. The
 * strings lie close together, so the memory page around one is copied, and the next ones are read from that copy.
 */
export class Strings {
  readonly #pages = new Map<number, DataView>();
  #number = -1;
  #page: DataView;

  constructor(private readonly slots: DataView) {
    this.#page = slots;
  }

  lengthOf(index: number): number {
    return this.slots.getUint32(index * 16, true);
  }

  /** Call this only for a value that is not NULL, because the slot of a NULL may hold anything. */
  copy(index: number, sink: ByteSink): void {
    const { slots } = this;
    const slot = index * 16;
    const length = slots.getUint32(slot, true);
    sink.reserve(length);
    const { view, length: to } = sink;
    sink.length += length;
    if (length <= INLINE_BYTES) {
      // A sink has spare bytes past its end, so all the inline bytes are copied whatever the length.
      for (let i = 0; i < INLINE_BYTES; i += 4) view.setInt32(to + i, slots.getInt32(slot + 4 + i, true), true);
      return;
    }
    const low = slots.getInt32(slot + 8, true);
    const high = slots.getInt32(slot + 12, true);
    const from = low & (PAGE_BYTES - 1);
    if (length > LONGEST_FROM_PAGE || from + length > PAGE_BYTES - OVERSHOOT)
      return sink.bytes.set(bytesAt(low, high, length), to);
    copyShort(this.#pageAt(low - from, high), from, length, view, to);
  }

  /**
   * Copies the strings from `first` on into a vector whose `valid` is filled. DuckDB lays most long strings end to end,
   * so each such stretch is fetched with one call.
   */
  copyAll(first: number, rows: number, { valid, offsets, data }: Vector): void {
    const { slots } = this;
    for (let row = 0; row < rows;) {
      const start = (first + row) * 16;
      const low = slots.getInt32(start + 8, true);
      const high = slots.getInt32(start + 12, true);
      let length = 0;
      let end = row;
      for (let slot = start; end < rows; slot += 16) {
        if (valid[end] !== 0) {
          const size = slots.getUint32(slot, true);
          const follows =
            slots.getInt32(slot + 8, true) === ((low + length) | 0) && slots.getInt32(slot + 12, true) === high;
          if (size <= INLINE_BYTES || !follows) break;
          length += size;
        }
        offsets[++end] = data.length + length;
      }
      if (length > PAGE_BYTES) {
        data.append(bytesAt(low, high, length));
        row = end;
        continue;
      }
      for (end = Math.min(end + 1, rows); row < end; row++) {
        if (valid[row] !== 0) this.copy(first + row, data);
        offsets[row + 1] = data.length;
      }
    }
  }

  #pageAt(low: number, high: number): DataView {
    const number = high * (TWO_32 / PAGE_BYTES) + (low >>> 0) / PAGE_BYTES;
    if (number === this.#number) return this.#page;
    let page = this.#pages.get(number);
    if (!page) {
      const { buffer, byteOffset } = bytesAt(low, high, PAGE_BYTES);
      this.#pages.set(number, (page = new DataView(buffer, byteOffset, PAGE_BYTES)));
    }
    this.#number = number;
    return (this.#page = page);
  }
}
