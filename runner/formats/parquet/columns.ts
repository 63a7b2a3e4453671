import {
  type ByteSink,
  copyBytes,
  MINUS,
  NANOS_PER_DAY,
  safeUnits,
  toDays,
  toUnits,
  TWO_32,
  type Vector,
} from '../../batch/index.js';
import { Physical } from '../../codec/index.js';
import { type ColumnType, type DecimalType, integerOfBits, type LossKind } from '../../types/index.js';
import { unbounded } from '../format.js';
import type { Struct } from './thrift.js';

/*
 * Maps neutral types to Parquet's, and writes their values in its PLAIN encoding. The numbers are those of
 * parquet.thrift.
 */

const TEXT: ColumnType = { kind: 'text', holdsNul: true };
/** The whole days that a 64-bit count of nanoseconds, or of microseconds, can reach. */
const NANO_DAYS = { minDay: toDays(1677, 9, 22), maxDay: toDays(2262, 4, 10) };
const MICRO_DAYS = { minDay: -106_751_990, maxDay: 106_751_990 };

/** Nanoseconds span only the years 1677 to 2262, so they are used only where rounding is not allowed. */
const digitsFor = (fractionDigits: number, allowed: LossKind[]): number =>
  fractionDigits > 6 && !allowed.includes('round') ? 9 : 6;

export function design(type: ColumnType, allowed: LossKind[]): ColumnType {
  switch (type.kind) {
    case 'integer':
      return integerOfBits(type.max < 2 ** 31 ? 32 : 64);
    case 'decimal': {
      const scale = Math.max(type.scale, 0);
      const precision = Math.max(type.precision - type.scale, 0) + scale;
      // Programs that read Parquet accept at most 38 digits, so a wider decimal is written as text.
      return precision <= 38 ? { kind: 'decimal', precision, scale } : TEXT;
    }
    case 'date':
      return { kind: 'date', minDay: -2_000_000_000, maxDay: 2_146_000_000 };
    case 'timestamp': {
      const fractionDigits = digitsFor(type.fractionDigits, allowed);
      return { kind: 'timestamp', fractionDigits, zone: type.zone, ...(fractionDigits === 9 ? NANO_DAYS : MICRO_DAYS) };
    }
    case 'time':
      return {
        kind: 'time',
        fractionDigits: digitsFor(type.fractionDigits, allowed),
        minNanos: 0,
        maxNanos: NANOS_PER_DAY,
      };
    case 'bits':
    case 'interval':
      return TEXT;
    default:
      return unbounded(type);
  }
}

/** Appends the values that are not NULL. The caller has reserved room for them. */
export type PlainEncoder = (vector: Vector, rows: number, sink: ByteSink) => void;

export interface ParquetType {
  /** The fields of the column's SchemaElement, except for its name and repetition. */
  element: Struct;
  encode: PlainEncoder;
}

function eachOfSize(
  size: number,
  put: (view: DataView, at: number, vector: Vector, row: number) => void,
): PlainEncoder {
  return (vector, rows, sink) => {
    let at = sink.length;
    for (let row = 0; row < rows; row++) if (vector.valid[row] !== 0) put(sink.view, (at += size) - size, vector, row);
    sink.length = at;
  };
}

/** The commonest types have a loop of their own. */
function words(count: 1 | 2): PlainEncoder {
  return ({ valid, words }, rows, sink) => {
    const { view } = sink;
    let at = sink.length;
    for (let row = 0; row < rows; row++) {
      if (valid[row] === 0) continue;
      view.setInt32(at, words[row * 2], true);
      view.setInt32(at + 4, words[row * 2 + 1], true);
      at += count * 4;
    }
    sink.length = at;
  };
}

const byteArrays: PlainEncoder = ({ valid, offsets, data }, rows, sink) => {
  const { view } = sink;
  let at = sink.length;
  for (let row = 0; row < rows; row++) {
    if (valid[row] === 0) continue;
    const size = offsets[row + 1] - offsets[row];
    view.setInt32(at, size, true);
    copyBytes(data, offsets[row], size, sink, at + 4);
    at += 4 + size;
  }
  sink.length = at;
};

const booleans: PlainEncoder = ({ valid, words }, rows, sink) => {
  let count = 0;
  for (let row = 0; row < rows; row++) {
    if (valid[row] === 0) continue;
    if (count % 8 === 0) sink.byte(0);
    sink.bytes[sink.length - 1] |= words[row * 2] << (count++ % 8);
  }
};

/** The value must be a whole number within ±2^53. */
function putInt64(view: DataView, at: number, value: number): void {
  view.setInt32(at, value, true);
  view.setInt32(at + 4, Math.floor(value / TWO_32), true);
}

function decimal({ precision, scale }: DecimalType): ParquetType {
  const annotations = { 6: 5, 7: scale, 8: precision, 10: { 5: { 1: scale, 2: precision } } };
  const unitsAt = (vector: Vector, row: number): bigint => toUnits(vector.bytesAt(row).toString('latin1'), scale).units;
  const smallUnitsAt = ({ data: { bytes }, offsets }: Vector, row: number): number =>
    safeUnits(bytes, offsets[row], offsets[row + 1], scale) * (bytes[offsets[row]] === MINUS ? -1 : 1);
  if (precision > 18) {
    const encode = eachOfSize(16, (view, at, vector, row) => {
      const small = smallUnitsAt(vector, row);
      if (Number.isNaN(small)) {
        const units = unitsAt(vector, row);
        view.setBigInt64(at, units >> 64n);
        view.setBigInt64(at + 8, units);
        return;
      }
      view.setInt32(at, small < 0 ? -1 : 0);
      view.setInt32(at + 4, small < 0 ? -1 : 0);
      view.setInt32(at + 8, Math.floor(small / TWO_32));
      view.setInt32(at + 12, small);
    });
    return { element: { 1: Physical.Fixed, 2: 16, ...annotations }, encode };
  }
  const encode = eachOfSize(8, (view, at, vector, row) => {
    const units = smallUnitsAt(vector, row);
    if (Number.isNaN(units)) view.setBigInt64(at, unitsAt(vector, row), true);
    else putInt64(view, at, units);
  });
  return { element: { 1: Physical.Int64, ...annotations }, encode };
}

/**
 * A day's count of microseconds or nanoseconds is a multiple of 2^13. Counting in units of 2^13 keeps nearly every
 * intermediate value below 2^53, where doubles are exact.
 */
function timestamps(unit: number): PlainEncoder {
  const perDay = NANOS_PER_DAY / unit / 8192;
  return eachOfSize(8, (view, at, { words, numbers }, row) => {
    const count = numbers[row] / unit;
    const large = words[row * 2] * perDay + Math.floor(count / 8192);
    const high = Math.floor(large / (TWO_32 / 8192));
    view.setUint32(at, (large - high * (TWO_32 / 8192)) * 8192 + (count % 8192), true);
    view.setInt32(at + 4, high, true);
  });
}

export function parquetType(type: ColumnType): ParquetType {
  switch (type.kind) {
    case 'boolean':
      return { element: { 1: Physical.Boolean }, encode: booleans };
    case 'integer':
      return type.max < 2 ** 31
        ? { element: { 1: Physical.Int32 }, encode: words(1) }
        : { element: { 1: Physical.Int64 }, encode: words(2) };
    case 'decimal':
      return decimal(type);
    case 'float':
      return type.bits === 32
        ? {
            element: { 1: Physical.Float },
            encode: eachOfSize(4, (view, at, { numbers }, row) => view.setFloat32(at, numbers[row], true)),
          }
        : {
            element: { 1: Physical.Double },
            encode: eachOfSize(8, (view, at, { numbers }, row) => view.setFloat64(at, numbers[row], true)),
          };
    case 'date':
      return { element: { 1: Physical.Int32, 6: 6, 10: { 6: {} } }, encode: words(1) };
    case 'time':
    case 'timestamp': {
      const unit = 10 ** (9 - type.fractionDigits);
      const logical = { 1: type.kind === 'timestamp' && type.zone === 'utc', 2: { [unit === 1 ? 3 : 2]: {} } };
      return type.kind === 'timestamp'
        ? { element: { 1: Physical.Int64, 10: { 8: logical } }, encode: timestamps(unit) }
        : {
            element: { 1: Physical.Int64, 10: { 7: logical } },
            encode: eachOfSize(8, (view, at, { numbers }, row) => putInt64(view, at, numbers[row] / unit)),
          };
    }
    case 'uuid':
      return {
        element: { 1: Physical.Fixed, 2: 16, 10: { 14: {} } },
        encode: eachOfSize(16, (view, at, vector, row) =>
          Buffer.from(view.buffer).write(vector.bytesAt(row).toString('latin1').replaceAll('-', ''), at, 16, 'hex'),
        ),
      };
    case 'json':
    case 'array':
      return { element: { 1: Physical.Bytes, 6: 19, 10: { 12: {} } }, encode: byteArrays };
    case 'binary':
    case 'geometry':
      return { element: { 1: Physical.Bytes }, encode: byteArrays };
    default:
      return { element: { 1: Physical.Bytes, 6: 0, 10: { 1: {} } }, encode: byteArrays };
  }
}
