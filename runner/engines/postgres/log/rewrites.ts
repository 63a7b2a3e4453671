import { isRefusal } from '../../../errors.js';
import { LOCK_NOT_AVAILABLE, type PostgresSession } from '../session.js';
import { literal, qualified } from '../sql.js';
import type { Member } from './table-state.js';

/*
 * PostgreSQL lets a partition of a published table be set UNLOGGED, and the log omits what is written to it until it is
 * set LOGGED again. The only trace is a new file, which VACUUM FULL, CLUSTER, TRUNCATE and SET TABLESPACE leave too. So a
 * new file counts as a gap in the log, unless something proves that ALTER TABLE did not rewrite the rows.
 */

const NO_RIGHT = '42501';
const NO_TABLE = '42P01';
/** Transaction ids wrap around, so only those less than 2^31 apart can be compared. */
const MOST_TRANSACTIONS = 2 ** 30;

/** Where a partition's rows were stored at the last check. Baselines from earlier releases hold only the file. */
export type Storage = Pick<Member, 'file'> & Partial<Pick<Member, 'toast' | 'space'>>;

export const storageOf = ({ file, toast, space }: Member): Storage => ({ file, toast, space });

/** Whether the catalog alone shows that no row was written outside the log. */
export function keptItsRows(was: Storage, now: Member): boolean {
  if (was.file === now.file) return true;
  // A rewrite by ALTER TABLE makes a new TOAST table. The other commands keep the old one.
  if (now.toast !== 0 && was.toast === now.toast) return true;
  // TRUNCATE is in the log, and it removes any rows that the log missed before it.
  return now.truncated && (was.space ?? now.space) === now.space;
}

/**
 * A rewrite by ALTER TABLE sets every row's xmin to its own transaction, while VACUUM FULL keeps the old values. So one
 * row from before the `horizon` of the last check proves that there was no such rewrite. The first row usually does.
 */
export async function hasOlderRow(
  session: PostgresSession,
  table: Member,
  partition: Member,
  horizon: string,
): Promise<boolean> {
  const [[isReadable, bounds, isRecent, xid]] = await session.query(`
    SELECT has_table_privilege(${partition.oid}::oid, 'SELECT'), pg_get_partition_constraintdef(${partition.oid}::oid),
      pg_snapshot_xmax(pg_current_snapshot())::text::int8 - horizon BETWEEN 0 AND ${MOST_TRANSACTIONS}, horizon % 4294967296
    FROM CAST(${literal(horizon)} AS int8) AS horizon`);
  if (isRecent !== 't') return false;
  // A right on the table does not extend to its partitions, so the partition may have to be read through the table. Its
  // bounds then let the planner skip the others.
  const rows =
    isReadable === 't' ? `${qualified(partition)} WHERE true` : `${qualified(table)} WHERE ${bounds ?? true}`;
  try {
    const older = `tableoid = ${partition.oid}::oid AND age(xmin) > age('${xid}'::xid)`;
    return (await session.value(`SELECT 1 FROM ${rows} AND ${older} LIMIT 1`)) !== null;
  } catch (error) {
    if (isRefusal(error, LOCK_NOT_AVAILABLE, NO_RIGHT, NO_TABLE)) return false;
    throw error;
  }
}
