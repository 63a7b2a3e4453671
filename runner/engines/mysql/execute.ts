import { Exchange } from './exchange.js';
import { COM_STMT_CLOSE, COM_STMT_EXECUTE, COM_STMT_PREPARE } from './packets.js';
import { fitsOnePacket, packetOf } from './pipeline.js';
import type { MysqlSession } from './session.js';

/** MariaDB takes this id for the statement that it has prepared last. */
const LAST_PREPARED = 0xffffffff;

/** A prepared statement whose result comes next in the exchange. Close it once the wire has been given back. */
export interface Execution {
  exchange: Exchange;
  close(): Promise<void> | void;
}

/** The request holds the statement's id, a flag for no cursor, and an iteration count of one. */
function requestToRun(id: number): Buffer {
  const request = Buffer.from([0, 0, 0, 0, 0, 1, 0, 0, 0]);
  request.writeUInt32LE(id);
  return request;
}

async function executeAtOnce(session: MysqlSession, select: string): Promise<Execution> {
  const exchange = new Exchange(session);
  await exchange.wire.send(
    packetOf(COM_STMT_PREPARE, Buffer.from(select)),
    packetOf(COM_STMT_EXECUTE, requestToRun(LAST_PREPARED)),
  );
  // If the server refuses to prepare the statement, it refuses to run it as well.
  const { bytes } = await exchange.receive(1);
  // The numbers of columns and of parameters follow the id. Each list of definitions has a packet that ends it.
  for (const count of [bytes.readUInt16LE(5), bytes.readUInt16LE(7)])
    for (let i = 0; count > 0 && i <= count; i++) await exchange.receive();
  const close = async (): Promise<void> => {
    const closing = new Exchange(session);
    await closing.sendCommand(COM_STMT_CLOSE, bytes.subarray(1, 5));
    closing.wire.giveBack();
  };
  return { exchange, close };
}

/** Prepares a statement and starts it, in one round trip where the server allows that. */
export async function execute(session: MysqlSession, select: string): Promise<Execution> {
  if (session.pipelines && fitsOnePacket({ sql: select, kind: 'check' })) return executeAtOnce(session, select);
  const statement = await session.prepare(select);
  const exchange = new Exchange(session);
  await exchange.sendCommand(COM_STMT_EXECUTE, requestToRun(statement.id));
  return { exchange, close: () => statement.close() };
}
