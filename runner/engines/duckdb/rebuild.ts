import { isSameTable, parentsFirst, refersToItself, withDescendants } from '../../sql/index.js';
import type { ForeignKey, TableName } from '../api/index.js';
import { about } from './catalog.js';
import { byLevel, selfReferenceFailure } from './self-references.js';
import { literal, qualified, quote } from './sql.js';
import type { DuckdbTarget } from './target.js';

/*
 * DuckDB cannot add a check or a foreign key to an existing table. Nor can it delete a parent row in the transaction
 * that deleted the row's children. It can drop and create tables in one transaction, so both are done by rebuilding.
 */

export interface TableChange {
  table: TableName;
  /** The constraints to add. */
  clauses?: string[];
  /** True if the table's existing rows are discarded. */
  drops?: boolean;
  /** Inserts the new rows. It is called after the table's parents have been filled. */
  fill?: () => Promise<void>;
}

/** Inserts the rows of a FROM item, and returns their number. `keys` may include the foreign keys of other tables. */
export async function insertFrom(
  target: DuckdbTarget,
  table: TableName,
  { rows, columns }: { rows: string; columns: string[] },
  keys: ForeignKey[],
): Promise<number> {
  const names = columns.map(quote).join(', ');
  await target.makeRoom(table, Number((await target.query(`SELECT count(*) FROM ${rows}`))[0][0]));
  let count = 0;
  const insert = async (from: string): Promise<void> => {
    count += await target.change(`INSERT INTO ${qualified(table)} (${names}) SELECT ${names} FROM ${from}`);
  };
  const isLoaded = (key: ForeignKey): boolean =>
    [...key.columns, ...key.parentColumns].every((column) => columns.includes(column));
  const own = keys.filter((key) => isSameTable(key.table, table) && refersToItself(key) && isLoaded(key));
  const obstacle = await (own.length > 0 ? byLevel(target, rows, own, insert) : insert(rows));
  if (obstacle) throw selfReferenceFailure(own, obstacle);
  return count;
}

interface TableDdl {
  create: string;
  /** The statements that restore indexes and comments. */
  finish: string[];
  triggers: string[];
  stored: string[];
}

async function ddlOf(target: DuckdbTarget, table: TableName): Promise<TableDdl> {
  const found = await target.query(`
    SELECT 'TABLE', table_name, sql, comment FROM duckdb_tables() WHERE ${about(table)}
    UNION ALL SELECT 'COLUMN', column_name, CASE WHEN NOT is_generated THEN column_name END, comment FROM duckdb_columns() WHERE ${about(table)}
    UNION ALL SELECT 'INDEX', index_name, sql, comment FROM duckdb_indexes() WHERE ${about(table)}
    UNION ALL SELECT 'TRIGGER', trigger_name, sql, NULL FROM duckdb_triggers() WHERE ${about(table)}`);
  const of = (kind: string): string[] => found.flatMap((row) => (row[0] === kind ? (row[2] ?? []) : []));
  const comments = found.flatMap(([kind, name, , comment]) => {
    const subject = `${kind === 'COLUMN' ? qualified(table) : quote(table.schema)}.${quote(name!)}`;
    return comment === null ? [] : `COMMENT ON ${kind} ${subject} IS ${literal(comment)}`;
  });
  return {
    create: of('TABLE')[0],
    finish: [...of('INDEX'), ...comments],
    triggers: of('TRIGGER'),
    stored: of('COLUMN'),
  };
}

/**
 * Rebuilds the tables in the open transaction. A parent cannot be dropped while it has children, so every table that
 * refers to them is rebuilt too. `keys` are the foreign keys of their schemas, including any being added. Rows that are
 * kept fire no triggers.
 */
export async function rebuild(target: DuckdbTarget, changes: TableChange[], keys: ForeignKey[]): Promise<void> {
  await target.begin();
  const tables = withDescendants(
    changes.map(({ table }) => table),
    keys,
  );
  const plans: (TableChange & TableDdl & { copy: string })[] = [];
  for (const [i, table] of parentsFirst(tables, (name) => name, keys)!.entries()) {
    const change = changes.find((candidate) => isSameTable(candidate.table, table));
    plans.push({ table, ...change, ...(await ddlOf(target, table)), copy: `temp.main._rowferry_kept_${i}` });
  }
  for (const { table, copy, drops } of plans.toReversed()) {
    if (!drops) await target.query(`CREATE TEMP TABLE ${copy} AS FROM ${qualified(table)}`);
    await target.query(`DROP TABLE ${qualified(table)}`);
  }
  for (const { create, clauses = [], finish } of plans)
    await target.execute([
      create.replace(/\);$/, () => `${clauses.map((clause) => `, ${clause}`).join('')})`),
      ...finish,
    ]);
  for (const { table, copy, stored, triggers, drops, fill } of plans) {
    if (!drops) await insertFrom(target, table, { rows: copy, columns: stored }, keys);
    await target.execute([`DROP TABLE IF EXISTS ${copy}`, ...triggers]);
    await fill?.();
  }
}
