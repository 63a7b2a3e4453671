import { Failure, quoted } from '../../errors.js';
import { baseDialect, codeOf, namesQuotedBy, outerCodeOf, quote } from '../../sql/index.js';
import type { Column, ColumnType } from '../../types/index.js';
import type { Dialect } from '../api/index.js';
import { withCsvAsText } from './csv-calls.js';
import { contains, shapeOf } from './shape.js';

export { quote };
export const { qualified, columnList } = namesQuotedBy(quote);

/** A statement reaches DuckDB as a C string, which ends at a NUL, so each NUL is written as `chr(0)`. */
export function literal(text: string): string {
  const pieces = text.split('\0').map((piece) => `'${piece.replaceAll("'", "''")}'`);
  return pieces.length > 1 ? `(${pieces.join(' || chr(0) || ')})` : pieces[0];
}

function selectValue(column: Column): string {
  if (column.definition === undefined || !contains(shapeOf(column), ['VARIANT', 'INVALID'])) return quote(column.name);
  throw new Failure(
    'UNSUPPORTED_TYPE',
    `Column ${quoted(column.name)} (${column.native}) has no exact form outside DuckDB. Cast it in --query, or use --excludecolumns.`,
    { column: column.name },
  );
}

/**
 * Adds `filename` to the select list, but only in a single plain SELECT, where that cannot change the rows. DISTINCT
 * and GROUP BY ALL would take the column into account, and an aggregate without them makes DuckDB refuse it.
 */
function exposeKey(query: string, key: string): string | undefined {
  const outer = outerCodeOf(dialect, query);
  const select = /\bselect\b[^]*?(?=\bfrom\b)/i.exec(outer);
  if (!select || !/^\s*"?filename"?\s*$/i.test(key)) return undefined;
  if (/\b(distinct|group|union|except|intersect|(un)?pivot|describe|summarize)\b/i.test(outer)) return undefined;
  const end = select.index + select[0].length;
  const comma = codeOf(dialect, query).slice(0, end).trimEnd().endsWith(',') ? '' : ',';
  return `${query.slice(0, end)}${comma} filename ${query.slice(end)}`;
}

/**
 * DuckDB casts a quoted literal to the type of the key that it is compared with. A number with more decimals than the
 * key would be rounded, so it is left unquoted.
 */
function keyLiteral(text: string, type: ColumnType): string {
  const scale = type.kind === 'integer' ? 0 : type.kind === 'decimal' ? type.scale : Infinity;
  const decimals = /^-?\d*\.(\d+)$/.exec(text)?.[1].length ?? 0;
  return decimals > scale ? text : literal(text);
}

export const dialect: Dialect = {
  ...baseDialect({ quote, table: qualified }),
  literal,
  lexeme:
    /(--[^\r\n]*|\/\*(?:\/\*[^]*?\*\/|[^])*?\*\/)|\b[eE]'(?:[^'\\]|\\[^]|'')*'|'[^']*'|"[^"]*"|(?<![\w$])\$([A-Za-z_]\w*|)\$[^]*?\$\2\$/g,
  volatile: /\b(random|uuid|uuidv\d|gen_random_uuid|nextval)\s*\(/i,
  picksRows: [/\busing\s+sample\b/i],
  selectValue,
  exposeKey,
  exactQuery: (query) => withCsvAsText(dialect, query),
  limit: (select, rows) => `${select} LIMIT ${rows}`,
  bucket: (expression, _, count) => `abs((${expression}) % ${count})`,
  keyText: (expression) => `CAST(${expression} AS VARCHAR)`,
  keyLiteral,
  day: { of: (expression) => `CAST(CAST(${expression} AS DATE) AS VARCHAR)`, literal },
  // DuckDB cannot compare TIMESTAMP_NS with a zoned time, so the zone is dropped. The session's zone is UTC.
  now: () => 'CAST(CURRENT_TIMESTAMP AS TIMESTAMP)',
  stateTypes: { instant: 'TIMESTAMPTZ', text: 'VARCHAR', bigint: 'BIGINT' },
};
