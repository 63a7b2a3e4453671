import { type ByteSink, putDigits, putFourDigits } from './byte-sink.js';

export const TWO_32 = 4294967296;

/** Stores a whole number within ±2^53. */
export function setInteger(words: Int32Array, row: number, value: number): void {
  words[row * 2] = value;
  words[row * 2 + 1] = Math.floor(value / TWO_32);
}

export function setBigInteger(words: Int32Array, row: number, value: bigint): void {
  words[row * 2] = Number(BigInt.asIntN(32, value));
  words[row * 2 + 1] = Number(value >> 32n);
}

/** The result is exact within ±2^53. Beyond that, it is near enough to compare with a limit inside that range. */
export function approximateInteger(words: Int32Array, row: number): number {
  return words[row * 2 + 1] * TWO_32 + (words[row * 2] >>> 0);
}

const LONGEST_INTEGER = '-9223372036854775808'.length;

function putEightDigits(view: DataView, at: number, value: number): number {
  const upper = (value / 10_000) | 0;
  return putFourDigits(view, putFourDigits(view, at, upper), value - upper * 10_000);
}

/** Writes an unsigned 64-bit number, given as two unsigned halves. */
function putUnsigned(view: DataView, at: number, low: number, high: number): number {
  if (high === 0 && low < 0x80000000) return putDigits(view, at, low | 0);
  // Long division by 10,000 keeps every intermediate value below 2^53.
  const highQuotient = Math.floor(high / 10_000);
  const rest = (high - highQuotient * 10_000) * TWO_32 + low;
  const lowQuotient = Math.floor(rest / 10_000);
  const quotient = highQuotient * TWO_32 + lowQuotient;
  const leading = Math.floor(quotient / 1e8) | 0;
  const middle = (quotient - leading * 1e8) | 0;
  const next = leading === 0 ? putDigits(view, at, middle) : putEightDigits(view, putDigits(view, at, leading), middle);
  return putFourDigits(view, next, (rest - lowQuotient * 10_000) | 0);
}

/** Writes a signed 64-bit number and gives where it ends. It may write up to three bytes past that. */
export function putInteger(view: DataView, at: number, low: number, high: number): number {
  if (high === 0 && low >= 0) return putDigits(view, at, low);
  if (high >= 0) return putUnsigned(view, at, low >>> 0, high);
  view.setUint8(at, 0x2d);
  return putUnsigned(view, at + 1, -low >>> 0, low === 0 ? -high : ~high);
}

/** Prints an unsigned 64-bit number, given as two unsigned halves. */
export function writeUnsigned(sink: ByteSink, low: number, high: number): void {
  sink.reserve(LONGEST_INTEGER);
  sink.length = putUnsigned(sink.view, sink.length, low, high);
}

export function writeInteger(sink: ByteSink, low: number, high: number): void {
  sink.reserve(LONGEST_INTEGER);
  sink.length = putInteger(sink.view, sink.length, low, high);
}
