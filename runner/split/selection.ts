import type { Chunk, Dialect, FromItem } from '../engines/api/index.js';
import { codeOf, outerCodeOf, parenthesized } from '../sql/index.js';
import type { Column } from '../types/index.js';

/** Which rows and columns of the source to read. */
export interface Selection extends FromItem {
  where?: string;
  columns: Column[];
  /**
   * The user's query, if it gives exactly these columns. A server may ignore the ORDER BY of a subquery, so the query
   * is run unwrapped where possible.
   */
  wholeQuery?: string;
  /** The rows will not be decoded, so each column is read as it is stored. */
  raw?: boolean;
}

export function selectFrom({ from, where }: Selection, list: string, condition?: string): string {
  const conditions = [where && parenthesized(where), condition].filter(Boolean);
  return `SELECT ${list} FROM ${from}${conditions.length > 0 ? ` WHERE ${conditions.join(' AND ')}` : ''}`;
}

/** Completes a SELECT over a FROM item with the clauses that the item needs before and after it. */
export function statement({ opening, closing }: FromItem, select: string): string {
  return [opening, select, closing].filter(Boolean).join('\n');
}

export function selectRows(dialect: Dialect, selection: Selection, chunk?: Chunk): string {
  const { condition, from = selection.from } = chunk ?? {};
  const values = selection.columns.map((column) =>
    selection.raw ? dialect.quote(column.name) : dialect.selectValue(column),
  );
  const isPlain = selection.columns.every(({ name }, i) => values[i] === dialect.quote(name));
  if (selection.wholeQuery && isPlain && !selection.where && !condition) return selection.wholeQuery;
  const named = values.map((value, i) => (isPlain ? value : `${value} AS ${dialect.quote(selection.columns[i].name)}`));
  return statement(selection, selectFrom({ ...selection, from }, named.join(', '), condition));
}

/**
 * Whether a query may give other rows each time that it runs, as it does once for each chunk. That is so if it samples
 * at random, or has a limit whose order may have ties.
 */
export function mayVary(dialect: Dialect, query: string): boolean {
  const code = codeOf(dialect, query);
  if (/\b(tablesample|rand(om)?\s*\()/i.test(code) || dialect.picksRows.some((pattern) => pattern.test(code)))
    return true;
  // A subquery with a limit of one row is the usual way to look up a single value, so that is accepted.
  if (/\b(limit|fetch\s+(first|next))\s+(?!1\b(?!\s*,))\d/i.test(code)) return true;
  return /\b(limit|fetch|offset)\b|\bselect\s+(distinct\s+)?top\s*[\d(]/i.test(outerCodeOf(dialect, query));
}
