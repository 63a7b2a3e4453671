import { notNull, type Rows } from '../../codec/index.js';
import { baseOrigins } from '../../sql/index.js';
import {
  type Ask,
  type Origins,
  type Storage,
  type TableName,
  type TransactionFilter,
  UNNAMED_TRANSACTION,
} from '../api/index.js';
import { holderOf } from './session.js';
import { oidOf } from './sql.js';

/** Each transaction id costs one lookup of its status, so a span of more ids than this is not searched. */
const MOST_IDS = 1_000_000;

const firstOf = (rows: Rows): string | undefined => rows[0]?.[0] ?? undefined;

/**
 * Identifies the server together with its timeline. A failover or a restore starts a new timeline, which may lack the
 * last transactions of the old one.
 */
async function server(ask: Ask): Promise<string | undefined> {
  // A refused statement would abort the transaction, so the rights are checked first.
  const allowed = await ask(`SELECT has_function_privilege(to_regprocedure('pg_control_system()'), 'EXECUTE')
    AND has_function_privilege(to_regprocedure('pg_control_checkpoint()'), 'EXECUTE')`);
  if (firstOf(allowed) !== 't') return undefined;
  return firstOf(
    await ask(`SELECT system_identifier || '/' || timeline_id FROM pg_control_system(), pg_control_checkpoint()`),
  );
}

/**
 * Lists the open transactions that may write. Every account can see each session's locks and transaction id, but not
 * when its transaction began. Drawing from a sequence takes a RowExclusiveLock, and may not assign an id.
 *
 * A rowferry session may go on to write only if it has claimed a table, which shows as a second advisory lock. A
 * standby knows the primary's transactions only by their ids.
 */
async function openTransactions(ask: Ask, { idleSeconds, ownTag }: TransactionFilter): Promise<string[]> {
  const isOldEnough =
    idleSeconds === undefined
      ? 'false'
      : `coalesce(clock_timestamp() - xact_start >= ${idleSeconds} * interval '1 s', true)`;
  const rows = await ask(`SELECT pg_stat_clear_snapshot();
    WITH held AS (
      SELECT pid, virtualtransaction, bool_or(mode = 'RowExclusiveLock' OR locktype = 'transactionid') AS writes,
        count(*) FILTER (WHERE locktype = 'advisory') AS claims
      FROM pg_locks WHERE pid NOT IN (SELECT pg_backend_pid() UNION ALL ${holderOf(ownTag)})
      GROUP BY 1, 2 HAVING bool_or(locktype = 'virtualxid')
    ), replayed AS (
      SELECT txid_snapshot_xmin(s) AS oldest, txid_snapshot_xmax(s) AS next FROM txid_current_snapshot() s
      WHERE pg_is_in_recovery()
    )
    SELECT 'process ' || pid || ' (' || virtualtransaction || ')' FROM held JOIN pg_stat_activity USING (pid)
    WHERE datname = current_database() AND usesysid IS NOT NULL
      AND (writes OR ${isOldEnough} AND (application_name <> 'rowferry' OR claims > 1))
    UNION SELECT '${UNNAMED_TRANSACTION}' FROM pg_prepared_xacts WHERE database = current_database()
    UNION SELECT '${UNNAMED_TRANSACTION}' FROM replayed WHERE next - oldest > ${MOST_IDS}
    UNION SELECT 'transaction ' || id FROM replayed, generate_series(oldest, least(next - 1, oldest + ${MOST_IDS})) id
    WHERE txid_status(id) = 'in progress'`);
  return notNull(rows).flat();
}

/** TRUNCATE of a partitioned table gives every partition a new file, so it is enough to track the oldest partition. */
async function storage(table: TableName, ask: Ask): Promise<Storage | undefined> {
  const [found] = notNull(
    await ask(`SELECT ${oidOf(table)}::oid, relfilenode, oid FROM pg_class WHERE relkind = 'r'
    AND oid IN (SELECT ${oidOf(table)} UNION SELECT relid FROM pg_partition_tree(${oidOf(table)})) ORDER BY 3 LIMIT 1`),
  );
  return found && { table: found[0], file: found[1], partition: found[2] };
}

export const origins: Origins = {
  ...baseOrigins,
  server,
  storage,
  openTransactions,
};
