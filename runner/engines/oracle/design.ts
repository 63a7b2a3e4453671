import type { Column, ColumnType, TextType } from '../../types/index.js';
import { isLob, isLong, isUnicode, oracleColumn, type Server, sizesOf } from './types.js';

const LONGEST_VARCHAR = 4000;
const LONGEST_NVARCHAR = 2000;
const LONGEST_RAW = 2000;
/** A CHAR holds 2,000 bytes, and a character may take four. */
const LONGEST_CHAR = 500;
/** The key size that an index with 8 kB blocks allows, less some room for the key's numbers and dates. */
const KEY_BYTES = 6000;

function textType({ maxChars, maxBytes, labels, padded }: TextType, { charset }: Server): string {
  const length = Math.max(labels?.join().length ?? maxChars ?? maxBytes ?? Infinity, 1);
  const isChar = padded && length <= LONGEST_CHAR;
  if (isUnicode(charset)) return length > LONGEST_VARCHAR ? 'CLOB' : `${isChar ? 'CHAR' : 'VARCHAR2'}(${length} CHAR)`;
  return length > LONGEST_NVARCHAR ? 'NCLOB' : `${isChar ? 'NCHAR' : 'NVARCHAR2'}(${length})`;
}

/** Returns the Oracle type that comes closest to holding every value of a neutral type. */
function typeFor(type: ColumnType, server: Server): string {
  switch (type.kind) {
    case 'boolean':
      return server.major >= 23 ? 'BOOLEAN' : 'NUMBER(1,0)';
    case 'integer':
      return `NUMBER(${BigInt(Math.max(-type.min, type.max)).toString().length},0)`;
    case 'decimal': {
      const { unconstrained, precision, scale } = type;
      return unconstrained || precision > 38 || scale < -84 || scale > 127 ? 'NUMBER' : `NUMBER(${precision},${scale})`;
    }
    case 'float':
      return type.bits === 32 ? 'BINARY_FLOAT' : 'BINARY_DOUBLE';
    case 'text':
      return textType(type, server);
    case 'binary':
      return type.maxBytes && type.maxBytes <= LONGEST_RAW ? `RAW(${type.maxBytes})` : 'BLOB';
    case 'geometry':
      return 'BLOB';
    case 'bits':
      return type.maxBits && type.maxBits <= LONGEST_VARCHAR ? `VARCHAR2(${type.maxBits} BYTE)` : 'CLOB';
    case 'date':
      return 'DATE';
    case 'timestamp':
      return `TIMESTAMP(${type.fractionDigits})${type.zone === 'utc' ? ' WITH TIME ZONE' : ''}`;
    // Oracle has no type for a time of day, nor for an interval of both months and days, so these are stored as text.
    case 'time':
      return 'VARCHAR2(24 BYTE)';
    case 'interval':
      return 'VARCHAR2(80 BYTE)';
    case 'uuid':
      return 'VARCHAR2(36 BYTE)';
    // Oracle's JSON type would reorder keys and round long numbers, so JSON is stored as text.
    case 'json':
    case 'array':
      return textType({ kind: 'text' }, server);
  }
}

function keepsOwnType(column: Column, server: Server): boolean {
  const { engine, native, codec, definition } = column;
  if (engine !== 'oracle' || isLong(column)) return false;
  if (codec === 'json' || codec === 'boolean') return server.major >= (codec === 'json' ? 21 : 23);
  if (codec === 'text') return definition === server.charset && sizesOf(native)[0] <= LONGEST_VARCHAR;
  if (codec === 'ntext' || codec === 'raw') return sizesOf(native)[0] <= (native.startsWith('NCHAR') ? 1000 : 2000);
  return codec !== 'clob' || definition === server.charset;
}

/**
 * A key cannot include a LOB or a timestamp that stores its zone. Its long columns share the size that an index allows,
 * and `share` is this column's part in bytes.
 */
function asKeyPart(column: Column, share: number): string {
  const { codec, native } = column;
  if (codec === 'zoned') return native.replace('WITH', 'WITH LOCAL');
  const size = isLob(column) ? Infinity : sizesOf(native)[0];
  if (codec === 'blob' || codec === 'raw') return `RAW(${Math.min(size, share, LONGEST_RAW)})`;
  if (codec === 'nclob' || codec === 'ntext')
    return size * 2 > share ? `NVARCHAR2(${Math.min(share >> 1, LONGEST_NVARCHAR)})` : native;
  if (codec !== 'clob' && codec !== 'text') return native;
  const bytes = Math.min(size * (native.endsWith('CHAR)') ? 4 : 1), LONGEST_VARCHAR);
  return bytes > share || codec === 'clob' ? `VARCHAR2(${Math.min(share, LONGEST_VARCHAR)} BYTE)` : native;
}

export function designColumns(columns: Column[], primaryKey: string[], server: Server): Column[] {
  const isWide = ({ name, type }: Column): boolean => primaryKey.includes(name) && /^(text|binary)$/.test(type.kind);
  const share = Math.floor(KEY_BYTES / Math.max(columns.filter(isWide).length, 1));
  // A table has one identity column at most.
  const identity = columns.find(({ counter, type }) => counter !== undefined && /^(integer|decimal)$/.test(type.kind));
  return columns.map((column) => {
    const { name, nullable, counter } = column;
    const own = keepsOwnType(column, server);
    let native = own ? column.native : typeFor(column.type, server);
    if (!own && primaryKey.includes(name)) native = asKeyPart(oracleColumn(name, native, server), share);
    return { ...oracleColumn(name, native, server), nullable, counter: column === identity ? counter : undefined };
  });
}
