import type { Chunk } from '../engines/api/chunk.js';
import type { Dialect, FromItem } from '../engines/api/dialect.js';
import { Failure } from '../errors.js';
import { codeOf, outerCodeOf } from '../sql/lexing.js';
import type { Column } from '../types/column.js';

/** Which rows and columns of the source to read. */
export interface Selection extends FromItem {
  where?: string;
  columns: Column[];
  /** The user's query, when it gives exactly these columns. Unwrapped, it keeps its ORDER BY on every server. */
  wholeQuery?: string;
  /** The rows will not be decoded, so each column is read as it is stored. */
  raw?: boolean;
}

/** Users' SQL may end in a line comment. */
export function parenthesized(sql: string): string {
  return `(${sql}\n)`;
}

export function selectFrom({ from, where }: Selection, list: string, condition?: string): string {
  const conditions = [where && parenthesized(where), condition].filter(Boolean);
  return `SELECT ${list} FROM ${from}${conditions.length > 0 ? ` WHERE ${conditions.join(' AND ')}` : ''}`;
}

/** Makes a whole statement of a SELECT that uses the item. */
export function statement({ opening, closing }: FromItem, select: string): string {
  return [opening, select, closing].filter(Boolean).join('\n');
}

export function selectRows(dialect: Dialect, selection: Selection, chunk?: Chunk): string {
  const { condition, from = selection.from } = chunk ?? {};
  if (dialect.request) return dialect.request(from, selection.where);
  const values = selection.columns.map((column) =>
    selection.raw ? dialect.quote(column.name) : dialect.selectValue(column),
  );
  const isPlain = selection.columns.every(({ name }, i) => values[i] === dialect.quote(name));
  if (selection.wholeQuery && isPlain && !selection.where && !condition) return selection.wholeQuery;
  const named = values.map((value, i) => (isPlain ? value : `${value} AS ${dialect.quote(selection.columns[i].name)}`));
  return statement(selection, selectFrom({ ...selection, from }, named.join(', '), condition));
}

/** Makes users' SQL safe to embed: without a final semicolon, and unable to close the parentheses around it. */
export function embeddable(dialect: Dialect, sql: string, flag: string): string {
  if (sql.includes('\0')) throw new Failure('USAGE', `${flag} holds a NUL character. Save it as UTF-8 text.`);
  const code = codeOf(dialect, sql);
  let end = code.length;
  while (end > 0 && /[\s;]/.test(code[end - 1])) end--;
  if (end === 0) throw new Failure('USAGE', `${flag} holds no SQL.`);
  // T-SQL's WITH is commonly written after one.
  const start = /^[\s;]*;/.exec(code)?.[0].length ?? 0;
  if (code.slice(start, end).includes(';')) throw new Failure('USAGE', `${flag} holds several statements. Give one.`);
  let depth = 0;
  for (const [parenthesis] of code.matchAll(/[()]/g)) {
    depth += parenthesis === '(' ? 1 : -1;
    if (depth < 0) throw new Failure('USAGE', `${flag} closes a parenthesis that it did not open.`);
  }
  return sql.slice(start, end);
}

/** A query that picks its rows by chance, or cuts them off in an order that may tie, gives each chunk other rows. */
export function mayVary(dialect: Dialect, query: string): boolean {
  const code = codeOf(dialect, query);
  if (/\b(tablesample|rand(om)?\s*\()/i.test(code) || dialect.picksRows.some((pattern) => pattern.test(code)))
    return true;
  // Inside a query, a limit of one row is how a single value is looked up.
  if (/\b(limit|fetch\s+(first|next))\s+(?!1\b(?!\s*,))\d/i.test(code)) return true;
  return /\b(limit|fetch|offset)\b|\bselect\s+(distinct\s+)?top\s*[\d(]/i.test(outerCodeOf(dialect, query));
}
