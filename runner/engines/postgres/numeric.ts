import {
  type ByteSink,
  findPoint,
  isSpecialDecimal,
  MINUS,
  POINT,
  putFourDigits,
  putLeadingDigits,
} from '../../batch/index.js';

/*
 * A binary numeric holds its count of base-10,000 digits, the first digit's weight, the sign, the scale and the digits.
 */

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
  at = putLeadingDigits(output, at, weight >= 0 && count > 0 ? view.getUint16(start + 8) : 0);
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

/** Converts four ASCII digits, the first in the high byte, to a number. A zero byte counts as the digit 0. */
function fourDigits(word: number): number {
  const pairs = ((word >> 8) & 0x000f000f) * 10 + (word & 0x000f000f);
  return (pairs >> 16) * 100 + (pairs & 0xffff);
}

/** Writes the value at `head`, and returns its size. The server strips zero digits from both ends. */
export function encodeNumeric(data: ByteSink, start: number, end: number, view: DataView, head: number): number {
  const { bytes, view: input } = data;
  if (isSpecialDecimal(bytes, end)) return encodeSpecial(bytes.toString('latin1', start, end), view, head);
  const first = bytes[start] === MINUS ? start + 1 : start;
  const point = findPoint(bytes, first, end);
  // Groups of four are counted from the point, so the first and the last may be short.
  const leading = (point - first) & 3 || 4;
  view.setInt16(head + 8, fourDigits(input.getInt32(first) >> (32 - leading * 8)));
  let to = head + 10;
  for (let at = first + leading; at < point; at += 4, to += 2) view.setInt16(to, fourDigits(input.getInt32(at)));
  for (let at = point + 1; at < end; at += 4, to += 2) {
    const mask = end - at < 4 ? -1 << (32 - (end - at) * 8) : -1;
    view.setInt16(to, fourDigits(input.getInt32(at) & mask));
  }
  // Decimals past the server's limit can only be zeros, because the value checks have refused any others.
  const scale = point < end ? Math.min(end - point - 1, 16383) : 0;
  view.setInt32(head, ((to - head - 8) << 15) | ((point - first - 1) >> 2));
  view.setInt32(head + 4, (first === start ? 0 : NEGATIVE << 16) | scale);
  return to - head;
}
