import {
  type ByteSink,
  findPoint,
  MINUS,
  POINT,
  putDigits,
  SAFE_DIGITS,
  safeUnits,
  TWO_32,
  ZERO,
} from '../batch/index.js';

/*
 * Some formats store decimals and wide integers as a count of 10^-scale, in 2 to 32 bytes of two's complement, low byte
 * first. A count that a double may not hold is worked on in 32-bit limbs.
 */

/** A limb times this, plus a carry, stays below 2^53. */
const GROUP = 1_000_000;
const GROUP_DIGITS = 6;
const POWERS = Array.from({ length: SAFE_DIGITS + 1 }, (_, power) => 10 ** power);

const limbs = new Uint32Array(8);
const groups = new Int32Array(14);

function negate(count: number): void {
  for (let i = 0, carry = 1; i < count; i++) {
    const sum = (~limbs[i] >>> 0) + carry;
    limbs[i] = sum;
    carry = sum === TWO_32 ? 1 : 0;
  }
}

/** The caller must have reserved room. */
function insertPoint(scale: number, sink: ByteSink): void {
  if (scale === 0) return;
  const { bytes } = sink;
  let at = sink.length++;
  for (const point = at - scale; at > point; at--) bytes[at] = bytes[at - 1];
  bytes[at] = POINT;
}

/** The magnitude `size` must be below 2^53, and the scale at most `SAFE_DIGITS`. */
function printSafeUnits(size: number, negative: boolean, scale: number, sink: ByteSink): void {
  if (negative && size !== 0) sink.byte(MINUS);
  sink.reserve(32);
  if (size < POWERS[scale] || size > 0x7fffffff) sink.digits(size, scale + 1);
  else sink.length = putDigits(sink.view, sink.length, size | 0);
  insertPoint(scale, sink);
}

/** Pads with leading zeros up to `width` digits. */
function printLimbs(count: number, width: number, sink: ByteSink): void {
  let found = 0;
  do {
    let rest = 0;
    for (let i = count - 1; i >= 0; i--) {
      const value = rest * TWO_32 + limbs[i];
      const quotient = Math.floor(value / GROUP);
      limbs[i] = quotient;
      rest = value - quotient * GROUP;
    }
    groups[found++] = rest;
    while (count > 0 && limbs[count - 1] === 0) count--;
  } while (count > 0 || found * GROUP_DIGITS < width);
  sink.digits(groups[--found], Math.max(width - found * GROUP_DIGITS, 1));
  while (found > 0) sink.digits(groups[--found], GROUP_DIGITS);
}

/** Prints a stored count as a decimal. Counts of up to four bytes are always signed. */
export function printUnits(
  view: DataView,
  at: number,
  width: number,
  signed: boolean,
  scale: number,
  sink: ByteSink,
): void {
  if (width <= 4) {
    const units = width === 2 ? view.getInt16(at, true) : view.getInt32(at, true);
    return printSafeUnits(Math.abs(units), units < 0, scale, sink);
  }
  const high = view.getInt32(at + 4, true);
  const sign = signed ? view.getInt32(at + width - 4, true) >> 31 : 0;
  let isSafe = high >> 17 === sign && scale <= SAFE_DIGITS;
  for (let i = 8; isSafe && i < width; i += 4) isSafe = view.getInt32(at + i, true) === sign;
  if (isSafe) return printSafeUnits(Math.abs(high * TWO_32 + view.getUint32(at, true)), sign < 0, scale, sink);
  const count = width >> 2;
  for (let i = 0; i < count; i++) limbs[i] = view.getUint32(at + i * 4, true);
  if (sign < 0) {
    sink.byte(MINUS);
    negate(count);
  }
  printLimbs(count, scale + 1, sink);
  sink.reserve(1);
  insertPoint(scale, sink);
}

function multiplyAndAdd(count: number, factor: number, addend: number): void {
  for (let i = 0, carry = addend; i < count; i++) {
    const value = limbs[i] * factor + carry;
    carry = Math.floor(value / TWO_32);
    limbs[i] = value - carry * TWO_32;
  }
}

function readLimbs(bytes: Buffer, start: number, end: number, scale: number, count: number): void {
  const negative = bytes[start] === MINUS;
  const point = findPoint(bytes, start, end);
  for (let i = 0; i < count; i++) limbs[i] = 0;
  let group = 0;
  let factor = 1;
  for (let at = negative ? start + 1 : start; at <= point + scale; at++) {
    if (at === point) continue;
    group = group * 10 + (at < end ? bytes[at] - ZERO : 0);
    factor *= 10;
    if (factor < GROUP) continue;
    multiplyAndAdd(count, factor, group);
    group = 0;
    factor = 1;
  }
  multiplyAndAdd(count, factor, group);
  if (negative) negate(count);
}

/** Stores a plain decimal that is known to fit. Any decimals past the scale are zeros. */
export function storeUnits(
  bytes: Buffer,
  start: number,
  end: number,
  scale: number,
  view: DataView,
  at: number,
  width: number,
): void {
  const size = safeUnits(bytes, start, end, scale);
  if (Number.isNaN(size)) {
    readLimbs(bytes, start, end, scale, width >> 2);
    for (let i = 0; i < width; i += 4) view.setUint32(at + i, limbs[i >> 2], true);
    return;
  }
  const units = bytes[start] === MINUS ? -size : size;
  if (width === 2) return view.setInt16(at, units, true);
  view.setInt32(at, units, true);
  if (width === 4) return;
  const high = Math.floor(units / TWO_32) | 0;
  view.setInt32(at + 4, high, true);
  for (let i = 8; i < width; i += 4) view.setInt32(at + i, high >> 31, true);
}
