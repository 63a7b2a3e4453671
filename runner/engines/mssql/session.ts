import { isUtf8 } from 'node:buffer';
import { once } from 'node:events';
import type { Writable } from 'node:stream';
import type { Connection } from 'tedious';
import { Batch } from '../../batch/index.js';
import type { Rows } from '../../codec/index.js';
import { connect, type Endpoint, type Result, Session } from '../../connection/index.js';
import { Failure, quoted, ServerRefusal } from '../../errors.js';
import { textOf } from '../../types/index.js';
import { otherSchemaAsked } from './default-schema.js';
import { nextReply, openRequest, socketOf } from './driver-hook.js';
import { authenticationOf, connector } from './login.js';
import { literal } from './sql.js';
import { MalformedReply } from './tds/cursor.js';
import { rowDecoder } from './tds/decoder.js';
import { NO_TRANSACTION, Reply, type ServerError } from './tds/reply.js';
import type { WireColumn } from './tds/type-info.js';
import { neutralType } from './types.js';

export const LOCK_TIMEOUT = '1222';

const SQL_BATCH = 0x01;
const BULK_LOAD = 0x07;
const TRANSACTION_MANAGER = 0x0e;
const BEGIN = 'BEGIN TRANSACTION';
const COMMIT = 'COMMIT TRANSACTION';
/**
 * These two statements are sent as transaction manager requests, as Microsoft's drivers send them. The server must name
 * the transaction in its reply to such a request.
 */
const MANAGER_REQUESTS = new Map([
  [BEGIN, Buffer.of(5, 0, 0, 0)],
  [COMMIT, Buffer.of(7, 0, 0, 0)],
]);
/** From this severity on, the server closes the connection. */
const FATAL = 20;
const DENIED = [229, 230, 262, 297, 300, 916, 1088, 2557];
/** A longer write is sent in pieces, so that stall detection sees its progress. */
const WRITE_PIECE = 256 * 1024;
const ROWS_PER_TEXT_BATCH = 64;

export interface NamedResult extends Result {
  columns: WireColumn[];
}

/** Returns a condition that is true if another session in this database holds the application lock. */
export function isHeld(resource: string): string {
  return `APPLOCK_TEST('public', ${literal(`rowferry-${resource}`)}, 'Exclusive', 'Session') = 0`;
}

function smallDecoder(columns: WireColumn[]): ReturnType<typeof rowDecoder> {
  const types = columns.map(({ type }) => type);
  return rowDecoder(new Batch(columns.length, ROWS_PER_TEXT_BATCH), types);
}

/** tedious only performs the login. After that, every request and reply goes through the codec in `tds/`. */
export class MssqlSession extends Session {
  user = '';
  defaultSchema: string | undefined;
  #transaction: Buffer = NO_TRANSACTION;
  #began = false;
  #id = '';

  /** With `watchedId`, this is a helper session that watches the session with that id. */
  private constructor(
    private readonly connection: Connection,
    endpoint: Endpoint,
    run: AbortController,
    private readonly watchedId?: string,
  ) {
    super(endpoint, run, socketOf(connection), watchedId !== undefined);
  }

  static async open(endpoint: Endpoint, run: AbortController): Promise<MssqlSession> {
    // Invalid login settings are checked first, so that they are reported as such and not as a failed connection.
    authenticationOf(endpoint);
    const session = new MssqlSession(await connect(connector, endpoint, run.signal), endpoint, run);
    // The server's `user options` may have turned row counts off.
    const [[version, database, user, schema, id]] =
      await session.query(`SET NOCOUNT OFF; SET LOCK_TIMEOUT ${endpoint.lockMs};
      SELECT @@VERSION, DB_NAME(), USER_NAME(), SCHEMA_NAME(), @@SPID`);
    session.version = version!.replace(/\s*\n[^]*/, '');
    session.database = database!;
    session.user = user!;
    session.defaultSchema = schema ?? undefined;
    session.#id = id!;
    const refusal = otherSchemaAsked(endpoint, schema);
    if (refusal) {
      await session.close();
      throw refusal;
    }
    await session.lock(session.tag, 0);
    return session;
  }

  /** Takes an application lock for the session. Returns false if the lock was still busy after `waitMs`. */
  async lock(resource: string, waitMs: number): Promise<boolean> {
    const status = await this.value(`DECLARE @status int;
      EXEC @status = sp_getapplock ${literal(`rowferry-${resource}`)}, 'Exclusive', 'Session', ${waitMs}; SELECT @status`);
    return Number(status) >= 0;
  }

  async unlock(resource: string): Promise<void> {
    await this.run(`EXEC sp_releaseapplock ${literal(`rowferry-${resource}`)}, 'Session'`);
  }

  /** Begins a transaction unless one is open. */
  async begin(): Promise<void> {
    if (!this.#began) await this.run(BEGIN);
    this.#began = true;
  }

  async commit(): Promise<void> {
    if (!this.#began) return;
    this.#requireTransaction();
    this.#began = false;
    await this.runCommit(COMMIT);
  }

  async rollBack(): Promise<void> {
    this.#began = false;
    await this.run('IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION');
  }

  /**
   * Some errors make SQL Server roll the transaction back. Later statements would then autocommit, so they are refused.
   */
  #requireTransaction(): void {
    if (this.#began && this.#transaction === NO_TRANSACTION)
      throw this.refusal('SERVER_REFUSED', ['it rolled the transaction back'], '3902');
  }

  /** Runs a statement, and returns false if a lock that it needs was still busy after `waitMs`. */
  async tryLocking(sql: string, waitMs: number): Promise<boolean> {
    await this.run(`SET LOCK_TIMEOUT ${waitMs}`);
    const error = await this.run(sql).then(
      () => undefined,
      (refusal: Error) => refusal,
    );
    if (error && !(error instanceof ServerRefusal)) throw error;
    await this.run(`SET LOCK_TIMEOUT ${this.endpoint.lockMs}`).catch((later: Error) => Promise.reject(error ?? later));
    if (error && error.serverCode !== LOCK_TIMEOUT) throw error;
    return !error;
  }

  /** Runs a batch, and returns its last result with at most `most` rows. */
  async result(sql: string, most = Infinity): Promise<NamedResult> {
    let last: { columns: WireColumn[]; rows: Rows } = { columns: [], rows: [] };
    const reply = new Reply((columns) => {
      last = { columns, rows: [] };
      return smallDecoder(columns);
    });
    for await (const batch of this.request(sql, reply))
      last.rows.push(...this.#textRows(batch, last.columns, most - last.rows.length));
    return { ...last, count: reply.count };
  }

  /** Runs a batch, and returns the informational messages that the server sent. */
  async notices(sql: string): Promise<string[]> {
    const notices: string[] = [];
    const reply = new Reply(smallDecoder, (message) => notices.push(message));
    for (const batches = this.request(sql, reply); !(await batches.next()).done;);
    return notices;
  }

  #textRows({ vectors, rows }: Batch, columns: WireColumn[], most: number): Rows {
    const types = columns.map(({ type }) => neutralType(type));
    return Array.from({ length: Math.min(rows, most) }, (_, row) =>
      vectors.map((vector, i) => {
        if (!vector.valid[row]) return null;
        if (types[i].kind === 'binary' || isUtf8(vector.bytesAt(row))) return textOf(types[i], vector, row);
        throw this.abandon(
          new Failure(
            'VALUE_UNREADABLE',
            `A value of ${quoted(columns[i].name)} is not valid text. Select it as varbinary, or split on another key.`,
            { side: this.endpoint.side, column: columns[i].name },
          ),
        );
      }),
    );
  }

  /** Returns rows keyed by column name, which suits catalog views that gain columns with each version. */
  async records(sql: string): Promise<Partial<Record<string, string>>[]> {
    const { columns, rows } = await this.result(sql);
    return rows.map((row) =>
      Object.fromEntries(columns.map(({ name }, i) => [name.toLowerCase(), row[i] ?? undefined])),
    );
  }

  /** Sends a batch of SQL. The generator finishes normally only after the server has reported success. */
  async *request(sql: string, reply: Reply): AsyncGenerator<Batch> {
    this.#requireTransaction();
    // ALL_HEADERS has a single header, which gives the transaction descriptor and one outstanding request.
    const headers = Buffer.from(
      '16000000' + '12000000' + '0200' + this.#transaction.toString('hex') + '01000000',
      'hex',
    );
    const managed = MANAGER_REQUESTS.get(sql);
    const request = openRequest(this.connection, managed ? TRANSACTION_MANAGER : SQL_BATCH);
    await this.#write(request, Buffer.concat([headers, managed ?? Buffer.from(sql, 'utf16le')]));
    request.end();
    yield* this.#follow(reply);
  }

  /**
   * Sends the rows for an INSERT BULK, and returns the server's count. If `pieces` throws, the session must be closed.
   */
  async bulkLoad(pieces: AsyncIterable<Uint8Array>): Promise<number> {
    const request = openRequest(this.connection, BULK_LOAD);
    for await (const bytes of pieces) await this.#write(request, bytes);
    request.end();
    // A trigger may return a result, which is read and discarded.
    const reply = new Reply(smallDecoder);
    for (const batches = this.#follow(reply); !(await batches.next()).done;);
    return reply.count;
  }

  async #write(request: Writable, bytes: Uint8Array): Promise<void> {
    for (let at = 0; at < bytes.length; at += WRITE_PIECE) {
      if (!request.write(Buffer.from(bytes.subarray(at, at + WRITE_PIECE))))
        await this.call(() => once(request, 'drain'));
    }
  }

  async *#pieces(): AsyncGenerator<Buffer> {
    const pieces = (await this.call(() => nextReply(this.connection)))[Symbol.asyncIterator]() as AsyncIterator<Buffer>;
    for (let next; !(next = await this.call(() => pieces.next())).done;) yield next.value;
  }

  async *#follow(reply: Reply): AsyncGenerator<Batch> {
    try {
      yield* reply.read(this.#pieces());
    } catch (error) {
      // The rest of the reply is unread, so the connection cannot be used again.
      throw error instanceof MalformedReply ? this.lost(error) : this.abandon(error as Error);
    }
    this.#transaction = reply.transaction ?? this.#transaction;
    if (reply.errors.length > 0) throw this.#explain(reply.errors);
  }

  #explain(errors: ServerError[]): Error {
    const messages = [...new Set(errors.map(({ message }) => message))];
    if (errors.some(({ severity }) => severity >= FATAL)) return this.lost(new Error(messages.join(' ')));
    const code = String(errors[0].number);
    if (errors.some(({ number }) => DENIED.includes(number))) return this.refusal('PERMISSION_DENIED', messages, code);
    return this.refusal(code === LOCK_TIMEOUT ? 'LOCK_TIMEOUT' : 'SERVER_REFUSED', messages, code);
  }

  protected override send(sql: string): Promise<Result> {
    return this.result(sql);
  }

  protected override refusalOf(error: unknown): ServerRefusal | undefined {
    return error instanceof ServerRefusal ? error : undefined;
  }

  protected override sayGoodbye(): Promise<void> {
    return Promise.resolve(this.connection.close());
  }

  protected override async openHelper(run: AbortController): Promise<Session> {
    return new MssqlSession(await connect(connector, this.endpoint, run.signal), this.endpoint, run, this.#id);
  }

  /**
   * Without VIEW SERVER STATE, other sessions are hidden. A session then counts as working as long as it holds its
   * lock.
   */
  protected override async isWorking(tag: string): Promise<boolean> {
    const session = `session_id = ${this.watchedId}`;
    const working = await this.query(`SELECT 1 WHERE ${isHeld(tag)} AND NOT EXISTS (SELECT 1 FROM sys.dm_exec_sessions
      WHERE ${session} AND status = 'sleeping')`);
    if (working.length === 0) return false;
    return (await this.value(`SELECT wait_type FROM sys.dm_exec_requests WHERE ${session}`)) !== 'ASYNC_NETWORK_IO';
  }

  /** SQL Server reuses session ids. While the session still holds its lock, the id cannot belong to another session. */
  protected override async terminate(tag: string): Promise<void> {
    await this.run(`IF ${isHeld(tag)} KILL ${this.watchedId}`);
  }
}
