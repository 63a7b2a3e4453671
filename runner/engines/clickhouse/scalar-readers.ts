import { type ByteSink, NANOS_PER_SECOND, TWO_32, type Vector } from '../../batch/index.js';
import { printUnits, printUuid } from '../../codec/index.js';
import { Failure } from '../../errors.js';
import { printIPv4, printIPv6 } from './ip-addresses.js';
import { lengthAt, pastLength } from './lengths.js';
import { labelsOf, type Scalar, widthOf } from './shape.js';

/** Decodes the value at `at` into a row of the vector, and gives where it ends. The caller sets `valid` and `offsets`. */
export type ValueReader = (wire: ByteSink, at: number, vector: Vector, row: number) => number;

const DAY = 86_400;

/** A UUID is two 64-bit numbers. */
export const UUID_ORDER = [7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8];

function setSmall({ words }: Vector, row: number, value: number): void {
  words[row * 2] = value;
  words[row * 2 + 1] = value < 0 ? -1 : 0;
}

function setDay(vector: Vector, row: number, days: number, nanos: number): void {
  vector.words[row * 2] = days;
  vector.words[row * 2 + 1] = 0;
  vector.numbers[row] = nanos;
}

const PLAIN: Record<string, ValueReader> = {
  Bool: ({ bytes }, at, vector, row) => (setSmall(vector, row, bytes[at] === 0 ? 0 : 1), at + 1),
  UInt8: ({ bytes }, at, vector, row) => (setSmall(vector, row, bytes[at]), at + 1),
  Int8: ({ view }, at, vector, row) => (setSmall(vector, row, view.getInt8(at)), at + 1),
  UInt16: ({ view }, at, vector, row) => (setSmall(vector, row, view.getUint16(at, true)), at + 2),
  Int16: ({ view }, at, vector, row) => (setSmall(vector, row, view.getInt16(at, true)), at + 2),
  UInt32: ({ view }, at, vector, row) => (setSmall(vector, row, view.getUint32(at, true)), at + 4),
  Int32: ({ view }, at, vector, row) => (setSmall(vector, row, view.getInt32(at, true)), at + 4),
  Int64({ view }, at, { words }, row) {
    words[row * 2] = view.getInt32(at, true);
    words[row * 2 + 1] = view.getInt32(at + 4, true);
    return at + 8;
  },
  Float32: ({ view }, at, { numbers }, row) => ((numbers[row] = view.getFloat32(at, true)), at + 4),
  Float64: ({ view }, at, { numbers }, row) => ((numbers[row] = view.getFloat64(at, true)), at + 8),
  Date: ({ view }, at, vector, row) => (setDay(vector, row, view.getUint16(at, true), 0), at + 2),
  Date32: ({ view }, at, vector, row) => (setDay(vector, row, view.getInt32(at, true), 0), at + 4),
  DateTime({ view }, at, vector, row) {
    const seconds = view.getUint32(at, true);
    const days = Math.floor(seconds / DAY);
    setDay(vector, row, days, (seconds - days * DAY) * NANOS_PER_SECOND);
    return at + 4;
  },
  String(wire, at, { data }) {
    const start = pastLength(wire.bytes, at);
    const end = start + lengthAt(wire.bytes, at);
    data.copy(wire, start, end);
    return end;
  },
  UUID: ({ view }, at, { data }) => (printUuid(view, at, UUID_ORDER, data), at + 16),
  IPv4: ({ view }, at, { data }) => (printIPv4(view, at, data), at + 4),
  IPv6: ({ view }, at, { data }) => (printIPv6(view, at, data), at + 16),
  Nothing: (_, at) => at,
};

/** This is about a million years. Days beyond it would collide with the codes for invalid dates. */
const FURTHEST_DAY = 365_000_000;

function ticksReader(digits: number): ValueReader {
  const perSecond = 10 ** digits;
  const nanosPerTick = 10 ** (9 - digits);
  return ({ view }, at, vector, row) => {
    // Long division by 86,400 keeps every intermediate value below 2^53.
    const high = view.getInt32(at + 4, true);
    const upper = Math.floor(high / DAY);
    const low = (high - upper * DAY) * TWO_32 + view.getUint32(at, true);
    const lower = Math.floor(low / DAY);
    const quotient = upper * TWO_32 + lower;
    const days = Math.floor(quotient / perSecond);
    if (Math.abs(days) > FURTHEST_DAY)
      throw new Failure(
        'VALUE_UNREADABLE',
        'The source holds a DateTime64 that is no date. Select it as a number in --query.',
        { side: 'source' },
      );
    setDay(vector, row, days, ((quotient - days * perSecond) * DAY + low - lower * DAY) * nanosPerTick);
    return at + 8;
  };
}

function enumReader(scalar: Scalar, width: number): ValueReader {
  const labels = new Map(labelsOf(scalar).map(([label, number]) => [number, Buffer.from(label)]));
  return ({ view }, at, { data }) => {
    const number = width === 1 ? view.getInt8(at) : view.getInt16(at, true);
    const label = labels.get(number);
    if (!label)
      throw new Failure(
        'VALUE_UNREADABLE',
        `The source holds ${number} in an Enum with no such label. Select it as a number in --query.`,
        { side: 'source' },
      );
    data.append(label);
    return at + width;
  };
}

export function scalarReader(scalar: Scalar): ValueReader {
  const { name, args } = scalar;
  if (name in PLAIN) return PLAIN[name];
  const width = widthOf(scalar)!;
  if (name === 'DateTime64') return ticksReader(Number(args[0]));
  if (name.startsWith('Enum')) return enumReader(scalar, width);
  if (name === 'FixedString') return (wire, at, { data }) => (data.copy(wire, at, at + width), at + width);
  const signed = !name.startsWith('U');
  const scale = name === 'Decimal' ? Number(args[1]) : 0;
  return ({ view }, at, { data }) => (printUnits(view, at, width, signed, scale, data), at + width);
}
