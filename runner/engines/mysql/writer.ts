import { Failure, ServerRefusal } from '../../errors.js';
import type { Destination, Payload } from '../engine.js';
import { COM_QUERY, Exchange, WANTS_FILE } from './packets.js';
import type { MysqlSession } from './session.js';
import { columnList, qualified, quote } from './sql.js';

/** A file may be cut anywhere, and each packet must be within `max_allowed_packet`. */
const FILE_PACKET = 512 * 1024;
/** "Unsafe for statement-based replication", which says nothing of the values. */
const BINLOG_NOTE = '1592';

/** The server counts rows within a statement; users count them within the load. */
function renumber(message: string, rowsBefore: number): string {
  return message.replace(
    /(at row )(\d+)(\.?)$/,
    (_, words: string, row: string, stop: string) => `${words}${rowsBefore + Number(row)}${stop}`,
  );
}

/** LOAD DATA LOCAL turns every error into a warning, even in strict mode, so any warning fails the load. */
async function finishStatement(session: MysqlSession, exchange: Exchange, rowsBefore: number): Promise<number> {
  try {
    const { affectedRows, warnings } = await exchange.finish();
    if (warnings === 0) return affectedRows;
    const shown = await session.query('SHOW WARNINGS');
    const serious = shown.find(([, code]) => code !== BINLOG_NOTE);
    if (!serious && shown.length >= warnings) return affectedRows;
    throw session.refusal([serious?.[2] ?? `${warnings} warnings, which max_error_count hides`], serious?.[1] ?? '');
  } catch (error) {
    throw error instanceof ServerRefusal ? new ServerRefusal(renumber(error.message, rowsBefore), error.code) : error;
  }
}

/** The file is declared binary, so that bytes pass untouched. Columns that need more go through a variable. */
function loadStatement({ table, columns }: Destination): string {
  const direct = ({ codec }: Destination['columns'][number]): boolean => codec === 'raw' || codec === 'year';
  const fields = columns.map((column, i) => (direct(column) ? quote(column.name) : `@v${i}`));
  const sets = columns.flatMap((column, i) =>
    direct(column) ? [] : `${quote(column.name)} = CONVERT(@v${i} USING utf8mb4)`,
  );
  return `LOAD DATA LOCAL INFILE 'rowferry' INTO TABLE ${qualified(table)} CHARACTER SET binary (${fields.join(', ')})${
    sets.length > 0 ? ` SET ${sets.join(', ')}` : ''
  }`;
}

async function loadData(
  session: MysqlSession,
  destination: Destination,
  payloads: AsyncIterable<Payload>,
): Promise<number> {
  let acknowledged = 0;
  let exchange: Exchange | undefined;
  let rows = 0;
  const endFile = async (): Promise<void> => {
    if (!exchange) return;
    await exchange.sendPacket(new Uint8Array());
    acknowledged += await finishStatement(session, exchange, acknowledged);
    exchange = undefined;
    rows = 0;
  };
  // If `payloads` throws, the file is never ended: the server would load what it has.
  for await (const payload of payloads) {
    if (rows + payload.rows > destination.batchSize) await endFile();
    if (!exchange) {
      exchange = new Exchange(session);
      await exchange.sendCommand(COM_QUERY, Buffer.from(loadStatement(destination)));
      if ((await exchange.receive()).bytes[0] !== WANTS_FILE)
        throw session.lost(new Error('it did not ask for the rows'));
    }
    for (let at = 0; at < payload.bytes.length; at += FILE_PACKET) {
      await exchange.sendPacket(payload.bytes.subarray(at, at + FILE_PACKET));
    }
    rows += payload.rows;
  }
  await endFile();
  return acknowledged;
}

async function insert(
  session: MysqlSession,
  { table, columns }: Destination,
  payloads: AsyncIterable<Payload>,
): Promise<number> {
  const opening = Buffer.from(`INSERT INTO ${qualified(table)} (${columnList(columns)}) VALUES `);
  let acknowledged = 0;
  for await (const { bytes, rows } of payloads) {
    const size = opening.length + bytes.length;
    if (size >= session.maxPacket) {
      throw new Failure(
        `Row ${acknowledged + rows} needs an INSERT of ${size} bytes, and the target's max_allowed_packet is ` +
          `${session.maxPacket}. Raise that, or turn on local_infile.`,
      );
    }
    const exchange = new Exchange(session);
    await exchange.sendCommand(COM_QUERY, opening, bytes.subarray(0, -1));
    acknowledged += await finishStatement(session, exchange, acknowledged);
  }
  return acknowledged;
}

/** Returns the rows that the server says it stored. */
export function writeRows(
  session: MysqlSession,
  destination: Destination,
  payloads: AsyncIterable<Payload>,
): Promise<number> {
  return (destination.format.name === 'load' ? loadData : insert)(session, destination, payloads);
}
