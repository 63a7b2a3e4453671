import type { Endpoint } from '../../../connection/index.js';
import type { ColumnType } from '../../../types/index.js';
import type { Product } from '../../generic-sql/product.js';
import { CAST_LENGTH } from '../../generic-sql/reader.js';
import { qualified, quote, standardDialect } from '../../generic-sql/sql.js';
import { designer, STANDARD_TYPES } from '../../generic-sql/types.js';
import type { Typing } from '../../generic-sql/typing.js';
import type { KEYWORDS } from '../address.js';
import { odbcDictionary } from '../dictionary.js';

export interface Connection {
  /** Settings that rowferry's guarantees depend on. They override the user's. */
  needed?: Record<string, string>;
  /** Settings for TLS. The user's settings override them. */
  secured: Partial<Record<string, string>>;
  env?: Record<string, string>;
}

/** A product, and how its ODBC driver is told where to connect. */
export interface Profile extends Product {
  keywords: Record<keyof typeof KEYWORDS, string>;
  /** All the keywords that the driver reads, if they are known. */
  knownKeywords?: string[];
  /** `own` holds the settings from the connection string and the DSN, keyed by lower-case keyword. */
  connection?(endpoint: Endpoint, caFile: string, own: Map<string, string>): Connection;
}

/**
 * The odbc package returns doubles unchanged, and strings up to the first NUL. It reads a REAL through text with too
 * few digits, so floats are cast to double.
 */
export function printStandard(expression: string, type: ColumnType): string {
  if (type.kind === 'text' || type.kind === 'binary') return expression;
  if (type.kind === 'float') return `CAST(${expression} AS DOUBLE PRECISION)`;
  // SQL Server reports these sizes for its money types, whose own text has only two of their four decimals.
  const isMoney = type.kind === 'decimal' && type.scale === 4 && [10, 19].includes(type.precision);
  return `CAST(${isMoney ? `CAST(${expression} AS DECIMAL(19,4))` : expression} AS VARCHAR(${CAST_LENGTH}))`;
}

/** Drivers convert text to other types by ODBC's rules, which have no zone offsets, so the server casts zoned times. */
export const bindStandard: Typing['bind'] = ({ type, native }) =>
  type.kind === 'timestamp' && type.zone === 'utc' ? `CAST(CAST(? AS VARCHAR(40)) AS ${native})` : '?';

const typing: Typing = {
  types: { ...STANDARD_TYPES, UUID: () => ({ kind: 'uuid' }) },
  design: designer({
    text: (length, padded) => (length > 4000 ? 'CLOB' : `${padded && length < 255 ? 'CHAR' : 'VARCHAR'}(${length})`),
    binary: (length) => (length > 4000 ? 'BLOB' : `VARBINARY(${length})`),
    keyLength: 255,
    decimalDigits: 38,
    anyDecimal: 'DECIMAL(38,10)',
    boolean: 'BOOLEAN',
    double: 'DOUBLE PRECISION',
    time: (digits) => `TIME(${Math.min(digits, 6)})`,
    timestamp: (digits, isInstant) => `TIMESTAMP(${Math.min(digits, 6)})${isInstant ? ' WITH TIME ZONE' : ''}`,
  }),
  print: printStandard,
  // The driver turns these escapes into its server's own functions.
  measure: (expression, { kind }) => `{fn ${kind === 'text' ? 'LENGTH' : 'OCTET_LENGTH'}(${expression})}`,
  bind: bindStandard,
  substitutes: { from: '' },
  doubtsEncoding: true,
};

/** The defaults that every profile starts from. */
export const BASICS = {
  keywords: { host: 'Server', port: 'Port', user: 'UID', password: 'PWD', database: 'Database' },
  dictionary: (session) => odbcDictionary(session),
  problems: {
    42501: 'denied',
    '42S01': 'exists',
    '42S02': 'missing',
    HYT00: 'busy',
    HYC00: 'unsupported',
    IM001: 'unsupported',
  },
  createTable: 'CREATE TABLE',
  shapedLike: (select) => `AS (${select}) WITH NO DATA`,
  rename: (from, to) => `ALTER TABLE ${qualified(from)} RENAME TO ${quote(to.name)}`,
} satisfies Partial<Profile>;

/** The profile for a driver that has none of its own. */
export const standard: Profile = { ...BASICS, ...typing, name: 'odbc', dialect: standardDialect(typing) };
