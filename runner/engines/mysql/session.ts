import type mysql from 'mysql2';
import type { Rows } from '../../codec/index.js';
import {
  connect,
  type Endpoint,
  isBorrowed,
  type Outcome,
  type Result,
  Rounds,
  Session,
  type Spares,
  together,
  Wire,
} from '../../connection/index.js';
import { Failure, isRefusal, type ServerRefusal } from '../../errors.js';
import type { ScriptResult } from '../api/index.js';
import { connector, serverCode } from './connect.js';
import { greetsAsMariaDb, prepare, socketOf, type Statement } from './driver-hook.js';
import { FATAL_CODES } from './packets.js';
import { RESET, resetConnection } from './pipeline.js';
import { type Request, sendRequests } from './requests.js';

export const LOCK_WAIT_TIMEOUT = '1205';
export const DEADLOCK = '1213';
export const ACCESS_DENIED = ['1044', '1142', '1143', '1227'];

const LONGEST_TIMEOUT = 2_147_483;
const WAITING_FOR_CLIENT = "'Reading from net', 'Writing to net', 'Receiving from client', 'Sending to client'";

/** The target is strict, and replaces no value: an id of zero stays zero, and an invalid date is stored as it is. */
const TARGET_SQL_MODE = "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION'";
/**
 * Users' queries run in the server's own modes, except those that pad text or that zero an invalid date in a subquery.
 */
const USERS_SQL_MODE = `CONCAT(REGEXP_REPLACE(CONCAT(@@sql_mode, ','),
  '(PAD_CHAR_TO_FULL_LENGTH|NO_ZERO_DATE|NO_ZERO_IN_DATE|TRADITIONAL),|^,', ''), 'ALLOW_INVALID_DATES')`;

export function holderOf(tag: string): string {
  return `IS_USED_LOCK('rowferry-session-${tag}')`;
}

const NO_RESULT: Result = { rows: [], count: 0 };

export class MysqlSession extends Session {
  isMariaDb = false;
  /** The current account, spelled as GRANT needs it. */
  account = '';
  allowsLocalInfile = false;
  maxPacket = 0;
  /** MariaDB's own drivers pipeline commands. MySQL does not promise to take that, nor does every proxy. */
  readonly pipelines: boolean;
  /** The server's collations cannot change while it runs, so they stay with the connection. */
  collations: Set<string> | undefined;
  #hasInitConnect = false;
  #transaction: 'none' | 'due' | 'open' = 'none';
  readonly #rounds = new Rounds((requests: Request[]) => this.#exchange(requests));

  private constructor(
    private readonly connection: mysql.Connection,
    endpoint: Endpoint,
    run: AbortController,
    helper: boolean,
  ) {
    super(endpoint, run, socketOf(connection), helper);
    connection.on('error', this.onError);
    // A script's statement may have several results.
    this.pipelines = greetsAsMariaDb(connection) && !endpoint.runsScripts;
  }

  static async open(endpoint: Endpoint, run: AbortController, spares?: Spares): Promise<MysqlSession> {
    const reused = await spares?.take(endpoint, run);
    if (reused instanceof MysqlSession) return reused;
    const session = new MysqlSession(await connect(connector, endpoint, run.signal), endpoint, run, false);
    await session.#identify();
    await session.#configure();
    return session.#leaveTo(spares);
  }

  #leaveTo(spares: Spares | undefined): MysqlSession {
    // A reset undoes what the server's init_connect has set, and does not run it again.
    if (!spares || this.#hasInitConnect) return this;
    this.reuse = {
      spares,
      release: async () => {
        await this.#rounds.ask(this.#resetting());
      },
      reopen: async (endpoint, run, isReleased) => {
        const next = new MysqlSession(this.connection.off('error', this.onError), endpoint, run, false);
        next.isMariaDb = this.isMariaDb;
        next.collations = this.collations;
        // The names that identify the session must come in the character set that is configured.
        await together(
          next,
          async () => isReleased || next.call(() => next.#rounds.ask(next.#resetting())),
          () => next.#configure(),
          () => next.#identify(),
        );
        return next.#leaveTo(spares);
      },
    };
    return this;
  }

  /** The server takes lock timeouts in whole seconds, and one second is the least. */
  get lockSeconds(): number {
    return Math.ceil(this.endpoint.lockMs / 1000);
  }

  async #identify(): Promise<void> {
    const [[version, database, user, localInfile, maxPacket, initConnect]] = await this.query(`
      SELECT VERSION(), DATABASE(), CURRENT_USER(), @@local_infile, @@max_allowed_packet, @@init_connect,
        GET_LOCK('rowferry-session-${this.tag}', 0) LIMIT 1`);
    this.version = version!;
    this.isMariaDb = version!.includes('MariaDB');
    this.database = database ?? '';
    this.account = user!.replace(/^(.*)@(.*)$/, "'$1'@'$2'");
    this.allowsLocalInfile = localInfile === '1';
    this.maxPacket = Number(maxPacket);
    this.#hasInitConnect = Boolean(initConnect);
  }

  async #configure(): Promise<void> {
    const isSource = this.endpoint.side === 'source';
    const settings = {
      sql_mode: isSource ? USERS_SQL_MODE : this.endpoint.runsScripts ? '@@sql_mode' : TARGET_SQL_MODE,
      time_zone: "'+00:00'",
      autocommit: 1,
      completion_type: 0,
      foreign_key_checks: 1,
      unique_checks: 1,
      sql_notes: 1,
      sql_auto_is_null: 0,
      sql_safe_updates: 0,
      sql_big_selects: 1,
      group_concat_max_len: 2 ** 30,
      sql_quote_show_create: 1,
      sql_select_limit: '18446744073709551615',
      lock_wait_timeout: this.lockSeconds,
      innodb_lock_wait_timeout: this.lockSeconds,
      // One side of a transfer may wait on the other for as long as that one is at work.
      net_read_timeout: LONGEST_TIMEOUT,
      net_write_timeout: LONGEST_TIMEOUT,
      wait_timeout: LONGEST_TIMEOUT,
      ...(this.isMariaDb
        ? {
            max_statement_time: 0,
            idle_transaction_timeout: 0,
            idle_readonly_transaction_timeout: 0,
            idle_write_transaction_timeout: 0,
          }
        : { max_execution_time: 0, information_schema_stats_expiry: 0 }),
    };
    const assignments = Object.entries(settings).map(([name, value]) => `${name} = ${value}`);
    await together(
      this,
      () => this.run(`SET NAMES utf8mb4, ${assignments.join(', ')}`),
      // The server keeps only the first warnings, and the one that matters may come after many that do not.
      async () => isSource && this.queryIfAllowed('SET max_error_count = 65535'),
      () => this.run(`SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ${isSource ? ', READ ONLY' : ''}`),
    );
  }

  get inTransaction(): boolean {
    return this.#transaction !== 'none';
  }

  /** Begins a transaction, unless one is open. The server is told along with the next statement, if there is one. */
  begin(): void {
    if (this.#transaction === 'none') this.#transaction = 'due';
  }

  async commit(): Promise<void> {
    if (this.#transaction === 'open') await this.runCommit('COMMIT');
    this.#transaction = 'none';
  }

  prepare(sql: string): Promise<Statement> {
    return this.call(
      () =>
        new Promise((resolve, reject) => {
          let statement: Statement;
          const byDriver = async (): Promise<Result> => {
            statement = await prepare(this.connection, sql);
            return NO_RESULT;
          };
          this.#ask({ byDriver }).then(() => resolve(statement), reject);
        }),
    );
  }

  /** Checks a statement, and the rights that it needs, without running it. */
  async check(sql: string): Promise<void> {
    const byDriver = async (): Promise<Result> => {
      (await prepare(this.connection, sql)).close();
      return NO_RESULT;
    };
    await this.call(() => this.#ask({ byDriver, command: { sql, kind: 'check' } }));
  }

  /**
   * Returns false if a table lock that the statement needs was not granted within a second, which is MySQL's shortest
   * wait.
   */
  async tryLocking(statement: () => Promise<unknown>): Promise<boolean> {
    await this.run('SET lock_wait_timeout = 1');
    try {
      await statement();
      return true;
    } catch (error) {
      if (isRefusal(error, LOCK_WAIT_TIMEOUT)) return false;
      throw error;
    } finally {
      // If the connection is gone, this fails too, and the statement's own outcome is the one to report.
      await this.run(`SET lock_wait_timeout = ${this.lockSeconds}`).catch(() => {});
    }
  }

  /** Runs statements, and keeps only the row count and the first row of the last result. */
  runForSummary(sql: string): Promise<ScriptResult> {
    return this.call(
      () =>
        new Promise((resolve, reject) => {
          let last: ScriptResult = { rows: 0 };
          let names: string[] | undefined;
          this.connection
            .query(sql)
            .on('fields', (fields: unknown) => {
              names = (fields as { name: string }[] | undefined)?.map(({ name }) => name);
              last = { rows: 0 };
            })
            .on('result', (row: unknown) => {
              if (!names) last.rows = Number((row as mysql.ResultSetHeader).affectedRows);
              else if (last.rows++ === 0)
                last.first = Object.fromEntries(names.map((name, i) => [name, (row as Rows[number])[i]]));
            })
            .on('error', reject)
            .on('end', () => resolve(last));
        }),
    );
  }

  /** Undefined when the account lacks a right that the query needs. */
  async queryIfAllowed(sql: string): Promise<Rows | undefined> {
    try {
      return await this.query(sql);
    } catch (error) {
      if (isRefusal(error, ...ACCESS_DENIED)) return undefined;
      throw error;
    }
  }

  explain(code: number, message: string): ServerRefusal | undefined {
    if (FATAL_CODES.includes(code)) return undefined;
    const own = String(code);
    const reason = ACCESS_DENIED.includes(own)
      ? 'PERMISSION_DENIED'
      : own === LOCK_WAIT_TIMEOUT
        ? 'LOCK_TIMEOUT'
        : 'SERVER_REFUSED';
    return this.refusal(reason, [message], own);
  }

  borrowWire(): Wire {
    if (this.#transaction === 'due')
      throw new Failure('INTERNAL_ERROR', 'Rows ahead of their MySQL transaction', { side: this.endpoint.side });
    return this.borrow(socketOf(this.connection));
  }

  protected override send(sql: string): Promise<Result> {
    return this.#ask(this.#statement(sql));
  }

  #resetting(): Request {
    return { byDriver: () => resetConnection(this.#unwatchedWire()), command: RESET };
  }

  #statement(sql: string): Request {
    return { byDriver: () => this.#sendAlone(sql), command: { sql, kind: 'query' } };
  }

  #ask(request: Request): Promise<Result> {
    if (this.#transaction === 'due') {
      this.#transaction = 'open';
      // Without its transaction, each statement would commit by itself, so a failure ends the session.
      this.#rounds.ask({ ...this.#statement('START TRANSACTION'), isNeeded: true }).catch(this.onError);
    }
    return this.#rounds.ask(request);
  }

  #exchange(requests: Request[]): Promise<Outcome<Result>[]> {
    const mayPipeline = this.pipelines && !isBorrowed(socketOf(this.connection));
    return sendRequests(requests, mayPipeline ? () => this.#unwatchedWire() : undefined);
  }

  /** Each request is watched for a stall by its own caller. */
  #unwatchedWire(): Wire {
    return new Wire(socketOf(this.connection), (waiting) => waiting);
  }

  #sendAlone(sql: string): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.connection.query(sql, (error, result) => {
        if (error) reject(error);
        else if (Array.isArray(result)) resolve({ rows: result as Rows, count: result.length });
        else resolve({ rows: [], count: Number(result.affectedRows) });
      });
    });
  }

  protected override refusalOf(error: unknown): ServerRefusal | undefined {
    const code = serverCode(error);
    return code === undefined ? undefined : this.explain(code, (error as Error).message);
  }

  /**
   * The server frees locks only some time after a connection ends. The next step may need them at once, so this rolls
   * back first.
   */
  protected override async sayGoodbye(): Promise<void> {
    await this.send('ROLLBACK');
    await new Promise((resolve) => this.connection.end(resolve));
  }

  protected override async openHelper(run: AbortController): Promise<Session> {
    return new MysqlSession(await connect(connector, this.endpoint, run.signal), this.endpoint, run, true);
  }

  /** A live binary log dump sends heartbeats, so a silent one does not count as working. */
  protected override async isWorking(tag: string): Promise<boolean> {
    const working = await this.query(`SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = ${holderOf(tag)}
      AND COMMAND NOT IN ('Sleep', 'Binlog Dump') AND COALESCE(STATE, '') NOT IN (${WAITING_FOR_CLIENT}) LIMIT 1`);
    return working.length > 0;
  }

  protected override async terminate(tag: string): Promise<void> {
    const id = await this.value(`SELECT ${holderOf(tag)} LIMIT 1`);
    if (id !== null) await this.run(`KILL ${id}`);
  }
}
