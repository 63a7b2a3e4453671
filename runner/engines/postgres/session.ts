import './navigator-polyfill.js';
import type { Socket } from 'node:net';
import pg from 'pg';
import type { Rows } from '../../codec/index.js';
import {
  connect,
  type Endpoint,
  type Result,
  Rounds,
  Session,
  type Spares,
  together,
  type Wire,
} from '../../connection/index.js';
import { isRefusal, type RefusalCode, type ServerRefusal, type Subject, unlessRefused } from '../../errors.js';
import { displayName, OWN_PREFIX } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { ScriptResult } from '../api/index.js';
import { connectorFor, type Purpose } from './connect.js';
import { processIdOf, socketOf } from './driver-hook.js';
import { RESET, resetSuffices } from './reset.js';
import { byteEncoding } from './sql-ascii.js';
import { literal } from './sql.js';

export const LOCK_NOT_AVAILABLE = '55P03';

/** Only the login role may see and end its own sessions, so this drops any role that was set on connecting. */
const AS_LOGIN = 'SET LOCAL ROLE NONE;';

const NOT_UTF8_ADVICE =
  "The database's encoding is SQL_ASCII. Its rows may hold any bytes, but names, definitions, a query's own result, and keys by which rows are split or marked must be UTF-8. Correct the value, or choose another key or --method None.";

export type ErrorFields = Pick<
  pg.DatabaseError,
  'message' | 'code' | 'detail' | 'hint' | 'where' | 'routine' | 'schema' | 'table' | 'column'
>;

const connector = connectorFor('sql');

/** Returns a query for the session that holds the advisory lock named by a tag. */
export function holderOf(tag: string): string {
  return `SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 1
    AND classid = ${BigInt(tag) >> 32n} AND objid = ${BigInt(tag) & 0xffffffffn}
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`;
}

/** An error about a constraint names its table and column. A work table's name would mean nothing to the user. */
function subjectOf({ schema, table, column }: ErrorFields): Subject {
  const isUsers = schema !== undefined && table !== undefined && !table.startsWith(OWN_PREFIX);
  return { ...(isUsers && { table: displayName({ schema, name: table }) }), ...(column !== undefined && { column }) };
}

/**
 * A session does all its work in transactions with local settings, so that nothing leaks to other clients of a
 * connection pooler. The exception is a session from `openLasting`.
 */
export class PostgresSession extends Session {
  versionNumber = 0;
  user = '';
  defaultSchema: string | undefined;
  /** The encoding in which the bytes of a SQL_ASCII database are read. It is undefined for any other database. */
  byteEncoding: string | undefined;
  readonly pipelines = true;
  /** What is known of the server's built-in types. They cannot change, so this stays with the connection. */
  builtIn = { byOid: new Map<string, Column>(), byNative: new Map<string, Column>() };
  #inTransaction = false;
  #beginning: Promise<void> | undefined;
  readonly #rounds = new Rounds((queries: pg.QueryArrayConfig[]) => {
    const socket = socketOf(this.client);
    socket.cork();
    const replies = queries.map((query) => this.client.query<Rows[number]>(query));
    socket.uncork();
    return Promise.allSettled(replies);
  });

  private constructor(
    private readonly client: pg.Client,
    endpoint: Endpoint,
    run: AbortController,
    helper: boolean,
  ) {
    super(endpoint, run, socketOf(client), helper);
    client.on('error', this.onError);
  }

  static async open(endpoint: Endpoint, run: AbortController, offered?: Spares): Promise<PostgresSession> {
    // What the user's own SQL calls is not in the catalog, so there is no telling whether a reset would undo it.
    const spares = endpoint.callsFunctions || offered?.isUseless ? undefined : offered;
    const reused = await spares?.take(endpoint, run);
    if (reused instanceof PostgresSession) return reused;
    return new PostgresSession(await connect(connector, endpoint, run.signal), endpoint, run, false).#open(spares);
  }

  async #open(spares: Spares | undefined): Promise<PostgresSession> {
    await this.begin();
    if (!spares) return this;
    // A database may hide its functions from the account.
    const asking = this.withSavepoint(() => this.value(resetSuffices(processIdOf(this.client))));
    if ((await unlessRefused(asking)) === 't') this.#leaveTo(spares);
    else spares.isUseless = true;
    return this;
  }

  #leaveTo(spares: Spares): void {
    const reset = (): string => (this.#inTransaction || this.#beginning ? `ROLLBACK; ${RESET}` : RESET);
    this.reuse = {
      spares,
      release: async () => {
        await this.send(reset());
        this.#inTransaction = false;
      },
      reopen: async (endpoint, run, isReleased) => {
        const next = new PostgresSession(this.client.off('error', this.onError), endpoint, run, false);
        next.builtIn = this.builtIn;
        await together(
          next,
          async () => isReleased || next.run(reset()),
          () => next.begin(),
        );
        next.#leaveTo(spares);
        return next;
      },
    };
  }

  /**
   * Opens a session for change capture, which cannot go through a pooler. Its settings last for the whole session, it
   * may write, and each statement commits by itself.
   */
  static async openLasting(endpoint: Endpoint, run: AbortController, purpose: Purpose): Promise<PostgresSession> {
    const session = new PostgresSession(
      await connect(connectorFor(purpose), endpoint, run.signal),
      endpoint,
      run,
      false,
    );
    await session.#configure('', false);
    // The server would otherwise end the stream at the first change whose bytes are not UTF-8.
    if (purpose === 'replication' && session.byteEncoding) await session.run("SET client_encoding = 'SQL_ASCII'");
    return session;
  }

  /** Begins a transaction, unless one is open. */
  async begin(): Promise<void> {
    if (this.#inTransaction) return;
    this.#beginning ??= this.#start('BEGIN ISOLATION LEVEL READ COMMITTED').finally(
      () => (this.#beginning = undefined),
    );
    await this.#beginning;
  }

  /**
   * Runs statements in the open transaction, or in one that begins in the same round trip. If that BEGIN failed, they
   * would commit by themselves. So they follow a SAVEPOINT, which the server refuses outside a transaction.
   */
  async queryInTransaction(sql: string): Promise<Rows> {
    if (this.#inTransaction) return this.query(sql);
    const guarded = `SAVEPOINT begun; RELEASE begun; ${sql}`;
    return (
      await together(
        this,
        () => this.begin(),
        () => this.query(guarded),
      )
    )[1];
  }

  async beginSnapshot(token: string | undefined): Promise<void> {
    const adopt = token === undefined ? '' : `; SET TRANSACTION SNAPSHOT ${literal(token)}`;
    await this.#start(`ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ${adopt}`);
  }

  async #start(opening: string): Promise<void> {
    await this.#configure(`${opening};`, true);
    this.#inTransaction = true;
  }

  async #configure(opening: string, local: boolean): Promise<void> {
    const { side, lockMs, searchPath, visibleRowsOnly, extras } = this.endpoint;
    const settings = {
      statement_timeout: '0',
      transaction_timeout: '0',
      idle_in_transaction_session_timeout: '0',
      lock_timeout: String(lockMs),
      // With these, the server ends the session and frees its locks when this process is killed or cut off.
      client_connection_check_interval: '500',
      tcp_keepalives_idle: '30',
      tcp_keepalives_interval: '10',
      tcp_keepalives_count: '9',
      // With row_security off, a query fails if a policy would hide rows from it.
      row_security: visibleRowsOnly ? 'on' : 'off',
      client_encoding: 'UTF8',
      client_min_messages: 'error',
      // JIT compilation of a catalog query can take longer than a small transfer.
      jit: 'off',
      extra_float_digits: '3',
      // The user's order of day and month applies to the dates in their SQL.
      datestyle: ['ISO', ...(/\b(dmy|mdy|ymd|euro\w*|us)\b/i.exec(extras.datestyle ?? '')?.slice(1) ?? [])].join(', '),
      ...(extras.timezone && { timezone: extras.timezone }),
      intervalstyle: 'iso_8601',
      bytea_output: 'hex',
      array_nulls: 'on',
      xmloption: 'content',
      // The default cost is for spinning disks. With it, changing 1% of a table's rows by key scans the whole table.
      ...(side === 'target' && !this.endpoint.runsScripts && { random_page_cost: '1.1' }),
      ...(local && side === 'source' && { transaction_read_only: 'on' }),
      ...(!local && {
        idle_session_timeout: '0',
        default_transaction_read_only: 'off',
        default_transaction_isolation: 'read committed',
      }),
      ...(searchPath && { search_path: searchPath }),
    };
    const pairs = Object.entries(settings).map(([name, value]) => `('${name}', ${literal(value)})`);
    const [[version, number, database, user, schema, encoding]] = await this.query(`${opening}
      SELECT set_config(name, value, ${local}) FROM (VALUES ${pairs.join(', ')}) AS s(name, value)
      WHERE current_setting(name, true) IS NOT NULL
        AND NOT (name = 'client_connection_check_interval' AND version() ~* 'windows|mingw|msvc|Visual C');
      SELECT version(), current_setting('server_version_num'), current_database(), current_user, current_schema(),
        current_setting('server_encoding'),
        ${local ? 'pg_advisory_xact_lock' : 'pg_advisory_lock'}(${this.tag})`);
    this.version = version!;
    this.versionNumber = Number(number);
    this.database = database!;
    this.user = user!;
    this.defaultSchema = schema ?? undefined;
    this.byteEncoding = byteEncoding(encoding!, this.endpoint);
  }

  borrowWire(): Wire {
    return this.borrow(socketOf(this.client));
  }

  /** Takes the socket for an exchange in which both ends may send at any time. The driver never gets it back. */
  takeSocket(): { wire: Wire; socket: Socket } {
    return { wire: this.borrowWire(), socket: socketOf(this.client) };
  }

  async commit(): Promise<void> {
    if (!this.#inTransaction) return;
    // COMMIT is sent by itself, because the server runs the rest of a batch even after its client is killed.
    const { command } = await this.runCommit('COMMIT');
    this.#inTransaction = false;
    if (command !== 'COMMIT')
      throw this.refusal('SERVER_REFUSED', ['the transaction had failed, and was rolled back'], '25P02');
  }

  /**
   * Runs a statement and commits, in one round trip. The server does both even if its client is killed meanwhile, so
   * neither the statement nor the open transaction may change any rows.
   */
  async commitAlone(sql: string): Promise<void> {
    await this.queryInTransaction(`${sql}; COMMIT`);
    this.#inTransaction = false;
  }

  /** Runs statements whose refusal should not end the transaction. */
  async withSavepoint<T>(work: () => Promise<T>): Promise<T> {
    await this.begin();
    await this.run('SAVEPOINT tentative');
    try {
      const result = await work();
      await this.run('RELEASE tentative');
      return result;
    } catch (error) {
      // If the connection is gone, the rollback fails too, and the first error is the one to report.
      await this.run('ROLLBACK TO tentative; RELEASE tentative').catch(() => {});
      throw error;
    }
  }

  /** Runs a statement, and returns false if a lock that it needs was not granted within `waitMs`. */
  async tryLocking(sql: string, waitMs: number): Promise<boolean> {
    const timeout = (ms: number): string => `SET LOCAL lock_timeout = ${ms}`;
    try {
      await this.queryInTransaction(
        `SAVEPOINT locking; ${timeout(waitMs)}; ${sql}; ${timeout(this.endpoint.lockMs)}; RELEASE locking`,
      );
      return true;
    } catch (error) {
      // If the connection is gone, the rollback fails too, and the first error is the one to report.
      await this.run('ROLLBACK TO locking; RELEASE locking').catch(() => {});
      if (isRefusal(error, LOCK_NOT_AVAILABLE)) return false;
      throw error;
    }
  }

  /** Runs a query through the extended protocol, which accepts exactly one statement. */
  single(text: string, values: unknown[] = []): Promise<{ rows: Rows; fields: pg.FieldDef[] }> {
    const config = { text, values, rowMode: 'array', queryMode: 'extended' } as const;
    return this.call(() => this.#rounds.ask(config));
  }

  /** Prepares for statements that cannot run in a transaction. Its settings and its lock last for the whole session. */
  async leaveTransactions(): Promise<void> {
    await this.run(
      `ROLLBACK; SELECT pg_advisory_lock(${this.tag}); SET statement_timeout = 0; SET lock_timeout = ${this.endpoint.lockMs}`,
    );
    this.#inTransaction = false;
  }

  /** Runs statements, and keeps only the row count and the first row of the last result. */
  runForSummary(sql: string): Promise<ScriptResult> {
    const firsts = new Map<unknown, ScriptResult['first']>();
    const ended = (): Promise<pg.QueryResult | pg.QueryResult[]> =>
      new Promise((resolve, reject) => {
        const query = this.client.query(new pg.Query<NonNullable<ScriptResult['first']>>(sql));
        query.on('row', (row, result) => firsts.has(result) || firsts.set(result, row));
        query.on('error', reject).on('end', resolve);
      });
    return this.call(ended).then((results) => {
      const last = [results].flat().at(-1)!;
      const first = firsts.get(last);
      // A flow's condition would treat the text "f" as true, so booleans are spelled out.
      for (const { name } of last.fields.filter(({ dataTypeID }) => dataTypeID === Number(pg.types.builtins.BOOL))) {
        if (first?.[name]) first[name] = String(first[name] === 't');
      }
      return { rows: last.rowCount ?? 0, first };
    });
  }

  explain(fields: ErrorFields): ServerRefusal {
    const { message, code = '', detail, hint, where, routine } = fields;
    const refusal = (reason: RefusalCode, advice?: string): ServerRefusal =>
      this.refusal(reason, [message, detail, where, advice], code, subjectOf(fields));
    if (routine === 'check_enable_rls' && this.endpoint.side === 'source') return refusal('HIDDEN_DATA');
    if (code === LOCK_NOT_AVAILABLE) return refusal('LOCK_TIMEOUT');
    if (routine === 'aclcheck_error') return refusal('PERMISSION_DENIED', hint);
    return refusal('SERVER_REFUSED', code === '22021' && this.byteEncoding ? NOT_UTF8_ADVICE : hint);
  }

  protected override async send(text: string): Promise<Result> {
    const results = await this.#rounds.ask({ text, rowMode: 'array' });
    const last = [results].flat().at(-1)!;
    return { rows: last.rows, count: last.rowCount ?? 0, command: last.command };
  }

  protected override refusalOf(error: unknown): ServerRefusal | undefined {
    const fatal = !(error instanceof pg.DatabaseError) || /^(57P|08)/.test(error.code ?? '');
    return fatal ? undefined : this.explain(error);
  }

  protected override async sayGoodbye(): Promise<void> {
    if (this.#inTransaction) await this.send('ROLLBACK');
    await this.client.end();
  }

  protected override async openHelper(run: AbortController): Promise<Session> {
    return new PostgresSession(await connect(connector, this.endpoint, run.signal), this.endpoint, run, true);
  }

  protected override async isWorking(tag: string): Promise<boolean> {
    const working = await this.query(`${AS_LOGIN} SELECT 1 FROM pg_stat_activity WHERE pid IN (${holderOf(tag)})
      AND state NOT LIKE 'idle%' AND coalesce(wait_event_type, '') <> 'Client'`);
    return working.length > 0;
  }

  protected override async terminate(tag: string): Promise<void> {
    await this.run(`${AS_LOGIN} SELECT pg_terminate_backend(pid) FROM (${holderOf(tag)}) AS holder`);
  }
}
