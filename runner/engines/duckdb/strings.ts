import duckdb from '@duckdb/node-bindings';
import { type ByteSink, OVERSHOOT, copyShort } from '../../batch/byte-sink.js';
import { TWO_32 } from '../../batch/integers.js';
import { INLINE_BYTES } from './shape.js';

/** No system has smaller pages, and all of a page can be read if any of it can. */
const PAGE_BYTES = 4096;
const LONGEST_FROM_PAGE = 512;

const pointer = new DataView(new ArrayBuffer(8));

function bytesAt(low: number, high: number, length: number): Uint8Array {
  pointer.setInt32(0, low, true);
  pointer.setInt32(4, high, true);
  return duckdb.get_data_from_pointer(pointer.buffer, 0, length);
}

/**
 * The strings of one vector. Asking the driver for each would cost more than all other work on it. They lie close
 * together, so we ask for a copy of the page of memory around one, and find the next ones there.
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

  /** Only for a value that is not NULL, as the slot of one may hold anything. */
  copy(index: number, sink: ByteSink): void {
    const { slots } = this;
    const slot = index * 16;
    const length = slots.getUint32(slot, true);
    sink.reserve(length);
    const { view, length: to } = sink;
    sink.length += length;
    if (length <= INLINE_BYTES) {
      // A sink has bytes to spare.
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
