import type { ByteSink } from '../../../batch/index.js';
import { type Cursor, MalformedReply } from './cursor.js';

/* TYPE_INFO and COLMETADATA: sections 2.2.5.4 to 2.2.5.6 and 2.2.7.4 of [MS-TDS]. */

/** What comes before a value's bytes. */
export const enum Framing {
  /** Nothing, as the column is never NULL. */
  Fixed,
  /** A length of one byte, 0 for NULL. */
  Byte,
  /** A length of two bytes, 0xFFFF for NULL. */
  Short,
  /** A length of four bytes, 0 for NULL. */
  Long,
  /** A text pointer, empty for NULL, then a timestamp and a length of four bytes. */
  Pointer,
  /** A total of eight bytes, then chunks with a length each, the last one empty. */
  Chunked,
}

/** How a value's bytes are to be read. */
export type Layout =
  | 'integer'
  | 'bit'
  | 'float'
  | 'money'
  | 'decimal'
  | 'guid'
  | 'date'
  | 'time'
  | 'datetime2'
  | 'datetimeoffset'
  | 'datetime'
  | 'chars'
  | 'utf16'
  | 'bytes'
  | 'variant';

interface SqlType {
  layout: Layout;
  framing: Framing;
  /** The type code of the nullable form. */
  code: number;
  /** For a type whose name implies a size: that size, and the type code of its fixed-length form. */
  size?: number;
  fixedCode?: number;
  /** True if values are padded to the declared length. */
  padded?: boolean;
}

const sized = (layout: Layout, code: number, size: number, fixedCode?: number): SqlType => ({
  layout,
  framing: Framing.Byte,
  code,
  size,
  fixedCode,
});

export const SQL_TYPES = {
  tinyint: sized('integer', 0x26, 1, 0x30),
  smallint: sized('integer', 0x26, 2, 0x34),
  int: sized('integer', 0x26, 4, 0x38),
  bigint: sized('integer', 0x26, 8, 0x7f),
  bit: sized('bit', 0x68, 1, 0x32),
  real: sized('float', 0x6d, 4, 0x3b),
  float: sized('float', 0x6d, 8, 0x3e),
  smallmoney: sized('money', 0x6e, 4, 0x7a),
  money: sized('money', 0x6e, 8, 0x3c),
  smalldatetime: sized('datetime', 0x6f, 4, 0x3a),
  datetime: sized('datetime', 0x6f, 8, 0x3d),
  uniqueidentifier: sized('guid', 0x24, 16),
  decimal: { layout: 'decimal', framing: Framing.Byte, code: 0x6a },
  numeric: { layout: 'decimal', framing: Framing.Byte, code: 0x6c },
  date: { layout: 'date', framing: Framing.Byte, code: 0x28 },
  time: { layout: 'time', framing: Framing.Byte, code: 0x29 },
  datetime2: { layout: 'datetime2', framing: Framing.Byte, code: 0x2a },
  datetimeoffset: { layout: 'datetimeoffset', framing: Framing.Byte, code: 0x2b },
  char: { layout: 'chars', framing: Framing.Short, code: 0xaf, padded: true },
  varchar: { layout: 'chars', framing: Framing.Short, code: 0xa7 },
  nchar: { layout: 'utf16', framing: Framing.Short, code: 0xef, padded: true },
  nvarchar: { layout: 'utf16', framing: Framing.Short, code: 0xe7 },
  binary: { layout: 'bytes', framing: Framing.Short, code: 0xad, padded: true },
  varbinary: { layout: 'bytes', framing: Framing.Short, code: 0xa5 },
  text: { layout: 'chars', framing: Framing.Pointer, code: 0x23 },
  ntext: { layout: 'utf16', framing: Framing.Pointer, code: 0x63 },
  image: { layout: 'bytes', framing: Framing.Pointer, code: 0x22 },
  sql_variant: { layout: 'variant', framing: Framing.Long, code: 0x62 },
  xml: { layout: 'utf16', framing: Framing.Chunked, code: 0xf1 },
  udt: { layout: 'bytes', framing: Framing.Chunked, code: 0xf0 },
} satisfies Record<string, SqlType>;

export type TypeName = keyof typeof SQL_TYPES;

export interface TypeInfo extends SqlType {
  name: TypeName;
  /** The maximum size of a value in bytes. It is Infinity for `(max)` and the other unbounded types. */
  size: number;
  precision: number;
  scale: number;
  /** The collation of a text type, as five bytes in hexadecimal. */
  collation: string;
}

export interface WireColumn {
  name: string;
  type: TypeInfo;
  /** In a bulk load this must match the table, or the server refuses the column's type. The default is true. */
  nullable?: boolean;
  identity?: boolean;
}

export const COLMETADATA = 0x81;
const NO_COLLATION = '0000000000';
const MAX = 0xffff;
const NULLABLE = 0x01;
const WRITABLE = 0x04;
const IDENTITY = 0x10;
const NAMES = Object.keys(SQL_TYPES) as TypeName[];

export const isText = ({ layout }: SqlType): boolean => layout === 'chars' || layout === 'utf16';

export const hasScale = ({ layout }: SqlType): boolean =>
  layout === 'time' || layout === 'datetime2' || layout === 'datetimeoffset';

/** Returns the size in bytes of a time of day with `scale` decimals. */
export const clockSize = (scale: number): number => (scale <= 2 ? 3 : scale <= 4 ? 4 : 5);

function sizeOf({ layout, size }: SqlType, scale: number): number {
  const clock = clockSize(scale);
  const sizes: Partial<Record<Layout, number>> = {
    decimal: 17,
    date: 3,
    time: clock,
    datetime2: clock + 3,
    datetimeoffset: clock + 5,
    variant: 8016,
  };
  return size ?? sizes[layout] ?? Infinity;
}

export function typeInfo(name: TypeName, given: Partial<TypeInfo> = {}): TypeInfo {
  const type: SqlType = SQL_TYPES[name];
  const { scale = 0, precision = 0, size = sizeOf(type, scale), collation = NO_COLLATION } = given;
  const framing =
    given.framing ?? (type.framing === Framing.Short && size === Infinity ? Framing.Chunked : type.framing);
  const isPossible = type.layout === 'decimal' ? precision >= 1 && precision <= 38 && scale <= precision : scale <= 7;
  if (!isPossible) throw new MalformedReply(`${name} with precision ${precision} and scale ${scale}`);
  return { ...type, name, framing, size, precision, scale, collation };
}

/** Returns the name for a type code. `size` distinguishes the types that share a code. */
export function typeNamed(code: number, size?: number): TypeName {
  const found = NAMES.find((name) => {
    const type: SqlType = SQL_TYPES[name];
    return type.fixedCode === code || (type.code === code && (size === undefined || size === type.size));
  });
  if (!found) throw new MalformedReply(`a type with the code ${code}`);
  return found;
}

/** The type's name and arguments, as DDL spells them. */
export function declaration(type: TypeInfo): string {
  const { name, layout, size } = type;
  if (layout === 'decimal') return `${name}(${type.precision},${type.scale})`;
  if (hasScale(type)) return `${name}(${type.scale})`;
  if (SQL_TYPES[name].framing !== Framing.Short) return name;
  return `${name}(${size === Infinity ? 'max' : layout === 'utf16' ? size / 2 : size})`;
}

/** Reverses `declaration`. Returns undefined for a type that is sent as some other type. */
export function parseDeclaration(declared: string, collation?: string): TypeInfo | undefined {
  const [, typed, first, second] = /^(\w+)(?:\((\d+|max)(?:, ?(\d+))?\))?$/.exec(declared) ?? [];
  const name = NAMES.find((candidate) => candidate === typed);
  if (!name || name === 'udt') return undefined;
  const type: SqlType = SQL_TYPES[name];
  if (type.layout === 'decimal') return typeInfo(name, { precision: Number(first), scale: Number(second ?? 0) });
  if (hasScale(type)) return typeInfo(name, { scale: Number(first ?? 7) });
  if (type.framing !== Framing.Short) return typeInfo(name, { collation });
  const size = first === 'max' ? Infinity : Number(first ?? 1) * (type.layout === 'utf16' ? 2 : 1);
  return typeInfo(name, { size, collation });
}

function readTypeInfo(cursor: Cursor): TypeInfo {
  const code = cursor.number(1);
  const name = typeNamed(code);
  const type: SqlType = SQL_TYPES[name];
  if (code === type.fixedCode) return typeInfo(name, { framing: Framing.Fixed });
  if (type.size) return typeInfo(typeNamed(code, cursor.number(1)));
  if (hasScale(type)) return typeInfo(name, { scale: cursor.number(1) });
  if (type.layout === 'decimal') {
    const [, precision, scale] = cursor.take(3);
    return typeInfo(name, { precision, scale });
  }
  if (type.framing === Framing.Chunked) {
    // Skips the names of a CLR type, or those of an XML schema if there is one.
    const names =
      name === 'udt' ? (cursor.take(2), [1, 1, 1, 2] as const) : cursor.number(1) ? ([1, 1, 2] as const) : [];
    for (const countSize of names) cursor.text(countSize);
  }
  if (type.framing === Framing.Byte || type.framing === Framing.Chunked) return typeInfo(name);
  const length = cursor.number(type.framing === Framing.Short ? 2 : 4);
  const collation = isText(type) ? cursor.take(5).toString('hex') : undefined;
  return typeInfo(name, { collation, size: type.framing === Framing.Short && length !== MAX ? length : undefined });
}

/** Reads a COLMETADATA token, starting after its code. */
export function readColumns(cursor: Cursor): WireColumn[] {
  const count = cursor.number(2);
  if (count === 0 || count === MAX) throw new MalformedReply('a result without columns');
  return Array.from({ length: count }, () => {
    // The user type is not needed.
    cursor.take(4);
    const flags = cursor.number(2);
    const type = readTypeInfo(cursor);
    for (let parts = type.framing === Framing.Pointer ? cursor.number(1) : 0; parts > 0; parts--) cursor.text(2);
    return { type, name: cursor.text(1), nullable: (flags & NULLABLE) !== 0, identity: (flags & IDENTITY) !== 0 };
  });
}

export function putNumber(sink: ByteSink, value: number, size: 1 | 2 | 4): void {
  sink.reserve(size);
  sink.length = sink.bytes.writeUIntLE(value, sink.length, size);
}

/** Writes the COLMETADATA token of a bulk load, which never uses text pointers, xml or CLR types. */
export function writeColumns(sink: ByteSink, columns: WireColumn[]): void {
  sink.byte(COLMETADATA);
  putNumber(sink, columns.length, 2);
  for (const { name, type, nullable = true, identity } of columns) {
    putNumber(sink, 0, 4);
    putNumber(sink, (nullable ? NULLABLE : 0) | WRITABLE | (identity ? IDENTITY : 0), 2);
    sink.byte(type.code);
    if (hasScale(type)) sink.byte(type.scale);
    else if (type.framing === Framing.Byte && type.layout !== 'date') sink.byte(type.size);
    if (type.layout === 'decimal') sink.append(Uint8Array.of(type.precision, type.scale));
    if (type.framing === Framing.Short || type.framing === Framing.Chunked)
      putNumber(sink, Math.min(type.size, MAX), 2);
    if (type.framing === Framing.Long) putNumber(sink, type.size, 4);
    if (isText(type)) sink.append(Buffer.from(type.collation, 'hex'));
    sink.byte(name.length);
    sink.append(Buffer.from(name, 'utf16le'));
  }
}
