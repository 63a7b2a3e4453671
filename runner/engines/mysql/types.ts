import { NANOS_PER_SECOND, toDays } from '../../batch/index.js';
import { type Calendar, type Column, type ColumnType, integerOfBits, type TextType } from '../../types/index.js';
import type { ColumnDefinition } from './driver-hook.js';

/** What a column's definition says. `type` is spelled as in `information_schema`, such as `int(10) unsigned`. */
export interface TypeFacts {
  type: string;
  charset?: string;
  collation?: string;
  comment?: string;
  isMariaDb: boolean;
}

/** The protocol's type codes. */
export const FIELD = {
  tiny: 1,
  short: 2,
  long: 3,
  float: 4,
  double: 5,
  null: 6,
  timestamp: 7,
  longlong: 8,
  int24: 9,
  date: 10,
  time: 11,
  datetime: 12,
  year: 13,
  bit: 16,
  vector: 242,
  json: 245,
  decimal: 246,
  geometry: 255,
} as const;

export const UNSIGNED_FLAG = 32;
export const UTC_COMMENT = 'UTC';

const BINARY_CHARSET = 63;
const INTEGER_BITS: Record<string, number> = { tinyint: 8, smallint: 16, mediumint: 24, int: 32, bigint: 64 };
const LOB_BYTES: Record<string, number> = { tiny: 2 ** 8 - 1, '': 2 ** 16 - 1, medium: 2 ** 24 - 1, long: 2 ** 32 - 1 };
const SPATIAL = /^(geometry|point|linestring|polygon|multi(point|linestring|polygon)|geom(etry)?collection)$/;
const UNICODE = /^(utf8|utf16|utf32|ucs2)/;
const BASIC_PLANE = /^(utf8|utf8mb3|ucs2)$/;
const LABEL_ESCAPES: Record<string, string> = { '0': '\0', n: '\n', r: '\r' };

const CALENDAR: Calendar = { minDay: toDays(0, 1, 1), maxDay: toDays(9999, 12, 31), holdsImpossible: 'all' };

function labelsIn(type: string): string[] {
  return [...type.matchAll(/'((?:[^'\\]|''|\\[^])*)'/g)].map(([, label]) =>
    label.replace(/''|\\([^])/g, (_, escaped?: string) => (escaped ? (LABEL_ESCAPES[escaped] ?? escaped) : "'")),
  );
}

function textType(name: string, size: number | undefined, { type, charset = '' }: TypeFacts): TextType {
  const text: TextType = { kind: 'text', holdsNul: true, basicPlaneOnly: BASIC_PLANE.test(charset) };
  if (name === 'enum' || name === 'set') return { ...text, labels: labelsIn(type), set: name === 'set' };
  if (!name.endsWith('text')) return { ...text, maxChars: size, padded: name === 'char' };
  // In other character sets, the length check is left to the server, which counts the bytes and warns.
  return charset.startsWith('utf8') ? { ...text, maxBytes: LOB_BYTES[name.slice(0, -4)] } : text;
}

function scalarType(
  name: string,
  size: number | undefined,
  scale: number | undefined,
  facts: TypeFacts,
): ColumnType | undefined {
  const unsigned = / unsigned/.test(facts.type);
  const fractionDigits = size ?? 0;
  switch (name) {
    case 'year':
      return { kind: 'integer', min: 1901, max: 2155, orZero: true };
    case 'decimal':
      return { kind: 'decimal', precision: size!, scale: scale ?? 0, unsigned };
    case 'float':
    case 'double':
      return { kind: 'float', bits: name === 'float' ? 32 : 64, unsigned, scale, unsignedZero: facts.isMariaDb };
    case 'bit':
      return size === 1 ? { kind: 'boolean' } : { kind: 'bits', maxBits: size, fixed: true };
    case 'date':
      return { kind: 'date', ...CALENDAR };
    case 'datetime':
      return { kind: 'timestamp', ...CALENDAR, fractionDigits, zone: facts.comment === UTC_COMMENT ? 'utc' : 'either' };
    case 'timestamp':
      return {
        kind: 'timestamp',
        ...CALENDAR,
        holdsImpossible: 'zero',
        fractionDigits,
        zone: 'utc',
        minSecond: 1,
        maxSecond: 2 ** 31 - 1,
      };
    case 'time': {
      const maxNanos = (839 * 3600 - 1) * NANOS_PER_SECOND + (facts.isMariaDb ? NANOS_PER_SECOND - 1 : 0);
      return { kind: 'time', fractionDigits, minNanos: -maxNanos, maxNanos };
    }
    case 'binary':
    case 'varbinary':
      return { kind: 'binary', maxBytes: size, fixed: name === 'binary' };
    case 'uuid':
      return { kind: 'uuid' };
    case 'vector':
      return { kind: 'array', ofFloat32: true };
  }
  if (name === 'bigint' && unsigned)
    return { kind: 'decimal', precision: 20, scale: 0, unsigned, units: ['0', String(2n ** 64n - 1n)] };
  if (name in INTEGER_BITS) return integerOfBits(INTEGER_BITS[name], unsigned);
  if (name.endsWith('blob')) return { kind: 'binary', maxBytes: LOB_BYTES[name.slice(0, -4)] };
  return SPATIAL.test(name) ? { kind: 'geometry', flatOnly: true } : undefined;
}

/**
 * The `codec` is `raw` if the server takes the bytes as they are, and `text` if it must be told that they are UTF-8. It
 * is `lossy CHARSET` if the server's conversion may also change them, and `year` for a YEAR column.
 */
export function mysqlColumn(name: string, facts: TypeFacts): Column {
  const { type, charset, collation, comment, isMariaDb } = facts;
  const [, base, size, scale] = /^(\w+)(?:\((\d+)(?:,(\d+))?\))?/.exec(type.toLowerCase())!;
  const native = [
    // MariaDB knows only the long name.
    base === 'geomcollection' ? 'geometrycollection' : type,
    charset && base !== 'json' && `CHARACTER SET ${charset} COLLATE ${collation}`,
    base === 'datetime' && comment === UTC_COMMENT && `COMMENT '${UTC_COMMENT}'`,
  ];
  const column = { name, nullable: true, engine: 'mysql', native: native.filter(Boolean).join(' ') };
  const sized = size === undefined ? undefined : Number(size);

  const scalar = scalarType(base, sized, scale === undefined ? undefined : Number(scale), facts);
  if (scalar) return { ...column, type: scalar, codec: base === 'year' ? 'year' : base === 'uuid' ? 'text' : 'raw' };
  if (base === 'json') {
    // MariaDB stores JSON as text. MySQL stores a tree in which every number but a 64-bit integer is a double, and it
    // misreads some doubles that it has printed itself.
    const readBack = isMariaDb ? undefined : 'numbers';
    return {
      ...column,
      type: { kind: 'json', parsed: !isMariaDb, holdsNul: true, maxDepth: isMariaDb ? 31 : 100 },
      codec: 'text',
      readBack,
    };
  }
  if (!charset) return { ...column, type: { kind: 'text' }, codec: 'text', readBack: 'all' };
  const text = textType(base, sized, facts);
  const holdsBlank = base === 'enum' && !text.labels!.includes('');
  if (UNICODE.test(charset))
    return { ...column, holdsBlank, type: text, codec: charset.startsWith('utf8') ? 'raw' : 'text' };
  // Every byte of latin1 is a character, so reading it loses nothing.
  const isTotal = charset === 'latin1';
  return {
    ...column,
    holdsBlank,
    type: { ...text, unverified: !isTotal },
    codec: isTotal ? 'text' : `lossy ${charset}`,
    readBack: 'non-ascii',
  };
}

/** The type of a query's column, spelled as a table's would be. Text arrives in utf8mb4, four bytes a character. */
export function typeOfField(field: ColumnDefinition): string {
  const { columnType, columnLength: length, decimals } = field;
  const unsigned = field.flags & UNSIGNED_FLAG ? ' unsigned' : '';
  const fraction = `(${Math.min(decimals, 6)})`;
  if (field.extendedFormat === 'json') return 'json';
  if (field.extendedTypeName) return field.extendedTypeName;
  const plain: Record<number, string> = {
    [FIELD.tiny]: `tinyint${unsigned}`,
    [FIELD.short]: `smallint${unsigned}`,
    [FIELD.int24]: `mediumint${unsigned}`,
    [FIELD.long]: `int${unsigned}`,
    [FIELD.longlong]: `bigint${unsigned}`,
    [FIELD.float]: 'float',
    [FIELD.double]: 'double',
    [FIELD.null]: 'longtext',
    [FIELD.year]: 'year',
    [FIELD.date]: 'date',
    [FIELD.time]: `time${fraction}`,
    [FIELD.datetime]: `datetime${fraction}`,
    [FIELD.timestamp]: `timestamp${fraction}`,
    [FIELD.bit]: `bit(${length})`,
    [FIELD.json]: 'json',
    [FIELD.vector]: `vector(${length / 4})`,
    [FIELD.geometry]: 'geometry',
  };
  if (columnType in plain) return plain[columnType];
  if (columnType === FIELD.decimal) {
    // The length counts the sign and the point.
    const precision = length - (decimals > 0 ? 1 : 0) - (unsigned ? 0 : 1);
    return `decimal(${Math.min(Math.max(precision, decimals, 1), 65)},${decimals})`;
  }
  const isLong = length === 0 || length >= 65_535;
  if (field.characterSet === BINARY_CHARSET) return isLong ? 'longblob' : `varbinary(${length})`;
  return isLong ? 'longtext' : `varchar(${Math.ceil(length / 4)})`;
}
