import type { ByteSink } from '../../../batch/index.js';
import { Physical } from '../../../codec/index.js';
import type { Column } from '../../../types/index.js';
import { fixedWidth } from '../../duckdb/fixed-width.js';
import { type Shape, shapeOf, UUID_FLIPPED, widthOf } from '../../duckdb/shape.js';
import { expectUsual, Unusual } from './cursor.js';
import type { Struct } from './thrift.js';
import { ByteArrays, type FixedType, FixedValues, type Values } from './values.js';

/*
 * DuckDB says which type a column has. Where Parquet stores that type much as DuckDB does, its decoder serves for both.
 * The numbers are those of parquet.thrift.
 */

/** These types have the same bytes in a file as in DuckDB's memory. */
const SAME: Record<string, Physical> = {
  INTEGER: Physical.Int32,
  UINTEGER: Physical.Int32,
  DATE: Physical.Int32,
  BIGINT: Physical.Int64,
  UBIGINT: Physical.Int64,
  FLOAT: Physical.Float,
  DOUBLE: Physical.Double,
};
/** The least and the greatest value of each type that a file stores in more bits than it needs. */
const SMALL_INTEGERS: Record<string, [number, number] | undefined> = {
  TINYINT: [-0x80, 0x7f],
  SMALLINT: [-0x8000, 0x7fff],
  UTINYINT: [0, 0xff],
  USMALLINT: [0, 0xffff],
};
/** The decimals of a second that each of the older annotations for times and timestamps stands for. */
const OLDER_DIGITS: Record<number, number> = { 7: 3, 8: 6, 9: 3, 10: 6 };
const WIDEST = 16;

const storedAs = (shape: Shape, convert?: FixedType['convert'], storedBits = widthOf(shape) * 8): FixedType => ({
  width: widthOf(shape),
  storedBits,
  convert,
  decoder: (view) => fixedWidth(shape, view),
});

function fromBits(stored: Buffer, output: ByteSink): void {
  output.reserve(stored.length * 32);
  for (let bit = 0; bit < stored.length * 8; bit++)
    output.view.setInt32(bit * 4, (stored[bit >> 3] >> (bit & 7)) & 1, true);
  output.length = stored.length * 32;
}

/** Widens numbers of `size` bytes that have the high byte first. `flipped` has the bits to invert in that byte. */
function fromBigEndian(size: number, flipped: number): FixedType['convert'] {
  expectUsual(size >= 1 && size <= WIDEST);
  return (stored, output) => {
    const count = Math.floor(stored.length / size);
    output.reserve(count * WIDEST);
    const { bytes, view } = output;
    for (let at = 0, to = 0; to < count * WIDEST; at += size, to += WIDEST) {
      for (let i = 0; i < WIDEST; i += 4) view.setInt32(to + i, (stored[at] << 24) >> 31, true);
      for (let i = 0; i < size; i++) bytes[to + i] = stored[at + size - 1 - i];
      bytes[to + size - 1] ^= flipped;
    }
    output.length = count * WIDEST;
  };
}

/** DuckDB turns milliseconds into microseconds, which do not reach as far. Any count below 2^53 is within them. */
function withinMicroseconds(stored: Buffer, output: ByteSink): void {
  output.append(stored);
  for (let at = 4; at + 4 <= stored.length; at += 8) {
    const high = output.view.getInt32(at, true);
    expectUsual(high >> 21 === high >> 31);
  }
}

/**
 * The spare bits may hold anything, such as the sign of a byte that is meant as unsigned. DuckDB ignores them, and
 * later steps trust a value to fit its column's type.
 */
function withinRange(min: number, max: number): FixedType['convert'] {
  return (stored, output) => {
    output.append(stored);
    for (let at = 0; at + 4 <= stored.length; at += 4) {
      const value = output.view.getInt32(at, true);
      expectUsual(value >= min && value <= max);
    }
  };
}

function digitsOf(element: Struct): number | undefined {
  if (!element.has(10)) return OLDER_DIGITS[element.number(6, -1)];
  const logical = element.struct(10);
  const unit = logical.struct(logical.has(7) ? 7 : 8).struct(2);
  return [3, 6, 9].find((_, i) => unit.has(i + 1));
}

function fixedTypeOf(shape: Shape, element: Struct, physical: Physical): FixedType {
  const { id, precision = 0, scale } = shape;
  if (SAME[id] === physical) return storedAs(shape);
  if (physical === Physical.Boolean && id === 'BOOLEAN') return storedAs({ id: 'INTEGER' }, fromBits, 1);
  const range = SMALL_INTEGERS[id];
  if (physical === Physical.Int32 && range) return storedAs({ id: 'INTEGER' }, withinRange(...range));
  if (physical === Physical.Fixed && id === 'UUID' && element.number(2) === WIDEST)
    return storedAs(shape, fromBigEndian(WIDEST, UUID_FLIPPED));
  if (id === 'DECIMAL') {
    if (physical === Physical.Int32 && precision <= 9) return storedAs({ id, precision: 9, scale });
    if (physical === Physical.Int64) return storedAs({ id, precision: 18, scale });
    if (physical === Physical.Fixed) {
      const size = element.number(2);
      return storedAs({ id, precision: 38, scale }, fromBigEndian(size, 0), size * 8);
    }
  }
  if (physical === Physical.Int64 && /^TIME(STAMP(_TZ)?)?(_NS)?$/.test(id)) {
    const digits = digitsOf(element);
    if (digits === (id.endsWith('_NS') ? 9 : 6)) return storedAs(shape);
    if (digits === 3 && /^TIMESTAMP(_TZ)?$/.test(id)) return storedAs({ id: 'TIMESTAMP_MS' }, withinMicroseconds);
  }
  throw new Unusual();
}

/** `element` is the column's part of the file's schema. */
export function valuesOf(column: Column, element: Struct, capacity: number): Values {
  const shape = shapeOf(column);
  const physical: Physical = element.number(1);
  if (physical === Physical.Bytes && ['VARCHAR', 'BLOB'].includes(shape.id))
    return new ByteArrays(shape.id === 'VARCHAR');
  return new FixedValues(fixedTypeOf(shape, element, physical), capacity);
}
