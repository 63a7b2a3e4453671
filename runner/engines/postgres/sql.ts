import { baseDialect } from '../../sql/base-dialect.js';
import { namesQuotedBy, quote } from '../../sql/quoting.js';
import type { TableName } from '../api/catalog.js';
import type { Dialect } from '../api/dialect.js';

export { quote };
export const { qualified, columnList } = namesQuotedBy(quote);

/** Means the same whatever `standard_conforming_strings` is. */
export function literal(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes('\\') ? `E${quoted.replaceAll('\\', '\\\\')}` : quoted;
}

export function oidOf(table: TableName): string {
  return `${literal(qualified(table))}::regclass`;
}

/** The type's own output. A cast to text differs for some types, and IS NULL is also true of a row of NULLs. */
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
  // Unlike IS NULL, this is false of a row of NULLs, which comparisons already place in a range.
  isNull: (expression) => `${expression} IS NOT DISTINCT FROM NULL`,
  bucket: (expression, type, count) => `abs(mod(${expression}${type.kind === 'integer' ? '' : '::numeric'}, ${count}))`,
  keyText: outputText,
  // A quoted literal takes the type and the collation of the key that it is compared with. An integer's would refuse 1.0.
  keyLiteral: (text, type) => (type.kind === 'integer' && /^-?\d+\.\d+$/.test(text) ? text : literal(text)),
  day: { of: (expression) => `to_char(${expression}, 'YYYY-MM-DD')`, literal },
  stateTypes: { instant: 'timestamptz', text: 'text', bigint: 'bigint' },
};
