import { Failure, shorten } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { TableName } from '../api/index.js';
import type { MysqlSession } from './session.js';
import { isTable, qualified, quote } from './sql.js';

/**
 * Without transactions, a duplicate key halfway would leave half the rows in the table, so duplicates are looked for
 * first. The work table has the target's columns and defaults.
 */
export async function refuseClashes(
  session: MysqlSession,
  from: TableName,
  to: TableName,
  loaded: Column[],
): Promise<void> {
  const parts = await session.query(`SELECT INDEX_NAME, COLUMN_NAME, SUB_PART FROM information_schema.STATISTICS
    WHERE ${isTable(to)} AND NON_UNIQUE = 0 ORDER BY INDEX_NAME, SEQ_IN_INDEX`);
  const counter = await session.value(
    `SELECT COLUMN_NAME FROM information_schema.COLUMNS WHERE ${isTable(to)} AND EXTRA LIKE '%auto_increment%'`,
  );
  const isNumbered = counter !== null && !loaded.some(({ name }) => name === counter);
  for (const name of new Set(parts.map(([index]) => index))) {
    const own = parts.filter(([index]) => index === name);
    if (own.some(([, column]) => column === null || (isNumbered && column === counter))) continue;
    const values = own
      .map(([, column, prefix], i) => `${prefix ? `LEFT(${quote(column!)}, ${prefix})` : quote(column!)} AS k${i}`)
      .join(', ');
    const key = own.map((_, i) => `k${i}`).join(', ');
    // No index can look up a prefix. DISTINCT makes the server materialize the prefixes and index them itself.
    const distinct = own.some(([, , prefix]) => prefix) ? 'DISTINCT ' : '';
    const [clash] = await session.query(`SELECT ${key} FROM (SELECT ${values} FROM ${qualified(from)}) AS a
      JOIN (SELECT ${distinct}${values} FROM ${qualified(to)}) AS b USING (${key}) LIMIT 1`);
    if (clash)
      throw new Failure(
        'KEY_CONFLICT',
        `Duplicate entry ${shorten(clash.join('-'), 64)} for key ${name}: the target already has it.`,
        { side: 'target', table: displayName(to) },
      );
  }
}
