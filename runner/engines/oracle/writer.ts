import { type BindValue, type Payload, toBindRows } from '../../codec/index.js';
import type { Destination, TableName } from '../api/index.js';
import { type Insert, insertsOf } from './binds.js';
import type { OracleSession } from './session.js';
import { qualified } from './sql.js';

/** Each direct-path INSERT starts new blocks and must be committed, so each is given many rows. */
const DIRECT_PATH_BYTES = 4 * 1024 * 1024;

/**
 * An INSERT would wait for ever behind a lock on its table. LOCK TABLE waits for a limited time, and shows other runs
 * that the table is in use. It is skipped if the account may not lock the table, as with a grant on single columns.
 */
export async function claimForInsert(session: OracleSession, table: TableName): Promise<void> {
  await session.queryIfAllowed(`LOCK TABLE ${qualified(table)} IN ROW EXCLUSIVE MODE WAIT ${session.lockSeconds}`);
}

async function send(session: OracleSession, { sql, rows, bindDefs }: Insert): Promise<number> {
  const { rowsAffected } = await session.use((connection) =>
    bindDefs.length > 0 ? connection.executeMany(sql, rows, { bindDefs }) : connection.executeMany(sql, rows.length),
  );
  return rowsAffected ?? 0;
}

/**
 * Returns the number of rows acknowledged. With `direct`, each INSERT is committed, so use it only for a table that no
 * other session knows of.
 */
export async function insertRows(
  session: OracleSession,
  { table, columns, batchSize }: Destination,
  payloads: AsyncIterable<Payload>,
  direct: boolean,
): Promise<number> {
  const isBinary = columns.map(({ type }) => type.kind === 'binary');
  let acknowledged = 0;
  let waiting: BindValue[][] = [];
  let bytes = 0;
  const flush = async (): Promise<void> => {
    for (const insert of insertsOf(table, columns, waiting, direct)) {
      acknowledged += await send(session, insert);
      if (!direct) continue;
      await session.run('COMMIT');
      await claimForInsert(session, table);
    }
    [waiting, bytes] = [[], 0];
  };
  await claimForInsert(session, table);
  for await (const payload of payloads) {
    waiting.push(...toBindRows(payload, isBinary));
    bytes += payload.bytes.length;
    if (!direct || bytes >= DIRECT_PATH_BYTES || waiting.length >= batchSize) await flush();
  }
  await flush();
  return acknowledged;
}
