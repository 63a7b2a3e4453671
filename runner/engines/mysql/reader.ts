import type { Batch } from '../../batch/index.js';
import { notNull } from '../../codec/index.js';
import type { Column } from '../../types/index.js';
import { rowQueue, type WireType } from './decoder.js';
import type { Exchange } from './exchange.js';
import { execute } from './execute.js';
import { END_OF_ROWS, FULL_PACKET, HEADER, OK, packetLength, readLength } from './packets.js';
import type { MysqlSession } from './session.js';
import { UNSIGNED_FLAG } from './types.js';

/** With these warnings, the server has truncated or replaced a value, or has stopped early, without an error. */
const LOSSY_WARNINGS = ['1260', '1300', '1301', '1931', '1977', '3854'];

async function receiveWireTypes(exchange: Exchange): Promise<WireType[]> {
  const count = readLength((await exchange.receive()).bytes, 0);
  const types: WireType[] = [];
  while (types.length < count) {
    // A definition ends with the type, the flags, the decimals and two spare bytes.
    const { view, length } = await exchange.receive();
    types.push({ code: view.getUint8(length - 6), unsigned: (view.getUint16(length - 5, true) & UNSIGNED_FLAG) !== 0 });
  }
  await exchange.receive();
  return types;
}

async function refuseLossyWarnings(session: MysqlSession): Promise<void> {
  const lossy = notNull(await session.query('SHOW WARNINGS')).find(([, code]) => LOSSY_WARNINGS.includes(code));
  if (lossy)
    throw session.refusal(
      'SERVER_REFUSED',
      [lossy[2], 'The result is not exact. Change the query, or the setting that the server names'],
      lossy[1],
    );
}

/** Reads through a prepared statement: its binary rows carry floats exactly, and cost both ends less than text. */
export async function* readRows(
  session: MysqlSession,
  select: string,
  columns: Column[],
  batch: Batch,
): AsyncIterable<Batch> {
  const execution = await execute(session, select);
  const { exchange } = execution;
  const { wire } = exchange;
  const { inbox } = wire;
  const queue = rowQueue(columns, await receiveWireTypes(exchange), batch);

  const decodeWholeRows = (): boolean => {
    const from = wire.position;
    let at = from;
    while (!batch.full && at + HEADER < inbox.length && inbox.bytes[at + HEADER] === OK) {
      const length = packetLength(inbox.view, at);
      if (length === FULL_PACKET || at + HEADER + length > inbox.length) break;
      queue.add(at + HEADER, at + HEADER + length);
      at += HEADER + length;
    }
    queue.decode(inbox);
    wire.position = at;
    return at > from;
  };

  let warnings: number | undefined;
  batch.clear();
  while (warnings === undefined) {
    await exchange.arrive();
    if (!decodeWholeRows()) {
      const message = await exchange.receive();
      if (message.bytes[0] === END_OF_ROWS) {
        warnings = message.view.getUint16(1, true);
      } else {
        queue.add(0, message.length);
        queue.decode(message);
      }
    }
    if (batch.full) {
      yield batch;
      batch.clear();
    }
  }
  wire.giveBack();
  // The rows are yielded before the warnings are read, because the value checks can name the row that is at fault.
  if (batch.rows > 0) yield batch;
  if (warnings > 0) await refuseLossyWarnings(session);
  await execution.close();
}
