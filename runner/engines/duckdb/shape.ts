import type { Column } from '../../types/index.js';

/** A DuckDB type as plain data, which can be passed between threads. */
export interface Shape {
  /** The type's name in the C API, or `JSON`. */
  id: string;
  precision?: number;
  scale?: number;
  labels?: string[];
  /** The length of an ARRAY. */
  size?: number;
  /** The names of a STRUCT's fields or a UNION's members. In a tuple, each name is empty. */
  names?: string[];
  /** The types of those fields or members, of the element of a LIST or an ARRAY, or of a MAP's key and value. */
  children?: Shape[];
}

/** The maximum number of rows in a data chunk. */
export const CHUNK_ROWS = 2048;
/**
 * A string's slot starts with its length. A string of up to this many bytes follows inline. For a longer one, the slot
 * holds its first four bytes and a pointer to the whole string.
 */
export const INLINE_BYTES = 12;
/** A UUID is a 128-bit integer, with the top bit flipped so that it sorts like its text. */
export const UUID_ORDER = Array.from({ length: 16 }, (_, i) => 15 - i);
export const UUID_FLIPPED = 0x80;

const WIDTHS: Record<string, number> = {
  BOOLEAN: 1,
  TINYINT: 1,
  UTINYINT: 1,
  SMALLINT: 2,
  USMALLINT: 2,
  INTEGER: 4,
  UINTEGER: 4,
  FLOAT: 4,
  DATE: 4,
  BIGINT: 8,
  UBIGINT: 8,
  DOUBLE: 8,
};

export const shapeOf = ({ definition }: Column): Shape => JSON.parse(definition!) as Shape;

export const isString = ({ id }: Shape): boolean =>
  ['VARCHAR', 'JSON', 'BLOB', 'BIT', 'BIGNUM', 'GEOMETRY'].includes(id);

/** Returns the number of bytes that each value takes in its vector's own memory. */
export function widthOf({ id, precision = 0, labels }: Shape): number {
  if (id === 'DECIMAL') return precision <= 4 ? 2 : precision <= 9 ? 4 : precision <= 18 ? 8 : 16;
  if (labels) return labels.length <= 0xff ? 1 : labels.length <= 0xffff ? 2 : 4;
  return WIDTHS[id] ?? (id.startsWith('TIME') ? 8 : 16);
}

export function contains(shape: Shape, ids: string[]): boolean {
  return ids.includes(shape.id) || (shape.children ?? []).some((child) => contains(child, ids));
}

export const isTuple = ({ names }: Shape): boolean => names?.[0] === '';
