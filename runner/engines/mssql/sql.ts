import { Failure } from '../../errors.js';
import { baseDialect, namesQuotedBy, outerCodeOf } from '../../sql/index.js';
import type { Column, ColumnType } from '../../types/index.js';
import type { Dialect, FromItem, TableName } from '../api/index.js';

export function quote(name: string): string {
  return `[${name.replaceAll(']', ']]')}]`;
}

export const { qualified, columnList } = namesQuotedBy(quote);

/** T-SQL drops a backslash together with the line break after it, so such text is joined from pieces. */
export function literal(text: string): string {
  const [first, ...rest] = text.split(/(?<=\\)(?=[\r\n])/).map((piece) => `N'${piece.replaceAll("'", "''")}'`);
  return rest.length === 0 ? first : `(CAST(${first} AS nvarchar(max)) + ${rest.join(' + ')})`;
}

/** EXEC does not accept an expression as an argument, so each argument is passed through a variable. */
export function execute(procedure: string, ...args: string[]): string {
  const declared = args.map((text, i) => `@p${i} nvarchar(max) = ${literal(text)}`);
  return `DECLARE ${declared.join(', ')}; EXEC ${procedure} ${args.map((_, i) => `@p${i}`).join(', ')}`;
}

export function objectId(table: TableName): string {
  return `OBJECT_ID(${literal(qualified(table))})`;
}

const LEXEME = /(--[^\r\n]*|\/\*(?:\/\*[^]*?\*\/|[^])*?\*\/)|'[^']*'|"[^"]*"|\[(?:[^\]]|\]\])*\]/g;

const DEFINITION = String.raw`(?:[\p{L}\p{N}_@#$]+\s*(?:\(\s*\)\s*)?as|xmlnamespaces)\s*\(\s*\)\s*`;
const DEFINITIONS = new RegExp(String.raw`^\s*with\s*${DEFINITION}(?:,\s*${DEFINITION})*$`, 'iu');

/**
 * A derived table cannot contain WITH or OPTION, so those are moved outside it. It may have ORDER BY only to choose its
 * rows, so OFFSET 0 ROWS is added to a query that only sorts.
 */
function subquery(query: string, names?: string[]): FromItem {
  const outer = outerCodeOf({ lexeme: LEXEME }, query);
  const start = /^\s*with\b/i.test(outer) ? Math.max(outer.search(/(?<![\w@#$])select\b/i), 0) : 0;
  // The text before the SELECT runs outside the subquery, so it must hold nothing but definitions.
  if (start > 0 && !DEFINITIONS.test(outer.slice(0, start)))
    throw new Failure('INVALID_QUERY', 'The query is not one SELECT. Give one, after any WITH.');
  const hints = outer.search(/\boption\s*\(\s*\)\s*$/i);
  const end = hints < 0 ? query.length : hints;
  const body = outer.slice(start, end);
  const takesTop = /\btop\b/i.test(body) && !/\b(union|except|intersect)\b/i.test(body);
  const onlySorts =
    /\border\s+by\b/i.test(body) && !takesTop && !/\boffset\b[^,]*\brows?\b|\bfor\s+(xml|json)\b/i.test(body);
  return {
    opening: query.slice(0, start),
    from: `(\n${query.slice(start, end)}\n${onlySorts ? 'OFFSET 0 ROWS' : ''}) AS q${names ? `(${names.map(quote).join(', ')})` : ''}`,
    closing: query.slice(end),
  };
}

/** SQL Server's binary format for shapes is its own, so a shape is selected as its SRID followed by WKB. */
export function neutralValue(expression: string, { type, native }: Column): string {
  if (type.kind === 'geometry') return `CAST(${expression}.STSrid AS binary(4)) + ${expression}.AsBinaryZM()`;
  return native === 'hierarchyid' ? `${expression}.ToString()` : expression;
}

/**
 * A quoted date or time takes the key's own type. It is written in a form that every language setting reads the same
 * way.
 */
function keyLiteral(text: string, type: ColumnType): string {
  const isNumber = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/.test(text);
  if (type.kind === 'float' && isNumber)
    return `CAST(${Number(text).toExponential()} AS ${type.bits === 32 ? 'real' : 'float'})`;
  if ((type.kind === 'integer' || type.kind === 'decimal') && isNumber) return text;
  if (type.kind === 'boolean') return /^(true|1)$/.test(text) ? '1' : '0';
  if (type.kind === 'binary' && /^([0-9a-f]{2})*$/.test(text)) return `0x${text}`;
  if (type.kind === 'timestamp')
    return type.keeps ? `CAST(${literal(text)} AS datetimeoffset(7))` : literal(text.replace(' ', 'T'));
  // SQL Server would compare such a key with Unicode text by other rules than it groups and sorts the key by, so the
  // literal is cast to varchar in the key's collation.
  if (type.kind === 'text' && type.legacyCollation)
    return `CAST(${literal(text)} COLLATE ${type.legacyCollation} AS varchar(8000))`;
  return literal(text);
}

export const dialect: Dialect = {
  ...baseDialect({ quote, table: qualified }),
  literal,
  lexeme: LEXEME,
  volatile:
    /\b(newid|newsequentialid|rand|crypt_gen_random|get(utc)?date|sys(utc)?datetime(offset)?)\s*\(|\bcurrent_timestamp\b|%%physloc%%/i,
  picksRows: [/\bselect\s+(distinct\s+)?top\b(?![\s(]*1\b(?![\s)]*percent))|\b(newid|crypt_gen_random)\s*\(/i],
  selectValue: (column) => neutralValue(quote(column.name), column),
  subquery,
  limit: (select, rows) => select.replace('SELECT', `SELECT TOP ${rows}`),
  countAll: 'COUNT_BIG(*)',
  bucket: (expression, type, count) =>
    type.kind === 'float'
      ? `(${expression} - ${count} * FLOOR(${expression} / ${count}))`
      : `ABS(${expression} % ${count})`,
  day: { of: (expression) => `CAST(${expression} AS date)`, literal: (day) => `CAST('${day}' AS date)` },
  // The TDS decoder prints every type exactly, so no cast is needed.
  keyText: (expression) => expression,
  keyLiteral,
  retypeColumn: ({ name, native, nullable }) => `ALTER COLUMN ${quote(name)} ${native} ${nullable ? '' : 'NOT '}NULL`,
  // In a comparison with a datetimeoffset, SQL Server would treat its local time as UTC.
  now: (type) => (type.kind === 'timestamp' && type.keeps ? 'SYSDATETIMEOFFSET()' : 'CURRENT_TIMESTAMP'),
  stateTypes: { instant: 'datetime2', text: 'nvarchar(max)', bigint: 'bigint' },
  createStateTable: (table, columns) => `IF ${objectId(table)} IS NULL CREATE TABLE ${qualified(table)} (${columns})`,
};
