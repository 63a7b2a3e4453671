import { notNull, type Payload } from '../../codec/index.js';
import { Failure, ServerRefusal } from '../../errors.js';
import type { Column } from '../../types/index.js';
import type { Destination } from '../api/index.js';
import { countBlanks, isAboutBlank } from './blank-enums.js';
import { Exchange } from './exchange.js';
import { COM_QUERY, WANTS_FILE } from './packets.js';
import type { MysqlSession } from './session.js';
import { columnList, qualified, quote } from './sql.js';

/** A file may be cut anywhere, and each packet must be within `max_allowed_packet`. */
const FILE_PACKET = 512 * 1024;
const [BACKSLASH, QUOTE, ROW_END] = Buffer.from("\\')");
const END_OF_FILE = new Uint8Array();
/** This note says "unsafe for statement-based replication", which is not about the values. */
const BINLOG_NOTE = '1592';

/**
 * The server's reply counts warnings in 16 bits, so a statement is ended before its blank values could overflow that
 * count.
 */
const MOST_BLANKS = 30_000;

interface Statement {
  exchange: Exchange;
  /** How many blank ENUM values it was sent. */
  blanks: number;
}

/** The server numbers rows within one statement, so its message is changed to number them within the whole load. */
function renumber(message: string, rowsBefore: number): string {
  return message.replace(
    /(at row )(\d+)(\.?)$/,
    (_, words: string, row: string, stop: string) => `${words}${rowsBefore + Number(row)}${stop}`,
  );
}

/**
 * LOAD DATA LOCAL turns every error into a warning, even in strict mode, so any warning fails the load. The exception is
 * the one warning that each blank ENUM value causes.
 */
async function finishStatement(
  session: MysqlSession,
  { exchange, blanks }: Statement,
  columns: Column[],
  rowsBefore: number,
): Promise<number> {
  try {
    const { affectedRows, warnings } = await exchange.finish();
    if (warnings === 0) return affectedRows;
    const shown = notNull(await session.query('SHOW WARNINGS'));
    const others = shown.filter(([, code]) => code !== BINLOG_NOTE);
    const serious = others.find(([, code, message], i) => i >= blanks || !isAboutBlank(columns, code, message));
    if (!serious && (shown.length >= warnings || warnings === blanks)) return affectedRows;
    throw session.refusal(
      'SERVER_REFUSED',
      [serious?.[2] ?? `${warnings} warnings, which max_error_count hides`],
      serious?.[1] ?? '',
    );
  } catch (error) {
    throw error instanceof ServerRefusal ? error.reworded(renumber(error.message, rowsBefore)) : error;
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

/** Runs statements one after another. The server works on each while the rows of the next are prepared. */
class Statements {
  acknowledged = 0;
  #running: Statement | undefined;
  #hidesNotes = false;

  constructor(
    private readonly session: MysqlSession,
    private readonly columns: Column[],
  ) {}

  async start(...sql: Uint8Array[]): Promise<Statement> {
    await this.finish();
    // The server adds a note for each generated value that it rounds. Our own values are checked before they are sent.
    if (!this.#hidesNotes && this.columns.some(({ feedsGenerated }) => feedsGenerated)) {
      await this.session.run('SET sql_notes = 0');
      this.#hidesNotes = true;
    }
    this.#running = { exchange: new Exchange(this.session), blanks: 0 };
    await this.#running.exchange.sendCommand(COM_QUERY, ...sql);
    return this.#running;
  }

  async finish(): Promise<number> {
    if (this.#running)
      this.acknowledged += await finishStatement(this.session, this.#running, this.columns, this.acknowledged);
    this.#running = undefined;
    return this.acknowledged;
  }

  async end(): Promise<number> {
    await this.finish();
    if (this.#hidesNotes) await this.session.run('SET sql_notes = 1');
    return this.acknowledged;
  }
}

/** If `payloads` throws, the end of the file is never sent, because the server would then load the rows that it has. */
export async function loadData(
  session: MysqlSession,
  destination: Destination,
  payloads: AsyncIterable<Payload>,
): Promise<number> {
  const statements = new Statements(session, destination.columns);
  let file: Statement | undefined;
  let rows = 0;
  for await (const payload of payloads) {
    if (!file) {
      file = await statements.start(Buffer.from(loadStatement(destination)));
      if ((await file.exchange.receive()).bytes[0] !== WANTS_FILE)
        throw session.lost(new Error('it did not ask for the rows'));
    }
    for (let at = 0; at < payload.bytes.length; at += FILE_PACKET) {
      await file.exchange.sendPacket(payload.bytes.subarray(at, at + FILE_PACKET));
    }
    rows += payload.rows;
    file.blanks += countBlanks(destination.columns, payload.bytes);
    if (rows < destination.batchSize && file.blanks < MOST_BLANKS) continue;
    await file.exchange.sendPacket(END_OF_FILE);
    file = undefined;
    rows = 0;
  }
  await file?.exchange.sendPacket(END_OF_FILE);
  return statements.end();
}

/** Cuts a list of rows, each of which ends in `),`, into the fewest lists of at most `most` bytes. A longer row stands alone. */
function* listsOf(payload: Payload, most: number): Generator<Payload, void, void> {
  const { bytes } = payload;
  if (bytes.length <= most) return yield payload;
  let [start, end, rows, quoted] = [0, 0, 0, false];
  for (let at = 0; at < bytes.length; at++) {
    if (bytes[at] === BACKSLASH) at++;
    else if (bytes[at] === QUOTE) quoted = !quoted;
    else if (bytes[at] === ROW_END && !quoted) {
      if (rows > 0 && at + 2 - start > most) {
        yield { bytes: bytes.subarray(start, end), rows };
        [start, rows] = [end, 0];
      }
      end = at + 2;
      rows++;
    }
  }
  yield { bytes: bytes.subarray(start), rows };
}

export async function insert(
  session: MysqlSession,
  { table, columns }: Destination,
  payloads: AsyncIterable<Payload>,
): Promise<number> {
  const statements = new Statements(session, columns);
  const into = `INTO ${qualified(table)} (${columnList(columns)}) VALUES `;
  // Only IGNORE lets a blank ENUM in. It turns the other errors into warnings, which still fail the load.
  const [strict, lenient] = [Buffer.from(`INSERT ${into}`), Buffer.from(`INSERT IGNORE ${into}`)];
  for await (const payload of payloads) {
    for (const { bytes, rows } of listsOf(payload, session.maxPacket - lenient.length - 1)) {
      const blanks = countBlanks(columns, bytes);
      const opening = blanks > 0 ? lenient : strict;
      const size = opening.length + bytes.length;
      if (size >= session.maxPacket) {
        throw new Failure(
          'LIMIT_EXCEEDED',
          `Row ${(await statements.finish()) + rows} needs an INSERT of ${size} bytes, and the target's max_allowed_packet is ` +
            `${session.maxPacket}. Raise that, or turn on local_infile.`,
          { side: 'target' },
        );
      }
      (await statements.start(opening, bytes.subarray(0, -1))).blanks = blanks;
    }
  }
  return statements.end();
}
