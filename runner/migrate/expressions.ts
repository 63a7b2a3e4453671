import { type Destination, matchName, parseExpression, printCondition, printDefault } from '../sql/index.js';
import type { Migration } from './migration.js';
import type { Table } from './table.js';
/* Translates the SQL in a table's defaults, checks and partial indexes. */

export function destinationOf({ target }: Migration, table: Table): Destination {
  return {
    syntax: target.dialect,
    spelling: target.schemas.spelling,
    column(name) {
      const from = matchName(name, table.source.selection.columns, (column) => column.name);
      const to = from && table.columns.get(from.name);
      return to && { from, to };
    },
  };
}

/** The source's SQL is valid in the target as it is, if the engine is the same and no column has been renamed. */
export function needsNoTranslation({ source, target }: Migration, { columns }: Table): boolean {
  return source.endpoint.engine === target.endpoint.engine && [...columns].every(([from, { name }]) => from === name);
}

/** Gives undefined if the condition cannot be translated. */
export function translateCondition(migration: Migration, table: Table, sql: string): string | undefined {
  if (needsNoTranslation(migration, table)) return sql;
  const parsed = parseExpression(sql, migration.source.schemas.spelling);
  return parsed && printCondition(parsed, destinationOf(migration, table));
}

/** Gives undefined if the default cannot be translated. */
export function translateDefault(migration: Migration, table: Table, column: string, sql: string): string | undefined {
  const parsed = parseExpression(sql, migration.source.schemas.spelling);
  const printed = parsed && printDefault(parsed, column, destinationOf(migration, table));
  if (!needsNoTranslation(migration, table)) return printed;
  // A text constant may be cast to a type that is in another schema in the target, so it is printed without its cast.
  return (parsed?.kind === 'text' && printed) || sql;
}
