import { NANOS_PER_DAY, toDays } from '../../batch/index.js';
import { standardSizes } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import {
  type Calendar,
  type Column,
  type ColumnType,
  type DecimalType,
  integerOfBits,
  type TextType,
  type TimestampType,
} from '../../types/index.js';
import type { Field } from './driver.js';
import type { Product } from './product.js';
import type { TypeTable } from './typing.js';

/** The codec of a type that the product does not list. A listed type's codec is its name. */
export const UNLISTED = 'unlisted';

export const YEARS_1_TO_9999: Calendar = { minDay: toDays(1, 1, 1), maxDay: toDays(9999, 12, 31) };

/** A decimal type that keeps a fixed number of digits, wherever the point is. */
export function floatingDecimal(exponent: number): DecimalType {
  return { kind: 'decimal', precision: 2 * exponent, scale: exponent, unconstrained: true };
}

export function text(limits: Omit<TextType, 'kind'> = {}): TextType {
  return { kind: 'text', unverified: true, ...limits };
}

export function timestamp(digits: number, zone: TimestampType['zone'], calendar = YEARS_1_TO_9999): TimestampType {
  return { kind: 'timestamp', fractionDigits: Math.min(digits, 9), zone, ...calendar };
}

export function time(fractionDigits: number, maxNanos = NANOS_PER_DAY - 1): ColumnType {
  return { kind: 'time', fractionDigits, minNanos: 0, maxNanos };
}

const decimal: TypeTable[string] = (precision, scale = 0) =>
  precision ? { kind: 'decimal', precision, scale } : floatingDecimal(125);

export const STANDARD_TYPES: TypeTable = {
  BOOLEAN: () => ({ kind: 'boolean' }),
  SMALLINT: () => integerOfBits(16),
  INTEGER: () => integerOfBits(32),
  BIGINT: () => integerOfBits(64),
  DECIMAL: decimal,
  NUMERIC: decimal,
  REAL: () => ({ kind: 'float', bits: 32, unsignedZero: true }),
  'DOUBLE PRECISION': () => ({ kind: 'float', bits: 64, unsignedZero: true }),
  CHAR: (maxChars) => text({ maxChars, padded: true }),
  NCHAR: (maxChars) => text({ maxChars, padded: true }),
  VARCHAR: (maxChars) => text({ maxChars }),
  NVARCHAR: (maxChars) => text({ maxChars }),
  CLOB: () => text(),
  NCLOB: () => text(),
  BINARY: (maxBytes) => ({ kind: 'binary', maxBytes, fixed: maxBytes !== undefined }),
  VARBINARY: (maxBytes) => ({ kind: 'binary', maxBytes }),
  BLOB: () => ({ kind: 'binary' }),
  DATE: () => ({ kind: 'date', ...YEARS_1_TO_9999 }),
  TIME: (digits = 0) => time(digits),
  TIMESTAMP: (digits = 6) => timestamp(digits, 'none'),
  'TIMESTAMP WITH TIME ZONE': (digits = 6) => timestamp(digits, 'utc'),
};

export function nameOfType(native: string): string {
  return native
    .replace(/\([^)]*\)| CHARACTER SET \w+/gi, '')
    .trim()
    .toUpperCase();
}

export function sizesOf(native: string): number[] {
  return (/\(([^)]*)\)/.exec(native)?.[1].match(/-?\d+/g) ?? []).map(Number);
}

/** `place` identifies the database, because a type of the same name may hold other values in another database. */
export function columnOf(product: Product, { name, native }: Field, place: string): Column {
  const typeName = nameOfType(native);
  const type = Object.hasOwn(product.types, typeName) ? product.types[typeName](...sizesOf(native)) : undefined;
  const column = { name, native, nullable: true, engine: product.name, definition: place };
  if (!type) return { ...column, type: text(), codec: UNLISTED, readBack: 'all' };
  const doubted = type.kind === 'text' && product.substitutes ? 'non-ascii' : undefined;
  return { ...column, type, codec: typeName, readBack: type.kind === 'interval' ? 'all' : doubted };
}

export function refuseUnlisted(product: Pick<Product, 'hasType'>, column: Column, side: 'source' | 'target'): void {
  if (column.codec !== UNLISTED || product.hasType) return;
  const wayOut = side === 'source' ? 'Cast it to text in --query' : 'Load a column of another type';
  throw new Failure(
    'UNSUPPORTED_TYPE',
    `The ${side} column ${quoted(column.name)} is of type ${column.native}, which cannot be moved exactly. ${wayOut}, or use --excludecolumns.`,
    { side, column: column.name },
  );
}

/**
 * The types that a product uses for a new table. The functions for strings take a length, which is infinite if there is
 * no limit.
 */
export interface Repertoire {
  text(length: number, padded: boolean): string;
  binary(length: number): string;
  /** The greatest length that a string in a key is given. */
  keyLength: number;
  decimalDigits: number;
  /** The type for a decimal whose precision is missing or too great. */
  anyDecimal: string;
  boolean: string;
  double: string;
  /** Undefined if the product's time of day cannot have so many fractional digits. */
  time(digits: number): string | undefined;
  timestamp(digits: number, isInstant: boolean): string;
}

export function designer(own: Repertoire): Product['design'] {
  return (type, isKey) => {
    const bounded = (length = Infinity): number => Math.max(Math.min(length, isKey ? own.keyLength : Infinity), 1);
    switch (type.kind) {
      case 'boolean':
        return own.boolean;
      case 'integer':
        return type.max < 2 ** 15 ? 'SMALLINT' : type.max < 2 ** 31 ? 'INTEGER' : 'BIGINT';
      case 'decimal': {
        const { precision, scale } = standardSizes(type);
        return type.unconstrained || precision > own.decimalDigits ? own.anyDecimal : `DECIMAL(${precision},${scale})`;
      }
      case 'float':
        return type.bits === 32 ? 'REAL' : own.double;
      case 'text':
        return own.text(bounded(type.maxChars ?? type.maxBytes), type.padded === true);
      case 'binary':
        return own.binary(bounded(type.maxBytes));
      case 'geometry':
        return own.binary(bounded());
      case 'date':
        return 'DATE';
      case 'timestamp':
        return own.timestamp(type.fractionDigits, type.zone === 'utc');
      case 'time':
        return (type.minNanos < 0 ? undefined : own.time(type.fractionDigits)) ?? own.text(24, false);
      case 'uuid':
        return own.text(36, false);
      case 'interval':
        return own.text(80, false);
      case 'bits':
        return own.text(bounded(type.maxBits), false);
      case 'json':
      case 'array':
        return own.text(bounded(), false);
    }
  };
}
