import type { Column } from '../../types/index.js';
import type { TableName } from '../api/index.js';
import { copyIn, copyOutRaw } from './copy.js';
import { PostgresSession } from './session.js';
import { columnList, qualified } from './sql.js';

/**
 * Fills a table that this transaction has truncated, from a committed work table. TRUNCATE removes the old rows from
 * older snapshots too, and only COPY FREEZE makes the new rows visible to them. COPY FROM cannot read a table, so the
 * rows come through a second connection. They travel as text, because every type has a text form.
 */
export async function copyFrozen(
  session: PostgresSession,
  from: TableName,
  to: TableName,
  columns: Column[],
): Promise<number> {
  const names = columnList(columns);
  const reader = await PostgresSession.open(session.endpoint, session.life);
  try {
    const rows = copyOutRaw(reader, `SELECT ${names} FROM ${qualified(from)}`, 'text', false);
    return await copyIn(session, `COPY ${qualified(to)} (${names}) FROM STDIN (FREEZE)`, 'text', rows);
  } finally {
    await reader.close();
  }
}
