import { type Cursor, expectUsual } from './cursor.js';

/** A value and its offset within a byte must fit 32 bits. */
const MOST_BITS = 25;

/** Reads Parquet's mix of repeated and bit-packed runs, which holds definition levels and positions in a dictionary. */
export class Runs {
  #left = 0;
  #repeated = 0;
  /** The next value of a bit-packed run starts in this byte, at this bit. The byte is -1 in a repeated run. */
  #byte = -1;
  #bit = 0;
  readonly #view: DataView;

  /** The input's buffer must have three bytes to spare after its end. */
  constructor(
    private readonly input: Cursor,
    private readonly bits: number,
  ) {
    expectUsual(bits <= MOST_BITS);
    this.#view = new DataView(input.bytes.buffer, input.bytes.byteOffset);
  }

  read(output: Uint8Array | Int32Array, count: number): void {
    for (let done = 0; done < count;) {
      if (this.#left === 0) this.#nextRun();
      const end = Math.min(count, done + this.#left);
      if (this.#byte < 0) output.fill(this.#repeated, done, end);
      else this.#unpack(output, done, end);
      this.#left -= end - done;
      done = end;
    }
  }

  #nextRun(): void {
    const { input, bits } = this;
    const head = input.varint();
    expectUsual(head < 2 ** 31);
    const isPacked = (head & 1) === 1;
    this.#left = isPacked ? (head >> 1) * 8 : head >> 1;
    const start = input.take(isPacked ? (head >> 1) * bits : (bits + 7) >> 3);
    this.#byte = isPacked ? start : -1;
    this.#bit = 0;
    this.#repeated = isPacked || bits === 0 ? 0 : input.bytes.readUIntLE(start, input.at - start);
    expectUsual(this.#repeated >>> bits === 0);
  }

  #unpack(output: Uint8Array | Int32Array, first: number, end: number): void {
    const { bits } = this;
    const view = this.#view;
    const byte = this.#byte;
    const mask = (1 << bits) - 1;
    let bit = this.#bit;
    for (let i = first; i < end; i++, bit += bits)
      output[i] = (view.getInt32(byte + (bit >> 3), true) >> (bit & 7)) & mask;
    this.#byte = byte + (bit >> 3);
    this.#bit = bit & 7;
  }
}
