import { ByteSink } from '../../batch/byte-sink.js';
import type { Payload } from '../../codec/payload.js';
import type { Column } from '../../types/column.js';
import type { TableName } from '../api/catalog.js';
import { copyIn, copyOut } from './copy.js';
import { PostgresSession } from './session.js';
import { columnList, qualified } from './sql.js';

const PAYLOAD_BYTES = 512 * 1024;

async function* rowsOf(reader: PostgresSession, select: string): AsyncIterable<Payload> {
  const sink = new ByteSink();
  let rows = 0;
  const fills = copyOut(reader, select, 'text', {
    take(inbox, start, end) {
      sink.copy(inbox, start, end);
      rows++;
      return sink.length >= PAYLOAD_BYTES;
    },
  });
  while (!(await fills.next()).done) {
    yield { bytes: sink.written(), rows };
    sink.length = rows = 0;
  }
  if (rows > 0) yield { bytes: sink.written(), rows };
}

/**
 * Fills a table that this transaction has truncated, from a committed work table. TRUNCATE takes the old rows away from
 * older snapshots too, and only COPY FREEZE shows them the new ones. COPY reads no table, so the rows come through a
 * second connection. They travel as text, which every type has.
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
    const rows = rowsOf(reader, `SELECT ${names} FROM ${qualified(from)}`);
    return await copyIn(session, `COPY ${qualified(to)} (${names}) FROM STDIN (FREEZE)`, 'text', rows);
  } finally {
    await reader.close();
  }
}
