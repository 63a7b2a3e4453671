import { unlessRefused } from '../../errors.js';
import type { TableName } from '../api/index.js';
import type { PostgresSession } from './session.js';
import { FIRST_USER_OID, oidOf } from './sql.js';

/* Finds what refers to a table by its name or OID without an entry in `pg_depend`, and would be broken by a swap. */

/**
 * Selects the replication slots that would receive a work table's rows under the work table's name, and would never
 * learn of its renaming. A `pgoutput` slot sends only the tables of its publications, but other plugins send every
 * logged table.
 */
export const SLOTS_FOR_ALL_TABLES = `SELECT slot_name FROM pg_replication_slots
  WHERE database = current_database() AND plugin <> 'pgoutput'`;

/** Searching a larger table could take longer than the swap saves. */
const MOST_BYTES_SEARCHED = 8 * 2 ** 20;
/**
 * The size in the catalog may be out of date, and readers of the target wait during the last search. So each search has
 * a time limit.
 */
const SEARCH_MS = 2000;
const LOCK_WAIT_MS = 100;

/** The stored columns that can hold an OID, directly or through domains and arrays. */
const HOLDERS = `WITH RECURSIVE holder(type, base, is_array) AS (
    SELECT base, base, false FROM unnest('{regclass,regtype,oid}'::regtype[]::oid[]) AS base
    UNION SELECT t.oid, base, is_array OR typtype <> 'd' FROM holder JOIN pg_type t
      ON typbasetype = type OR t.oid = (SELECT typarray FROM pg_type WHERE oid = type))
  SELECT c.oid::regclass, quote_ident(attname), is_array, base = 'oid'::regtype,
    CASE WHEN relkind <> 'c' THEN has_schema_privilege(relnamespace, 'USAGE') AND has_column_privilege(c.oid, attnum, 'SELECT')
      AND NOT row_security_active(c.oid) AND relpages::bigint * 8192 <= ${MOST_BYTES_SEARCHED} END
  FROM holder JOIN pg_attribute ON atttypid = type JOIN pg_class c ON c.oid = attrelid
  WHERE attrelid >= ${FIRST_USER_OID} AND attnum > 0 AND relpersistence <> 't' AND (relkind IN ('r', 'm') AND relispopulated
    OR relkind = 'c' AND EXISTS (SELECT FROM pg_type t JOIN pg_depend ON refobjid IN (t.oid, typarray)
      WHERE t.oid = reltype AND refclassid = 'pg_type'::regclass AND classid = 'pg_class'::regclass AND objsubid > 0))
  ORDER BY c.oid, attnum`;

/**
 * Returns undefined if the table could not be read in time. Rolling back to the savepoint releases the lock on the
 * table, so that other loads can swap it.
 */
async function findsRow(session: PostgresSession, select: string): Promise<boolean | undefined> {
  await session.run(
    `SAVEPOINT holder; SET LOCAL lock_timeout = ${LOCK_WAIT_MS}; SET LOCAL statement_timeout = ${SEARCH_MS}`,
  );
  const rows = await unlessRefused(session.query(select));
  await session.run('ROLLBACK TO holder; RELEASE holder');
  return rows ? rows.length > 0 : undefined;
}

/**
 * Names a column that holds the OID of the table or of its row type, which a swap would leave dangling. A `regclass` or
 * `regtype` column that cannot be searched is assumed to hold it. An `oid` column is not, because most of those refer
 * to large objects.
 */
export async function columnNaming(session: PostgresSession, table: TableName): Promise<string | undefined> {
  const own = `ARRAY(SELECT unnest(ARRAY[oid, reltype]) FROM pg_class WHERE oid = ${oidOf(table)})`;
  for (const [holder, column, isArray, isPlainOid, searchable] of await session.query(HOLDERS)) {
    const test = isArray === 't' ? `${column}::oid[] && ${own}` : `${column}::oid = ANY (${own})`;
    const found =
      searchable === 't' ? await findsRow(session, `SELECT FROM ONLY ${holder} WHERE ${test} LIMIT 1`) : undefined;
    if (found ?? isPlainOid === 'f') return `column ${holder}.${column} ${found ? 'holds' : 'may hold'} its OID`;
  }
}
