import { INFINITE_FUTURE, NANOS_PER_DAY, toDays } from '../../batch/index.js';
import { anyInteger, standardSizes } from '../../codec/index.js';
import type { Column, ColumnType, DecimalType } from '../../types/index.js';
import { contains, isTuple, type Shape, widthOf } from './shape.js';
import { literal, quote } from './sql.js';
import { CLOCKS } from './times.js';

const MOST_DIGITS = 38;
/** Batches use the day numbers before this one to encode impossible dates. */
export const FIRST_DAY = toDays(-5_800_000, 1, 1);
const MICROSECOND_DAYS = { minDay: toDays(-290_308, 12, 22), maxDay: toDays(294_247, 1, 10) };
const NANOSECOND_DAYS = { minDay: toDays(1677, 9, 22), maxDay: toDays(2262, 4, 11) };
const SIGNED = ['TINYINT', 'SMALLINT', 'INTEGER', 'BIGINT'];

const SQL_NAMES: Record<string, string> = {
  TIME_TZ: 'TIMETZ',
  TIMESTAMP_TZ: 'TIMESTAMPTZ',
  TIMESTAMP_TZ_NS: 'TIMESTAMPTZ_NS',
  SQLNULL: 'VARCHAR',
};

export function neutralType(shape: Shape): ColumnType {
  const { id, precision = 0, scale = 0, children = [] } = shape;
  if (id in CLOCKS) {
    const { digits } = CLOCKS[id];
    const days = digits === 9 ? NANOSECOND_DAYS : MICROSECOND_DAYS;
    const zone = id.includes('TZ') ? 'utc' : 'none';
    return { kind: 'timestamp', fractionDigits: digits, zone, ...days, holdsInfinity: true };
  }
  switch (id) {
    case 'BOOLEAN':
      return { kind: 'boolean' };
    case 'TINYINT':
    case 'SMALLINT':
    case 'INTEGER':
    case 'BIGINT':
    case 'UTINYINT':
    case 'USMALLINT':
    case 'UINTEGER':
    case 'UBIGINT':
    case 'HUGEINT':
    case 'UHUGEINT':
      return anyInteger(widthOf(shape) * 8, id.startsWith('U'));
    case 'BIGNUM':
      return { kind: 'decimal', precision: 1_262_611, scale: 0, unconstrained: true };
    case 'DECIMAL':
      return { kind: 'decimal', precision, scale };
    case 'FLOAT':
    case 'DOUBLE':
      return { kind: 'float', bits: id === 'FLOAT' ? 32 : 64, specials: true };
    case 'BLOB':
    case 'GEOMETRY':
      return { kind: 'binary' };
    case 'BIT':
      return { kind: 'bits' };
    case 'DATE':
      return { kind: 'date', minDay: FIRST_DAY, maxDay: INFINITE_FUTURE - 1, holdsInfinity: true };
    case 'TIME':
    case 'TIME_NS':
      return { kind: 'time', fractionDigits: id === 'TIME' ? 6 : 9, minNanos: 0, maxNanos: NANOS_PER_DAY };
    case 'INTERVAL':
      return { kind: 'interval', fractionDigits: 6 };
    case 'UUID':
      return { kind: 'uuid' };
    case 'LIST':
    case 'ARRAY':
      return { kind: 'array', ofFloat32: children[0].id === 'FLOAT' };
    case 'JSON':
    case 'STRUCT':
    case 'MAP':
    case 'UNION':
      return { kind: 'json', holdsNul: true };
    default:
      return { kind: 'text', holdsNul: true, labels: shape.labels };
  }
}

export function declaration(shape: Shape): string {
  const { id, names = [], labels = [] } = shape;
  const children = (shape.children ?? []).map(declaration);
  switch (id) {
    case 'DECIMAL':
      return `DECIMAL(${shape.precision},${shape.scale})`;
    case 'ENUM':
      return `ENUM(${labels.map(literal).join(', ')})`;
    case 'LIST':
    case 'ARRAY':
      return `${children[0]}[${shape.size ?? ''}]`;
    case 'MAP':
      return `MAP(${children.join(', ')})`;
    case 'STRUCT':
    case 'UNION':
      if (isTuple(shape)) return `TUPLE(${children.join(', ')})`;
      return names.length === 0 ? id : `${id}(${names.map((name, i) => `${quote(name)} ${children[i]}`).join(', ')})`;
    default:
      return SQL_NAMES[id] ?? id;
  }
}

export function columnOf(name: string, shape: Shape): Column {
  return {
    name,
    type: neutralType(shape),
    nullable: true,
    engine: 'duckdb',
    native: declaration(shape),
    definition: JSON.stringify(shape),
    codec: shape.id,
  };
}

export const isWritable = (shape: Shape): boolean => !contains(shape, ['GEOMETRY', 'VARIANT', 'SQLNULL', 'INVALID']);

function decimalShape(type: DecimalType): Shape {
  if (type.unconstrained && type.scale > 0) return { id: 'DECIMAL', precision: MOST_DIGITS, scale: 18 };
  const { precision, scale } = standardSizes(type);
  if (precision <= MOST_DIGITS) return { id: 'DECIMAL', precision, scale };
  return { id: scale === 0 ? 'BIGNUM' : 'VARCHAR' };
}

/** Returns the DuckDB type that a new table uses for a neutral type. */
export function shapeFor(type: ColumnType): Shape {
  switch (type.kind) {
    case 'integer':
      return { id: SIGNED.find((id) => type.max < 2 ** (widthOf({ id }) * 8 - 1)) ?? 'BIGINT' };
    case 'decimal':
      return decimalShape(type);
    case 'float':
      return { id: type.bits === 32 ? 'FLOAT' : 'DOUBLE' };
    case 'text':
      return { id: 'VARCHAR' };
    case 'binary':
    case 'geometry':
      return { id: 'BLOB' };
    case 'bits':
      // A BIT cannot be empty, so bit strings of varying length are stored as text.
      return { id: type.fixed ? 'BIT' : 'VARCHAR' };
    case 'timestamp': {
      const inRange = type.minDay >= NANOSECOND_DAYS.minDay - 1 && type.maxDay <= NANOSECOND_DAYS.maxDay;
      return { id: `TIMESTAMP${type.zone === 'utc' ? '_TZ' : ''}${type.fractionDigits > 6 && inRange ? '_NS' : ''}` };
    }
    case 'time':
      return { id: type.minNanos < 0 ? 'INTERVAL' : type.fractionDigits > 6 ? 'TIME_NS' : 'TIME' };
    case 'array':
      return type.ofFloat32 ? { id: 'LIST', children: [{ id: 'FLOAT' }] } : { id: 'JSON' };
    default:
      return { id: type.kind.toUpperCase() };
  }
}
