import { type ByteSink, putDigits, putFourDigits } from '../../batch/byte-sink.js';
import { MINUS, POINT, ZERO, findPoint, isSpecialDecimal } from '../../batch/decimals.js';

/* A binary numeric: the count of base-10,000 digits, the first one's weight, the sign, the scale, then the digits. */

const NEGATIVE = 0x4000;
const SPECIALS = new Map([
  [0xc000, 'NaN'],
  [0xd000, 'Infinity'],
  [0xf000, '-Infinity'],
]);

export function decodeNumeric(view: DataView, start: number, sink: ByteSink): void {
  const count = view.getUint16(start);
  const weight = view.getInt16(start + 2);
  const sign = view.getUint16(start + 4);
  const scale = view.getUint16(start + 6);
  if (sign > NEGATIVE) {
    sink.ascii(SPECIALS.get(sign)!);
    return;
  }
  sink.reserve(8 + Math.max(weight + 1, 0) * 4 + scale);
  const output = sink.view;
  let at = sink.length;
  if (sign === NEGATIVE) output.setUint8(at++, MINUS);
  at = putDigits(output, at, weight >= 0 && count > 0 ? view.getUint16(start + 8) : 0);
  for (let i = 1; i <= weight; i++) at = putFourDigits(output, at, i < count ? view.getUint16(start + 8 + i * 2) : 0);
  if (scale > 0) output.setUint8(at++, POINT);
  const end = at + scale;
  for (let i = weight + 1; at < end; i++)
    at = putFourDigits(output, at, i >= 0 && i < count ? view.getUint16(start + 8 + i * 2) : 0);
  sink.length = end;
}

function encodeSpecial(text: string, view: DataView, head: number): number {
  view.setUint32(head, 0);
  view.setUint16(head + 4, [...SPECIALS].find(([, name]) => name === text)![0]);
  view.setUint16(head + 6, 0);
  return 8;
}

/** Writes the value at `head`, and returns its size. The server strips zero digits from both ends. */
export function encodeNumeric(bytes: Buffer, start: number, end: number, view: DataView, head: number): number {
  if (isSpecialDecimal(bytes, end)) return encodeSpecial(bytes.toString('latin1', start, end), view, head);
  const first = bytes[start] === MINUS ? start + 1 : start;
  const point = findPoint(bytes, first, end);
  let to = head + 8;
  // Groups of four are counted from the point, so the first and the last may be short.
  for (let at = first, stop = first + ((point - first) & 3 || 4); at < end; stop += 4, to += 2) {
    if (at === point) stop = ++at + 4;
    let digit = 0;
    for (; at < stop; at++) digit = digit * 10 + (at < end ? bytes[at] - ZERO : 0);
    view.setUint8(to, digit >> 8);
    view.setUint8(to + 1, digit);
  }
  // Any decimals past the server's limit are zeros, or the value would have been stopped.
  const scale = point < end ? Math.min(end - point - 1, 16383) : 0;
  view.setInt32(head, ((to - head - 8) << 15) | ((point - first - 1) >> 2));
  view.setInt32(head + 4, (first === start ? 0 : NEGATIVE << 16) | scale);
  return to - head;
}
