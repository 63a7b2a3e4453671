import { standardSizes } from '../../codec/index.js';
import type { Column, ColumnType } from '../../types/index.js';
import { parseDeclaration } from './tds/type-info.js';
import type { TypeFacts } from './types.js';

/** The maximum size of a clustered index's key. */
const KEY_BYTES = 900;
/**
 * The usual collations ignore letter case, so keys that differ only in case would collide. Key columns use this one.
 */
const EXACT_COLLATION = 'Latin1_General_BIN2';
const MOST_DIGITS = 38;

const upTo = (limit: number, length = Infinity): string => (length <= limit ? String(Math.max(length, 1)) : 'max');

/** Returns a SQL Server type that holds the values of a neutral type. */
function typeFor(type: ColumnType): string {
  switch (type.kind) {
    case 'boolean':
      return 'bit';
    case 'integer':
      return type.max < 2 ** 15 ? 'smallint' : type.max < 2 ** 31 ? 'int' : 'bigint';
    case 'decimal': {
      if (type.unconstrained) return 'decimal(38,10)';
      const { precision, scale } = standardSizes(type);
      return precision <= MOST_DIGITS ? `decimal(${precision},${scale})` : 'varchar(max)';
    }
    case 'float':
      return type.bits === 32 ? 'real' : 'float';
    case 'text': {
      // The length of an nvarchar counts UTF-16 units, and a character may take two.
      const characters = type.maxChars ?? type.maxBytes;
      return `nvarchar(${upTo(4000, characters && characters * (type.basicPlaneOnly ? 1 : 2))})`;
    }
    case 'binary':
      return `varbinary(${upTo(8000, type.maxBytes)})`;
    case 'bits':
      return `varchar(${upTo(8000, type.maxBits)})`;
    case 'timestamp':
      return `${type.zone === 'utc' ? 'datetimeoffset' : 'datetime2'}(${Math.min(type.fractionDigits, 7)})`;
    case 'time':
      return `time(${Math.min(type.fractionDigits, 7)})`;
    case 'interval':
      return 'varchar(80)';
    case 'uuid':
      return 'uniqueidentifier';
    case 'json':
    case 'array':
      return 'nvarchar(max)';
    default:
      return type.kind;
  }
}

/** A rowversion column cannot be given values, so its copy is `binary(8)`. Any other column keeps its type. */
export function storableType({ native }: Column): string {
  return native === 'rowversion' ? 'binary(8)' : native;
}

/** A key cannot include a `(max)` type, so such columns share the bytes that the key's other columns leave. */
function shrinkKey(parts: TypeFacts[]): void {
  const unbounded = parts.filter(({ type }) => type.endsWith('(max)'));
  const taken = parts.reduce(
    (sum, part) => sum + (unbounded.includes(part) ? 0 : (parseDeclaration(part.type)?.size ?? 0)),
    0,
  );
  const share = Math.max(KEY_BYTES - taken, KEY_BYTES / 4) / unbounded.length;
  for (const part of unbounded)
    part.type = part.type.replace('max', String(Math.floor(part.type.startsWith('n') ? share / 2 : share)));
}

export function designTypes(columns: Column[], primaryKey: string[], defaultCollation: string): TypeFacts[] {
  const designs = columns.map((column): TypeFacts => {
    if (column.engine === 'mssql') {
      const [type, collationName] = storableType(column).split(' COLLATE ');
      return { type, collationName: collationName ?? (/char|text/.test(type) ? defaultCollation : undefined) };
    }
    const type = typeFor(column.type);
    const collationName = primaryKey.includes(column.name) ? EXACT_COLLATION : defaultCollation;
    return type.includes('char') ? { type, collationName } : { type };
  });
  shrinkKey(designs.filter((_, i) => primaryKey.includes(columns[i].name)));
  return designs;
}
