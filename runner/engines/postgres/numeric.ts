import type { ByteSink } from '../../batch/byte-sink.js';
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
  if (sign === NEGATIVE) sink.byte(MINUS);
  if (weight < 0) sink.byte(ZERO);
  for (let i = 0; i <= weight; i++) sink.digits(i < count ? view.getUint16(start + 8 + i * 2) : 0, i === 0 ? 1 : 4);
  if (scale === 0) return;
  sink.byte(POINT);
  const end = sink.length + scale;
  for (let i = weight + 1; sink.length < end; i++) {
    sink.digits(i >= 0 && i < count ? view.getUint16(start + 8 + i * 2) : 0, 4);
  }
  sink.length = end;
}

/** Appends the value with its length before it. The server strips zero digits from both ends. */
export function encodeNumeric(bytes: Buffer, start: number, end: number, sink: ByteSink): void {
  sink.reserve(16 + end - start);
  const { view, length: head } = sink;
  let to = head + 12;
  if (isSpecialDecimal(bytes, end)) {
    const text = bytes.toString('latin1', start, end);
    view.setUint16(head + 6, 0);
    view.setUint16(head + 8, [...SPECIALS].find(([, name]) => name === text)![0]);
    view.setUint16(head + 10, 0);
  } else {
    const first = bytes[start] === MINUS ? start + 1 : start;
    const point = findPoint(bytes, first, end);
    let digit = 0;
    for (let at = first; at < point; at++) {
      digit = digit * 10 + bytes[at] - ZERO;
      if (((point - at) & 3) !== 1) continue;
      view.setUint16(to, digit);
      to += 2;
      digit = 0;
    }
    for (let group = point + 1; group < end; group += 4, to += 2) {
      digit = 0;
      for (let at = group; at < group + 4; at++) digit = digit * 10 + (at < end ? bytes[at] - ZERO : 0);
      view.setUint16(to, digit);
    }
    view.setInt16(head + 6, (point - first - 1) >> 2);
    view.setUint16(head + 8, first === start ? 0 : NEGATIVE);
    // Any decimals past the server's limit are zeros, or the value would have been stopped.
    view.setUint16(head + 10, Math.min(Math.max(end - point - 1, 0), 16383));
  }
  view.setInt32(head, to - head - 4);
  view.setUint16(head + 4, (to - head - 12) >> 1);
  sink.length = to;
}
