import type { Endpoint } from '../../../connection/index.js';
import { Failure, isRefusal } from '../../../errors.js';
import { displayName } from '../../../sql/index.js';
import type {
  Captured,
  ChangeLog,
  Following,
  Identity,
  LogEvent,
  LogStatus,
  Position,
  TableName,
} from '../../api/index.js';
import { withReadLocks } from '../read-locks.js';
import { MysqlSession } from '../session.js';
import { isTable, literal, qualified } from '../sql.js';
import { cellParser } from './cells.js';
import { charsetOf, textDecoder, type TextDecoder } from './charsets.js';
import { checkCapture } from './checks.js';
import { Dump, FIRST_EVENT, LogGone } from './dump.js';
import { endOfLog, findFile, listFiles, stampOf } from './files.js';
import { isAfter, toPlace, toPosition } from './position.js';
import { Transactions } from './transactions.js';

const NO_BINARY_LOG = '1381';

/** The server keeps nothing for a reader of its binary log, and removes files by their age alone. */
class BinaryLog implements ChangeLog {
  readonly hidesCascades = true;
  readonly parserFor = cellParser;
  readonly #lock: string;
  readonly #checked = new Map<string, string | null>();

  constructor(
    private readonly session: MysqlSession,
    private readonly run: AbortController,
    readonly origin: string,
    pipeline: string,
  ) {
    this.#lock = literal(`rowferry-pipeline-${pipeline}`);
  }

  async claim(waitMs: number): Promise<boolean> {
    return (await this.session.value(`SELECT GET_LOCK(${this.#lock}, ${Math.ceil(waitMs / 1000)})`)) === '1';
  }

  async check(tables: TableName[]): Promise<Identity[]> {
    for (const table of tables) this.#checked.set(qualified(table), await this.#definitionOf(table));
    return checkCapture(this.session, this.run.signal, tables);
  }

  #definitionOf(table: TableName): Promise<string | null> {
    return this.session.value(`
      SELECT GROUP_CONCAT(CONCAT_WS(' ', HEX(COLUMN_NAME), COLUMN_TYPE, CHARACTER_SET_NAME) ORDER BY ORDINAL_POSITION)
      FROM information_schema.COLUMNS WHERE ${isTable(table)}`);
  }

  retained(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  async keep(): Promise<void> {}

  async retain(_: TableName[], from: Position | undefined): Promise<void> {
    if (from === undefined) return;
    const { done, resume } = toPlace(from);
    for (const point of new Set([resume, done])) await findFile(this.session, this.run.signal, point);
  }

  /** Every transaction that writes the tables is either in the snapshots and before the position, or in neither. */
  async shareSnapshot(
    tables: TableName[],
    join: (token: string) => Promise<void>,
  ): Promise<{ position: Position; marks: string[] }> {
    const { session } = this;
    const locking = { tables, waitMs: session.endpoint.lockMs, mayFlush: true };
    const { name, file, offset } = await withReadLocks(session, this.run, locking, async () => {
      await join('');
      return endOfLog(session);
    });
    // DDL since the check lies before the position, so the log would not show it, and rows would be read with the old
    // types.
    for (const table of tables) {
      const checked = this.#checked.get(qualified(table));
      if (checked && checked !== (await this.#definitionOf(table)))
        throw new Failure(
          'SOURCE_CHANGED',
          `${qualified(table)} was altered while its copy was being prepared. Run this again.`,
          { side: 'source', table: displayName(table) },
        );
    }
    const stamp = await stampOf(session, this.run.signal, name);
    // A stamp has whole seconds. If the log were reset in the second in which this file was created, the new file would
    // get the same stamp, so that second is waited out.
    if (stamp.startsWith(`${await session.value('SELECT UNIX_TIMESTAMP()')}-`)) await session.run('DO SLEEP(1)');
    return { position: toPosition({ file, offset, stamp }), marks: tables.map(() => '') };
  }

  async #decodersFor(tables: Captured[]): Promise<Map<string, TextDecoder>> {
    const decoders = new Map<string, TextDecoder>();
    for (const charset of new Set(tables.flatMap(({ columns }) => columns.map(charsetOf))))
      if (charset) decoders.set(charset, await textDecoder(this.session, charset));
    return decoders;
  }

  async *follow({ tables, from: position, untilCaughtUp }: Following): AsyncIterable<LogEvent[]> {
    const { session } = this;
    const run = this.run.signal;
    const from = toPlace(position);
    const end = untilCaughtUp ? await endOfLog(session) : undefined;
    const fileName = await findFile(session, run, from.resume);
    if (end && !isAfter(end, from.done)) {
      yield [{ kind: 'commit', position }];
      return;
    }

    const ignoresCase = (await session.value('SELECT @@lower_case_table_names')) !== '0';
    const transactions = new Transactions({ tables, from, ignoresCase, decoders: await this.#decodersFor(tables) });
    const isBehind = (): boolean => !end || isAfter(end, transactions.done);
    // A request has 32 bits for the offset, and one transaction can take a file past that.
    const offset = from.resume.offset < 2 ** 32 ? from.resume.offset : FIRST_EVENT;
    const dump = await Dump.open(session.endpoint, run, fileName, offset);
    try {
      while (isBehind()) {
        await dump.read((event) => {
          transactions.add(event);
          return isBehind();
        });
        const events = transactions.flush();
        if (events.length > 0) yield events;
        run.throwIfAborted();
      }
    } finally {
      await dump.close();
    }
  }

  acknowledge(): void {}

  async status(position: Position | undefined): Promise<LogStatus> {
    const running = (await this.session.value(`SELECT IS_USED_LOCK(${this.#lock})`)) !== null;
    const status: LogStatus = { behindBytes: 0, retainedBytes: 0, running };
    const done = position === undefined ? undefined : toPlace(position).done;
    try {
      for (const { file, size } of await listFiles(this.session)) {
        status.retainedBytes += size;
        if (done && file >= done.file) status.behindBytes += Math.max(size - (file === done.file ? done.offset : 0), 0);
      }
      await this.retain([], position);
    } catch (error) {
      if (!(error instanceof LogGone || isRefusal(error, NO_BINARY_LOG))) throw error;
      status.lost = (error instanceof LogGone ? error : new LogGone('it is turned off')).message;
    }
    return status;
  }

  async drop(): Promise<void> {}

  close(): Promise<void> {
    return this.session.close();
  }
}

export async function openLog(endpoint: Endpoint, pipeline: string, run: AbortController): Promise<ChangeLog> {
  const session = await MysqlSession.open(endpoint, run);
  // MariaDB has no unique server id, but the stamp in a position also tells two servers apart.
  const server = await session.value(`SELECT ${session.isMariaDb ? '@@server_id' : '@@server_uuid'}`);
  return new BinaryLog(session, run, `mysql ${server}/${session.database}`, pipeline);
}
