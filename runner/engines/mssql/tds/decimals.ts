import {
  type ByteSink,
  fromUnits,
  MINUS,
  POINT,
  putDigits,
  SAFE_DIGITS,
  safeUnits,
  toUnits,
  TWO_32,
} from '../../../batch/index.js';
import { MalformedReply } from './cursor.js';

/*
 * A decimal is sent as a sign byte and an unscaled integer of up to 16 bytes. Money is sent as a signed count of 10^-4,
 * with its high half first.
 */

const MONEY_SCALE = 4;
/** If the high 32 bits are below this, the whole number is below 2^53. */
const SAFE_HIGH = 0x200000;
const POWERS = Array.from({ length: SAFE_DIGITS + 1 }, (_, power) => 10 ** power);

function printUnits(sink: ByteSink, units: number, negative: boolean, scale: number): void {
  if (negative && units !== 0) sink.byte(MINUS);
  sink.reserve(32);
  if (units < POWERS[scale] || units > 0x7fffffff) sink.digits(units, scale + 1);
  else sink.length = putDigits(sink.view, sink.length, units | 0);
  if (scale === 0) return;
  const { bytes } = sink;
  let at = sink.length++;
  for (const point = at - scale; at > point; at--) bytes[at] = bytes[at - 1];
  bytes[at] = POINT;
}

export function decodeDecimal(view: DataView, at: number, length: number, scale: number, sink: ByteSink): void {
  const sign = view.getUint8(at);
  if (sign > 1 || length < 2 || length > 17) throw new MalformedReply('a decimal');
  if ((length & 3) === 1 && scale <= SAFE_DIGITS) {
    const high = length > 5 ? view.getUint32(at + 5, true) : 0;
    const rest = (length > 9 ? view.getInt32(at + 9, true) : 0) | (length > 13 ? view.getInt32(at + 13, true) : 0);
    if (rest === 0 && high < SAFE_HIGH)
      return printUnits(sink, high * TWO_32 + view.getUint32(at + 1, true), sign === 0, scale);
  }
  let units = 0n;
  for (let byte = at + length - 1; byte > at; byte--) units = (units << 8n) | BigInt(view.getUint8(byte));
  sink.ascii(fromUnits(sign === 0 ? -units : units, scale));
}

export function decodeMoney(view: DataView, at: number, length: number, sink: ByteSink): void {
  const high = view.getInt32(at, true);
  if (length === 8 && Math.abs(high) >= SAFE_HIGH) {
    sink.ascii(fromUnits((BigInt(high) << 32n) + BigInt(view.getUint32(at + 4, true)), MONEY_SCALE));
    return;
  }
  const units = length === 4 ? high : high * TWO_32 + view.getUint32(at + 4, true);
  printUnits(sink, Math.abs(units), units < 0, MONEY_SCALE);
}

/** Writes a decimal in 17 bytes. */
export function encodeDecimal(
  bytes: Buffer,
  start: number,
  end: number,
  scale: number,
  view: DataView,
  at: number,
): void {
  const units = safeUnits(bytes, start, end, scale);
  if (Number.isNaN(units)) {
    const wide = toUnits(bytes.toString('latin1', start, end), scale).units;
    const size = wide < 0n ? -wide : wide;
    view.setUint8(at, wide < 0n ? 0 : 1);
    view.setBigUint64(at + 1, size, true);
    view.setBigUint64(at + 9, size >> 64n, true);
    return;
  }
  view.setUint8(at, bytes[start] === MINUS && units !== 0 ? 0 : 1);
  view.setUint32(at + 1, units, true);
  view.setUint32(at + 5, units / TWO_32, true);
  view.setUint32(at + 9, 0, true);
  view.setUint32(at + 13, 0, true);
}

export function encodeMoney(bytes: Buffer, start: number, end: number, size: number, view: DataView, at: number): void {
  const units = safeUnits(bytes, start, end, MONEY_SCALE) * (bytes[start] === MINUS ? -1 : 1);
  const wide = Number.isNaN(units) ? toUnits(bytes.toString('latin1', start, end), MONEY_SCALE).units : undefined;
  if (size === 8) view.setInt32(at, wide === undefined ? Math.floor(units / TWO_32) : Number(wide >> 32n), true);
  view.setInt32(at + size - 4, wide === undefined ? units : Number(BigInt.asIntN(32, wide)), true);
}
