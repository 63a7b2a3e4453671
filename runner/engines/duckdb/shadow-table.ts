import { type Column, isWholeNumber } from '../../types/index.js';
import type { ShadowTable, TableName } from '../api/index.js';
import { about } from './catalog.js';
import type { DuckdbSession } from './session.js';
import { literal, qualified, quote } from './sql.js';

const OPENING = /^CREATE TABLE (?:"[^"]*"|[^"(])+/;

const rename = (work: TableName, table: TableName): string =>
  `ALTER TABLE ${qualified(work)} RENAME TO ${quote(table.name)}`;

/**
 * DuckDB has no identity columns, so a counter is a sequence. A sequence outlives its table, so an existing one of this
 * name is reused.
 */
export function counterOf(table: TableName, column: string): string {
  return qualified({ ...table, name: `${table.name}_${column}_seq` });
}

export function planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable {
  const sequenceOf = ({ name, counter, type }: Column): string | false =>
    counter !== undefined && isWholeNumber(type) && counterOf(table, name);
  const definitions = columns.map((column) => {
    const sequence = sequenceOf(column);
    const fallback = sequence ? ` DEFAULT nextval(${literal(sequence)})` : '';
    return `${quote(column.name)} ${column.native}${column.nullable ? '' : ' NOT NULL'}${fallback}`;
  });
  if (primaryKey.length > 0) definitions.push(`PRIMARY KEY (${primaryKey.map(quote).join(', ')})`);
  return {
    create: [
      ...columns.map(sequenceOf).flatMap((sequence) => (sequence ? `CREATE SEQUENCE IF NOT EXISTS ${sequence}` : [])),
      `CREATE TABLE ${qualified(work)} (${definitions.join(', ')})`,
    ],
    finish: [],
    install: [rename(work, table)],
  };
}

/**
 * Views find their tables by name, so they survive a swap. DuckDB cannot rename a table that has an index, so the
 * indexes are created last.
 */
export async function planSwap(
  session: DuckdbSession,
  table: TableName,
  work: TableName,
): Promise<ShadowTable | string> {
  const found = await session.query(`
    SELECT 'table', sql, comment FROM duckdb_tables() WHERE ${about(table)}
    UNION ALL SELECT 'column', column_name, comment FROM duckdb_columns() WHERE ${about(table)} AND comment IS NOT NULL
    UNION ALL SELECT 'index', sql, NULL FROM duckdb_indexes() WHERE ${about(table)}
    UNION ALL SELECT 'obstacle', 'an index has a comment', NULL FROM duckdb_indexes() WHERE ${about(table)} AND comment IS NOT NULL
    UNION ALL SELECT 'obstacle', 'it has a trigger', NULL FROM duckdb_triggers() WHERE ${about(table)}
    UNION ALL SELECT 'obstacle', 'it has a part in a foreign key', NULL FROM duckdb_constraints()
      WHERE constraint_type = 'FOREIGN KEY' AND (${about(table)} OR ${about(table, 'referenced_table')})
    UNION ALL SELECT 'obstacle', 'other objects depend on it', NULL FROM duckdb_dependencies()
      WHERE objid IN (SELECT table_oid FROM duckdb_tables() WHERE ${about(table)})
        AND refobjid NOT IN (SELECT index_oid FROM duckdb_indexes())
    ORDER BY ALL`);
  const of = (kind: string): [string, string | null][] =>
    found.filter((row) => row[0] === kind).map(([, text, comment]) => [text!, comment]);
  const [obstacle] = of('obstacle');
  if (obstacle) return obstacle[0];
  const [[definition, comment]] = of('table');
  return {
    create: [definition.replace(OPENING, () => `CREATE TABLE ${qualified(work)}`)],
    finish: [],
    install: [
      `DROP TABLE ${qualified(table)}`,
      rename(work, table),
      ...(comment === null ? [] : [`COMMENT ON TABLE ${qualified(table)} IS ${literal(comment)}`]),
      ...of('column').map(
        ([name, text]) => `COMMENT ON COLUMN ${qualified(table)}.${quote(name)} IS ${literal(text!)}`,
      ),
      ...of('index').map(([sql]) => sql),
    ],
  };
}
