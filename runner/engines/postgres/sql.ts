import { baseDialect, namesQuotedBy, quote } from '../../sql/index.js';
import type { Dialect, TableName } from '../api/index.js';

export { quote };
export const { qualified, columnList } = namesQuotedBy(quote);

/** The literal has the same value whether `standard_conforming_strings` is on or off. */
export function literal(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes('\\') ? `E${quoted.replaceAll('\\', '\\\\')}` : quoted;
}

export function oidOf(table: TableName): string {
  return `${literal(qualified(table))}::regclass`;
}

/**
 * Prints a value with its type's output function, from which a cast to text differs for some types. The test uses
 * num_nulls, because IS NULL is also true of a row whose fields are all NULL.
 */
export function outputText(expression: string): string {
  return `CASE WHEN num_nulls(${expression}) = 0 THEN format('%s', ${expression}) END`;
}

export const dialect: Dialect = {
  ...baseDialect({ quote, table: qualified }),
  literal,
  lexeme:
    /(--[^\r\n]*|\/\*(?:\/\*[^]*?\*\/|[^])*?\*\/)|\b[eE]'(?:[^'\\]|\\[^]|'')*'|'[^']*'|"[^"]*"|(?<![\w$])\$([A-Za-z_]\w*|)\$[^]*?\$\2\$/g,
  volatile: /\b(random|random_normal|gen_random_uuid|uuid_generate_v\d|uuidv\d|clock_timestamp|nextval)\s*\(/i,
  selectValue({ name, codec }) {
    if (codec === 'largeobject') return `lo_get(${quote(name)})`;
    return codec === 'printed' || codec.startsWith('array') ? outputText(quote(name)) : quote(name);
  },
  limit: (select, rows) => `${select} LIMIT ${rows}`,
  // Unlike IS NULL, this is false for a row whose fields are all NULL. Comparisons already put such a row in a range.
  isNull: (expression) => `${expression} IS NOT DISTINCT FROM NULL`,
  bucket: (expression, type, count) => `abs(mod(${expression}${type.kind === 'integer' ? '' : '::numeric'}, ${count}))`,
  keyText: outputText,
  // A quoted literal takes the type and collation of the key that it is compared with. An integer type would refuse
  // '1.0', so such a number is left unquoted.
  keyLiteral: (text, type) => (type.kind === 'integer' && /^-?\d+\.\d+$/.test(text) ? text : literal(text)),
  day: { of: (expression) => `to_char(${expression}, 'YYYY-MM-DD')`, literal },
  stateTypes: { instant: 'timestamptz', text: 'text', bigint: 'bigint' },
};

/** Lower OIDs belong to the objects that come with the server. */
export const FIRST_USER_OID = 16_384;
