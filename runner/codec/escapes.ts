import { ByteSink } from '../batch/index.js';

const BACKSLASH = 0x5c;
const ONES = 0x01010101;
const HIGH_BITS = 0x80808080 | 0;

/** The result has a byte's high bit set somewhere if, and only if, a byte of the word is zero. */
const zeroIn = (word: number): number => (word - ONES) & ~word;

/** Puts a backslash and a letter in place of up to four special bytes. */
export class Escapes {
  readonly #specials: number[];
  /** For each byte, what is written for it: one byte, or two with the first in the low half. */
  readonly #written = Uint16Array.from({ length: 256 }, (_, byte) => byte);
  /** Each special byte, four times over. */
  readonly #words: Int32Array;
  readonly #value = new ByteSink();

  constructor(letters: Record<string, string>) {
    this.#specials = Object.keys(letters).map((raw) => raw.charCodeAt(0));
    for (const [raw, letter] of Object.entries(letters))
      this.#written[raw.charCodeAt(0)] = BACKSLASH | (letter.charCodeAt(0) << 8);
    this.#words = Int32Array.from({ length: 4 }, (_, i) => (this.#specials[i] ?? this.#specials[0]) * ONES);
  }

  /** Most columns need no escaping, which a few native scans of the whole column can show. */
  areNeededIn(bytes: Buffer): boolean {
    return this.#specials.some((byte) => bytes.includes(byte));
  }

  copy(source: ByteSink, start: number, end: number, sink: ByteSink): void {
    sink.reserve((end - start) * 2);
    const input = source.view;
    const output = sink.view;
    let to = sink.length;
    const written = this.#written;
    const words = this.#words;
    const a = words[0];
    const b = words[1];
    const c = words[2];
    const d = words[3];
    for (let at = start; at < end;) {
      for (; at + 4 <= end; at += 4, to += 4) {
        const word = input.getInt32(at, true);
        if ((zeroIn(word ^ a) | zeroIn(word ^ b) | zeroIn(word ^ c) | zeroIn(word ^ d)) & HIGH_BITS) break;
        output.setInt32(to, word, true);
      }
      for (const stop = Math.min(at + 4, end); at < stop; at++) {
        const pair = written[input.getUint8(at)];
        output.setUint16(to, pair, true);
        to += 1 + ((0xff - pair) >>> 31);
      }
    }
    sink.length = to;
  }

  append(bytes: Uint8Array, sink: ByteSink): void {
    this.#value.length = 0;
    this.#value.append(bytes);
    this.copy(this.#value, 0, bytes.length, sink);
  }
}
