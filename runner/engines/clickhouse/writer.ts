import { buffer } from 'node:stream/consumers';
import type { Payload } from '../../codec/index.js';
import type { Destination } from '../api/index.js';
import { type ClickhouseSession, WHOLE_RESULT } from './session.js';
import { columnList, qualified } from './sql.js';

/**
 * Each INSERT creates a part in each partition, so it should be large. It is sent only once all its rows are gathered,
 * because the server gives up on a request that pauses, as it would behind a slow source.
 */
const INSERT_BYTES = 16 << 20;

/** Returns the rows that the server acknowledged. One INSERT is on its way while the next is gathered. */
export async function insertRows(
  session: ClickhouseSession,
  { table, columns, batchSize, isWork }: Destination,
  payloads: AsyncIterable<Payload>,
): Promise<number> {
  const statement = `INSERT INTO ${qualified(table)} (${columnList(columns)}) FORMAT RowBinary`;
  const insert = async (data: Uint8Array[], rows: number): Promise<number> => {
    const { body, writtenRows } = await session.start(statement, WHOLE_RESULT, data);
    await session.call(() => buffer(body));
    // The server's count includes the rows of materialized views, which only a work table is sure to lack.
    return isWork ? (writtenRows ?? rows) : rows;
  };

  let acknowledged = 0;
  let sending = Promise.resolve(0);
  let gathered = { data: [] as Uint8Array[], bytes: 0, rows: 0 };
  const flush = async (): Promise<void> => {
    acknowledged += await sending;
    sending = gathered.rows > 0 ? insert(gathered.data, gathered.rows) : Promise.resolve(0);
    // The next flush reports a failure.
    sending.catch(() => {});
    gathered = { data: [], bytes: 0, rows: 0 };
  };
  for await (const { bytes, rows } of payloads) {
    gathered.data.push(Buffer.from(bytes));
    gathered.bytes += bytes.length;
    gathered.rows += rows;
    if (gathered.bytes >= INSERT_BYTES || gathered.rows >= batchSize) await flush();
  }
  await flush();
  return acknowledged + (await sending);
}
