import { NANOS_PER_DAY, toDays } from '../../batch/index.js';
import { type Column, type ColumnType, type DecimalType, integerOfBits } from '../../types/index.js';
import { DAY_1900, FIRST_DAY, LAST_DAY, NANOS_PER_MINUTE, NANOS_PER_TICK } from './tds/times.js';
import { declaration, isText, parseDeclaration, typeInfo, type TypeInfo } from './tds/type-info.js';

/** What the catalog says of a column's type, with alias types resolved. */
export interface TypeFacts {
  /** The type as DDL spells it, in lower case. */
  type: string;
  collationName?: string;
  /** The collation in its wire form. Only a column that will be written needs it. */
  collation?: string;
  /** True if the column was created with ANSI_PADDING OFF, so that the server drops trailing spaces or zero bytes. */
  trims?: boolean;
  isClr?: boolean;
}

const LONGEST_HIERARCHYID = 892;
/** SQL Server accepts values for these legacy types in the types that replaced them. */
const SENT_AS: Partial<Record<string, string>> = {
  text: 'varchar(max)',
  ntext: 'nvarchar(max)',
  image: 'varbinary(max)',
};

function money(bits: bigint, precision: number): DecimalType {
  return {
    kind: 'decimal',
    precision,
    scale: 4,
    units: [String(-(2n ** (bits - 1n))), String(2n ** (bits - 1n) - 1n)],
  };
}

export function neutralType({ layout, size, precision, scale, padded }: TypeInfo): ColumnType {
  const calendar = { minDay: FIRST_DAY, maxDay: LAST_DAY };
  const limit = size === Infinity ? undefined : size;
  switch (layout) {
    case 'integer':
      return integerOfBits(size * 8, size === 1);
    case 'bit':
      return { kind: 'boolean' };
    case 'float':
      return { kind: 'float', bits: size === 4 ? 32 : 64 };
    case 'money':
      return size === 4 ? money(32n, 10) : money(64n, 19);
    case 'decimal':
      return { kind: 'decimal', precision, scale };
    case 'guid':
      return { kind: 'uuid' };
    case 'date':
      return { kind: 'date', ...calendar };
    case 'time':
      return { kind: 'time', fractionDigits: scale, minNanos: 0, maxNanos: NANOS_PER_DAY - 1 };
    case 'datetime2':
      return { kind: 'timestamp', fractionDigits: scale, zone: 'none', ...calendar };
    case 'datetimeoffset':
      return { kind: 'timestamp', fractionDigits: scale, zone: 'utc', keeps: 'offset', ...calendar };
    case 'datetime':
      return size === 4
        ? {
            kind: 'timestamp',
            fractionDigits: 0,
            tickNanos: NANOS_PER_MINUTE,
            zone: 'none',
            minDay: DAY_1900,
            maxDay: DAY_1900 + 0xffff,
          }
        : {
            kind: 'timestamp',
            fractionDigits: 3,
            tickNanos: NANOS_PER_TICK,
            zone: 'none',
            minDay: toDays(1753, 1, 1),
            maxDay: LAST_DAY,
          };
    case 'chars':
    case 'utf16':
      return {
        kind: 'text',
        maxChars: layout === 'utf16' ? limit && limit / 2 : limit,
        padded,
        holdsNul: true,
        unverified: true,
      };
    case 'bytes':
      return { kind: 'binary', maxBytes: limit, fixed: padded };
    case 'variant':
      return { kind: 'json', holdsNul: true, unverified: true };
  }
}

/** The column's `codec` holds the type that a bulk load sends, its collation, and whether the server trims values. */
export function mssqlColumn(name: string, facts: TypeFacts): Column {
  const { type: declared, collationName, collation, trims } = facts;
  const as = (wire: TypeInfo, more: Partial<Column> = {}): Column => ({
    name,
    nullable: true,
    engine: 'mssql',
    native: declared,
    type: neutralType(wire),
    codec: [declaration(wire), wire.collation, trims ? 'trims' : ''].join(' '),
    ...more,
  });
  const asked = { readBack: 'all', serverEncoded: true } as const;
  if (declared === 'timestamp' || declared === 'rowversion')
    return as(typeInfo('binary', { size: 8 }), { native: 'rowversion', generated: true });
  if (declared === 'geometry' || declared === 'geography')
    return as(typeInfo('varbinary'), { type: { kind: 'geometry' }, ...asked });
  if (declared === 'hierarchyid')
    return as(typeInfo('varbinary', { size: LONGEST_HIERARCHYID }), { type: { kind: 'text' }, ...asked });
  if (facts.isClr) return as(typeInfo('varbinary'), { native: 'varbinary(max)' });

  const wire = parseDeclaration(SENT_AS[declared] ?? declared, collation);
  // The server parses xml, json and vector values from text and may print them differently, so they are read back.
  if (!wire || wire.name === 'xml') return as(typeInfo('nvarchar'), { readBack: 'all' });
  if (!isText(wire) || !collationName) return as(wire);
  const type = { ...neutralType(wire), ...(wire.layout === 'chars' && { legacyCollation: collationName }) };
  return as(wire, { type, native: `${declared} COLLATE ${collationName}` });
}

/** The type that a bulk load sends for the column. */
export function wireTypeOf({ codec }: Column): TypeInfo {
  const [declared, collation] = codec.split(' ');
  const type = parseDeclaration(declared, collation)!;
  // Every decimal is sent in 17 bytes, which is the size for a precision of 38.
  return type.layout === 'decimal' ? { ...type, precision: 38 } : type;
}

export const isTrimmed = ({ codec }: Column): boolean => codec.endsWith(' trims');
