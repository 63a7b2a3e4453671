import type { Metadata } from 'oracledb';
import { Failure, quoted } from '../../errors.js';
import type { Column, ColumnType, DecimalType, TextType, TimestampType } from '../../types/index.js';
import { FIRST_DAY, LAST_DAY } from './timestamps.js';

export type Codec =
  | 'number'
  | 'float'
  | 'boolean'
  | 'date'
  | 'timestamp'
  | 'local'
  | 'zoned'
  | 'months'
  | 'seconds'
  | 'text'
  | 'ntext'
  | 'rowid'
  | 'raw'
  | 'long'
  | 'longraw'
  | 'clob'
  | 'nclob'
  | 'blob'
  | 'json'
  | 'xml'
  | 'unsupported';

export interface Server {
  major: number;
  charset: string;
  /** The longest VARCHAR2 in bytes: 4,000, or 32,767 with extended strings. */
  longestString: number;
  isTarget: boolean;
}

/** A row of ALL_TAB_COLS. */
export interface CatalogType {
  name: string;
  owner: string | null;
  bytes: string | null;
  chars: string | null;
  semantics: string | null;
  precision: string | null;
  scale: string | null;
}

/** A column of a result. */
export type Field = Omit<Metadata<unknown>, 'dbTypeClass'>;

type Mapping = { codec: Codec; type: ColumnType } & Pick<Column, 'readBack' | 'definition'>;

const LONGEST_CHAR = 2000;
/** Oracle reports this scale for a number that has no fixed scale. */
const NO_SCALE = -127;
/** A NUMBER ranges from 1e-130, which may have 39 more digits, to just below 1e126. */
const ANY_NUMBER: DecimalType = { kind: 'decimal', precision: 126 + 169, scale: 169, unconstrained: true };
const TEXT: TextType = { kind: 'text', holdsNul: true, unverified: true };

const CONVERSIONS: Record<string, string> = {
  BFILE: 'TO_BLOB(column)',
  VECTOR: 'FROM_VECTOR(column RETURNING CLOB)',
  'MDSYS.SDO_GEOMETRY': 'SDO_UTIL.TO_WKBGEOMETRY(column)',
};

export const codecOf = (column: Column): Codec => column.codec as Codec;

export function isUnicode(charset: string | undefined): boolean {
  return /^(AL32UTF8|UTF8|UTFE|ZHS32GB18030)$/.test(charset ?? '');
}

/** Large values of these types are read and written through a locator. */
export function isLob(column: Column): boolean {
  return ['clob', 'nclob', 'blob', 'json', 'xml'].includes(column.codec);
}

export function isLong(column: Column): boolean {
  return column.codec === 'long' || column.codec === 'longraw';
}

/** Returns the numbers between a type's parentheses. */
export function sizesOf(native: string): number[] {
  return [...native.matchAll(/[(,](-?\d+)/g)].map(([, size]) => Number(size));
}

export function refuseUnsupported({ name, native, codec }: Column, side: 'source' | 'target'): void {
  if (codec !== 'unsupported') return;
  const advice =
    side === 'source'
      ? `or convert it in --query${CONVERSIONS[native] ? ` with ${CONVERSIONS[native]}` : ''}`
      : 'with --mapmethod Name, or load it into a column of another type';
  throw new Failure(
    'UNSUPPORTED_TYPE',
    `The ${side} column ${quoted(name)} has the type ${native}, which is not supported. Leave it out with --excludecolumns, ${advice}.`,
    { side, column: name },
  );
}

function number([precision, scale = 0]: number[], { isTarget }: Server): ColumnType {
  if (precision === undefined) return ANY_NUMBER;
  // An integer type's limits are doubles, which past 15 digits are too imprecise for checking a target's values.
  if (scale !== 0 || precision > (isTarget ? 15 : 18)) return { kind: 'decimal', precision, scale };
  return { kind: 'integer', min: 1 - 10 ** precision, max: 10 ** precision - 1 };
}

function timestamp(fractionDigits: number, zone: 'none' | 'utc'): TimestampType {
  // Batches count Oracle's Julian leap days among the impossible dates. `valueChecks` refuses the other such dates.
  const holdsImpossible = zone === 'none' ? 'all' : undefined;
  return { kind: 'timestamp', fractionDigits, zone, minDay: FIRST_DAY, maxDay: LAST_DAY, holdsImpossible };
}

function inDatabaseCharset(codec: Codec, type: ColumnType, { charset }: Server): Mapping {
  // Oracle replaces a character that its character set lacks with a similar one or a question mark, so such text is
  // read back.
  return { codec, type, definition: charset, readBack: isUnicode(charset) ? undefined : 'non-ascii' };
}

function characters(native: string, padded: boolean, server: Server): Mapping {
  const [size] = sizesOf(native);
  const bytes = native.endsWith('CHAR)') ? (padded ? LONGEST_CHAR : server.longestString) : size;
  // rowferry counts bytes in UTF-8. With another multibyte character set, the server's own check stops the load.
  const maxBytes = server.charset === 'AL32UTF8' ? bytes : undefined;
  return inDatabaseCharset('text', { ...TEXT, padded, maxChars: size, maxBytes }, server);
}

function mappingOf(native: string, server: Server): Mapping {
  const sizes = sizesOf(native);
  const name = native.replace(/\(.*?\)/g, '');
  switch (name) {
    case 'NUMBER':
      return { codec: 'number', type: number(sizes, server) };
    case 'FLOAT':
      return { codec: 'number', type: ANY_NUMBER };
    case 'BINARY_FLOAT':
    case 'BINARY_DOUBLE':
      return {
        codec: 'float',
        type: { kind: 'float', bits: name === 'BINARY_FLOAT' ? 32 : 64, specials: true, unsignedZero: true },
      };
    case 'BOOLEAN':
      return { codec: 'boolean', type: { kind: 'boolean' } };
    case 'DATE':
      return { codec: 'date', type: timestamp(0, 'none') };
    case 'TIMESTAMP':
      return { codec: 'timestamp', type: timestamp(sizes[0], 'none') };
    case 'TIMESTAMP WITH LOCAL TIME ZONE':
      return { codec: 'local', type: timestamp(sizes[0], 'utc') };
    case 'TIMESTAMP WITH TIME ZONE':
      return { codec: 'zoned', type: { ...timestamp(sizes[0], 'utc'), keeps: 'region' } };
    case 'INTERVAL YEAR TO MONTH':
      return { codec: 'months', type: { kind: 'interval' } };
    case 'INTERVAL DAY TO SECOND':
      return { codec: 'seconds', type: { kind: 'interval', fractionDigits: sizes[1] } };
    case 'VARCHAR2':
    case 'CHAR':
      return characters(native, name === 'CHAR', server);
    case 'NVARCHAR2':
    case 'NCHAR':
      return { codec: 'ntext', type: { ...TEXT, padded: name === 'NCHAR', maxChars: sizes[0] } };
    case 'ROWID':
    case 'UROWID':
      return { codec: 'rowid', type: { kind: 'text', maxChars: name === 'ROWID' ? 18 : undefined } };
    case 'LONG':
      return inDatabaseCharset('long', TEXT, server);
    case 'CLOB':
      return inDatabaseCharset('clob', TEXT, server);
    case 'NCLOB':
      return { codec: 'nclob', type: TEXT };
    case 'RAW':
      return { codec: 'raw', type: { kind: 'binary', maxBytes: sizes[0] } };
    case 'LONG RAW':
      return { codec: 'longraw', type: { kind: 'binary' } };
    case 'BLOB':
      return { codec: 'blob', type: { kind: 'binary' } };
    case 'JSON':
      return {
        codec: 'json',
        type: { kind: 'json', parsed: true, holdsNul: true, unverified: true },
        definition: server.charset,
      };
    case 'XMLTYPE':
      return { codec: 'xml', type: { kind: 'text', unverified: true }, definition: server.charset, readBack: 'all' };
    default:
      return { codec: 'unsupported', type: TEXT };
  }
}

/** `native` is the type as DDL spells it, with every size written out. */
export function oracleColumn(name: string, native: string, server: Server): Column {
  return { name, engine: 'oracle', native, nullable: true, ...mappingOf(native, server) };
}

export function nativeInCatalog({ name, owner, bytes, chars, semantics, precision, scale }: CatalogType): string {
  if (owner !== null) return name === 'XMLTYPE' ? name : `${owner}.${name}`;
  switch (name) {
    case 'NUMBER':
      return scale === null ? name : `NUMBER(${precision ?? 38},${scale})`;
    case 'FLOAT':
      return `FLOAT(${precision})`;
    case 'VARCHAR2':
    case 'CHAR':
      return `${name}(${Math.max(Number(chars), 1)} ${semantics === 'C' ? 'CHAR' : 'BYTE'})`;
    case 'NVARCHAR2':
    case 'NCHAR':
      return `${name}(${chars})`;
    case 'RAW':
      return `RAW(${bytes})`;
    default:
      return name;
  }
}

/** A result's description omits the sizes of intervals, and does not say whether text is measured in bytes. */
export function nativeInResult({ dbType, dbTypeName, precision, scale, byteSize }: Field): string {
  const name = dbType?.columnTypeName ?? 'UNKNOWN';
  const size = Math.max(byteSize ?? 0, 1);
  switch (name) {
    case 'NUMBER':
      return !precision ? name : scale === NO_SCALE ? `FLOAT(${precision})` : `NUMBER(${precision},${scale})`;
    case 'VARCHAR2':
    case 'CHAR':
      return `${name}(${size} CHAR)`;
    case 'NVARCHAR2':
    case 'NCHAR':
    case 'RAW':
      return `${name}(${size})`;
    case 'INTERVAL YEAR TO MONTH':
      return 'INTERVAL YEAR(9) TO MONTH';
    case 'INTERVAL DAY TO SECOND':
      return 'INTERVAL DAY(9) TO SECOND(9)';
    case 'ROWID':
      return dbType?.name === 'DB_TYPE_UROWID' ? 'UROWID' : name;
    case 'OBJECT':
      return dbTypeName ?? name;
    default:
      return name.replace(/^TIMESTAMP/, `TIMESTAMP(${precision ?? 9})`);
  }
}
