/** Below this length, a loop beats the cost of calling into the runtime's memcpy. */
export const LONG_COPY = 192;
/** Every buffer keeps this much to spare after its content, so that a short copy need not stop at the exact byte. */
export const OVERSHOOT = 16;

const POWERS_OF_TEN = Array.from({ length: 16 }, (_, power) => 10 ** power);

/** Holds each number below 10,000 as four digits, the first in the low byte. */
const FOUR_DIGITS = new Int32Array(10_000);
for (let n = 0; n < 10_000; n++) {
  FOUR_DIGITS[n] =
    0x30303030 + ((n / 1000) | 0) + ((((n / 100) | 0) % 10) << 8) + ((((n / 10) | 0) % 10) << 16) + ((n % 10) << 24);
}

/** A number below 100 as two digits, the first in the low byte. */
export function twoDigits(value: number): number {
  return FOUR_DIGITS[value] >> 16;
}

export function putFourDigits(view: DataView, at: number, value: number): number {
  view.setInt32(at, FOUR_DIGITS[value], true);
  return at + 4;
}

/** Writes a number below 10,000 without leading zeros. The digits are counted without a branch to mispredict. */
export function putLeadingDigits(view: DataView, at: number, value: number): number {
  const zeros = ((value - 10) >>> 31) + ((value - 100) >>> 31) + ((value - 1000) >>> 31);
  view.setInt32(at, FOUR_DIGITS[value] >> (zeros * 8), true);
  return at + 4 - zeros;
}

/** Writes a whole number from 0 to 2^31 and gives where it ends. It may write up to three bytes past that. */
export function putDigits(view: DataView, at: number, value: number): number {
  const middle = (value / 10_000) | 0;
  const high = (middle / 10_000) | 0;
  const first = putLeadingDigits(view, at, high || middle || value);
  const next = high === 0 ? first : putFourDigits(view, first, middle - high * 10_000);
  return middle === 0 ? next : putFourDigits(view, next, value - middle * 10_000);
}

/** The value of a hexadecimal digit, in either letter case. */
export function hexValue(digit: number): number {
  return (digit & 15) + (digit >> 6) * 9;
}

/** Copies a few bytes. It may read and write past their end, by fewer than `OVERSHOOT` bytes. */
export function copyShort(input: DataView, from: number, count: number, output: DataView, to: number): void {
  for (let i = 0; i < count; i += 16) {
    const first = input.getFloat64(from + i, true);
    const second = input.getFloat64(from + i + 8, true);
    // A double is the widest value that can be moved at once. Moving it keeps every bit, unless it is a NaN.
    if (first !== first || second !== second) return copyWords(input, from, count, output, to);
    output.setFloat64(to + i, first, true);
    output.setFloat64(to + i + 8, second, true);
  }
}

function copyWords(input: DataView, from: number, count: number, output: DataView, to: number): void {
  for (let i = 0; i < count; i += 4) output.setInt32(to + i, input.getInt32(from + i, true), true);
}

/** Copies any number of bytes. The caller must have reserved room. */
export function copyBytes(source: ByteSink, start: number, count: number, target: ByteSink, to: number): void {
  if (count < LONG_COPY) copyShort(source.view, start, count, target.view, to);
  else source.bytes.copy(target.bytes, to, start, start + count);
}

/** A growing byte buffer. Hot loops call `reserve`, write through `bytes` or `view`, and then set `length`. */
export class ByteSink {
  bytes: Buffer;
  view: DataView;
  length = 0;
  #capacity: number;

  constructor(capacity = 256) {
    // The buffer is never taken from Node's shared pool, so that its memory can be handed to another thread.
    this.bytes = Buffer.allocUnsafeSlow(capacity + OVERSHOOT);
    this.#capacity = capacity;
    this.view = new DataView(this.bytes.buffer);
  }

  reserve(count: number): void {
    if (this.length + count > this.#capacity) this.#grow(this.length + count);
  }

  #grow(needed: number): void {
    this.#capacity = Math.max(needed + 1024, this.#capacity * 2);
    const grown = Buffer.allocUnsafeSlow(this.#capacity + OVERSHOOT);
    this.bytes.copy(grown, 0, 0, this.length);
    this.bytes = grown;
    this.view = new DataView(grown.buffer);
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  copy(source: ByteSink, start: number, end: number): void {
    this.reserve(end - start);
    copyBytes(source, start, end - start, this, this.length);
    this.length += end - start;
  }

  append(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.length);
    this.length += bytes.length;
  }

  /** Writes short text that is known to be ASCII. */
  ascii(text: string): void {
    this.reserve(text.length);
    for (let i = 0; i < text.length; i++) this.bytes[this.length++] = text.charCodeAt(i);
  }

  utf8(text: string): void {
    this.reserve(Buffer.byteLength(text));
    this.length += this.bytes.write(text, this.length);
  }

  /** Writes a whole number from 0 to 2^53, padded with zeros to `width` digits. */
  digits(value: number, width = 1): void {
    if (value > 0x7fffffff) {
      const high = Math.floor(value / 1e9);
      this.digits(high, Math.max(width - 9, 1));
      this.digits(value - high * 1e9, 9);
      return;
    }
    this.reserve(width + 10);
    for (let digits = width; digits > 1 && value < POWERS_OF_TEN[digits - 1]; digits--)
      this.bytes[this.length++] = 0x30;
    this.length = putDigits(this.view, this.length, value | 0);
  }

  /** Writes one byte, and then two digits. */
  markAndPair(mark: number, value: number): void {
    this.reserve(3);
    this.view.setUint32(this.length, mark | (twoDigits(value) << 8), true);
    this.length += 3;
  }

  hex(source: ByteSink, start: number, end: number): void {
    this.reserve((end - start) * 2);
    for (let at = start; at < end; at++) {
      this.bytes[this.length++] = '0123456789abcdef'.charCodeAt(source.bytes[at] >> 4);
      this.bytes[this.length++] = '0123456789abcdef'.charCodeAt(source.bytes[at] & 15);
    }
  }

  written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}
