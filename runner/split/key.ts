import type { Dialect, Source } from '../engines/api/index.js';
import { Failure, quoted, ServerRefusal } from '../errors.js';
import { codeOf, embeddable, matchName, parenthesized } from '../sql/index.js';
import type { Column, ColumnType } from '../types/index.js';
import { selectFrom, type Selection, statement } from './selection.js';

export interface SplitKey {
  /** The key as the user wrote it, for the log. */
  label: string;
  sql: string;
  type: ColumnType;
  nullable: boolean;
}

export function columnKey(dialect: Dialect, column: Column): SplitKey {
  const { name, type, nullable } = column;
  const comparable = dialect.comparableKey(dialect.quote(name), column);
  return { label: name, sql: comparable ?? dialect.quote(name), type, nullable: nullable || comparable !== undefined };
}

/** Resolves a key that is either a column's name, in any letter case, or an expression in the source's SQL. */
export async function resolveKey(
  source: Source,
  dialect: Dialect,
  typed: string,
  { selection, available, isQuery }: { selection: Selection; available: Column[]; isQuery: boolean },
): Promise<SplitKey> {
  const column = matchName(typed.trim(), available, ({ name }) => name);
  if (column) return columnKey(dialect, column);

  const expression = embeddable(dialect, typed, '--distributekeycolumn');
  if (dialect.volatile.test(codeOf(dialect, expression))) {
    throw new Failure(
      'CANNOT_SPLIT',
      `The key ${quoted(typed)} differs from chunk to chunk, which would lose rows. Split on a column.`,
      { side: 'source', column: typed },
    );
  }
  const sql = parenthesized(expression);
  try {
    const [key] = await source.describeQuery(statement(selection, selectFrom(selection, `${sql} AS k`)));
    return { label: typed, sql: dialect.comparableKey(sql, key) ?? sql, type: key.type, nullable: true };
  } catch (error) {
    if (!(error instanceof ServerRefusal)) throw error;
    const advice = isQuery
      ? 'The query is wrapped in a subquery, so its key must be in the select list.'
      : 'Name a column, or an expression over the columns.';
    throw new Failure(
      'CANNOT_SPLIT',
      `Cannot split on ${quoted(typed)}. ${error.message} ${advice}`,
      { side: 'source', column: typed },
      { cause: error },
    );
  }
}
