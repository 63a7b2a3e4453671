import type { ByteSink } from './byte-sink.js';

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

/** Prints an unsigned 64-bit number, given as two unsigned halves. */
export function writeUnsigned(sink: ByteSink, low: number, high: number): void {
  if (high < 0x200000) {
    sink.digits(high * TWO_32 + low);
    return;
  }
  // Long division by 100,000 keeps every intermediate value below 2^53.
  const rest = (high % 1e5) * TWO_32 + low;
  sink.digits(Math.floor(high / 1e5) * TWO_32 + Math.floor(rest / 1e5));
  sink.digits(rest % 1e5, 5);
}

export function writeInteger(sink: ByteSink, low: number, high: number): void {
  if (high === 0 && low >= 0) {
    sink.digits(low);
    return;
  }
  if (high >= 0) {
    writeUnsigned(sink, low >>> 0, high);
    return;
  }
  sink.byte(0x2d);
  writeUnsigned(sink, -low >>> 0, low === 0 ? -high : ~high);
}
