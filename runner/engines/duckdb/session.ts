import { randomBytes } from 'node:crypto';
import duckdb from '@duckdb/node-bindings';
import type { Rows } from '../../codec/index.js';
import type { Endpoint } from '../../connection/index.js';
import { Failure, messageOf, ServerRefusal, shorten } from '../../errors.js';
import type { Use } from '../api/index.js';
import { IN_MEMORY } from './in-memory.js';
import { Instance } from './instance.js';
import { type InstanceLease, leaseFile } from './open-files.js';
import { isLast, runWhole } from './results.js';
import { quote } from './sql.js';

/**
 * The interrupt is repeated, because DuckDB clears it when a statement starts, and a statement may still be waiting for
 * a thread.
 */
const INTERRUPT_EVERY_MS = 20;

/** `serverCode` is DuckDB's class for the error, such as `Binder`. */
export class DuckdbRefusal extends ServerRefusal {
  /** `said` is DuckDB's full message. */
  constructor(
    readonly said: string,
    { side }: Endpoint,
  ) {
    const code = /^([\w ]+) Error:/.exec(said)?.[1] ?? '';
    const summary = said.split(/\n+(?:LINE \d+:|Possible solutions)|\n+Please try installing|\n+Stack Trace/)[0];
    const advice =
      code === 'Out of Memory'
        ? ` Give it more with --${side}connectiontype duckdb --${side}connectstring "DataSource=PATH;memory_limit=4GB".`
        : '';
    super(
      'SERVER_REFUSED',
      `The ${side} reports: ${shorten(summary.replace(/\s*\n\s*/g, ' ').trim(), 500).replace(/\.$/, '')}.${advice}`,
      code,
      { side },
    );
  }
}

/** One connection to an instance. Aborting the run interrupts its statement and rolls back its transaction. */
export class DuckdbSession {
  /** The tag is a number, because other engines look for it among their locks. */
  readonly tag = (randomBytes(8).readBigUInt64BE() >> 1n).toString();
  readonly version = `DuckDB ${duckdb.library_version()}`;
  readonly instance: Instance;
  inTransaction = false;
  readonly #calls = new Set<Promise<unknown>>();
  /**
   * Statements and results keep their database open until they are garbage-collected, so `close` releases them
   * explicitly.
   */
  readonly #handles = new Set<() => void>();
  #ended: Error | undefined;
  #closed: Promise<void> | undefined;
  #committing = false;
  /** The statements of the open transaction, which `attempt` replays after a rollback. */
  #changes: string[] = [];

  private constructor(
    readonly endpoint: Endpoint,
    private readonly signal: AbortSignal,
    private readonly lease: InstanceLease,
    readonly connection: duckdb.Connection,
  ) {
    this.instance = lease.instance;
    this.instance.tags.add(this.tag);
    signal.addEventListener('abort', this.#onAbort);
    if (signal.aborted) this.#onAbort();
  }

  static async open(endpoint: Endpoint, run: AbortController, intent: Use['intent']): Promise<DuckdbSession> {
    if (endpoint.location === IN_MEMORY) return this.inMemory(endpoint, run);
    return this.#on(await leaseFile({ endpoint, intent }, run.signal), endpoint, run, []);
  }

  /**
   * Opens a session on a private instance, which is safe on any thread. The `setUp` statements run first, and may
   * create views and macros.
   */
  static async inMemory(endpoint: Endpoint, run: AbortController, setUp: string[] = []): Promise<DuckdbSession> {
    const instance = await Instance.start(endpoint);
    return this.#on({ instance, close: () => instance.close() }, endpoint, run, setUp);
  }

  static async #on(
    lease: InstanceLease,
    endpoint: Endpoint,
    run: AbortController,
    setUp: string[],
  ): Promise<DuckdbSession> {
    const { database, catalog = 'memory' } = lease.instance;
    const session = new DuckdbSession(endpoint, run.signal, lease, await duckdb.connect(database));
    try {
      // By default DuckDB takes the time zone and the calendar from the machine.
      await session.run(`USE ${quote(catalog)}.main; SET TimeZone = 'UTC'; SET Calendar = 'gregorian'`);
      for (const statement of setUp) await session.run(statement);
      return session;
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  get database(): string {
    return this.instance.catalog ?? 'memory';
  }

  /** Closing frees a chunk's memory, so call this after any wait and before touching a chunk. */
  requireOpen(): void {
    if (this.#ended) throw this.#ended;
  }

  /** Every use of the connection goes through here. */
  async call<T>(start: () => Promise<T>): Promise<T> {
    this.requireOpen();
    const call = start();
    this.#calls.add(call);
    try {
      return await call;
    } catch (error) {
      if (this.#ended && !this.#committing) throw this.#ended;
      throw error instanceof Failure ? error : new DuckdbRefusal(messageOf(error), this.endpoint);
    } finally {
      this.#calls.delete(call);
    }
  }

  async run(sql: string): Promise<{ rows: Rows; count: number }> {
    const result = await this.call(() => runWhole(this.connection, sql));
    if (this.inTransaction && !/^SELECT\b/.test(sql)) this.#changes.push(sql);
    return result;
  }

  /**
   * DuckDB has no savepoints, so after a refusal the transaction is rolled back and its earlier statements are
   * replayed. The transaction must have consisted of plain SQL alone.
   */
  async attempt<T>(work: () => Promise<T>): Promise<T> {
    const before = [...this.#changes];
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof ServerRefusal)) throw error;
      await this.rollBack();
      await this.begin();
      for (const statement of before) await this.run(statement);
      throw error;
    }
  }

  async query(sql: string): Promise<Rows> {
    return (await this.run(sql)).rows;
  }

  async values(sql: string): Promise<string[]> {
    return (await this.query(sql)).map(([value]) => value!);
  }

  /**
   * Returns the handle that `make` creates, and a function that destroys it. Closing the session destroys any that
   * remain.
   */
  async #hold<T>(make: () => Promise<T>, destroy: (handle: T) => void): Promise<[T, () => void]> {
    const held = await this.call(async (): Promise<[T, () => void]> => {
      const handle = await make();
      const release = (): void => void (this.#handles.delete(release) && destroy(handle));
      this.#handles.add(release);
      return [handle, release];
    });
    this.requireOpen();
    return held;
  }

  prepare(
    statement: string | (() => Promise<duckdb.PreparedStatement>),
  ): Promise<[duckdb.PreparedStatement, () => void]> {
    const make = typeof statement === 'string' ? () => duckdb.prepare(this.connection, statement) : statement;
    return this.#hold(make, duckdb.destroy_prepare_sync);
  }

  stream(statement: duckdb.PreparedStatement): Promise<[duckdb.Result, () => void]> {
    return this.#hold(() => duckdb.execute_prepared_streaming(statement), duckdb.destroy_result_sync);
  }

  /**
   * Yields a result's chunks. Each is valid until the next is requested, and DuckDB prepares the next one meanwhile.
   * The generator finishes normally only if the query succeeded.
   */
  async *chunks(result: duckdb.Result): AsyncGenerator<duckdb.DataChunk> {
    // The driver frees a chunk only when it is garbage-collected. Resetting the chunk frees its strings at once.
    const fetch = (): Promise<[duckdb.DataChunk | null, () => void]> =>
      this.#hold(
        () => duckdb.fetch_chunk(result),
        (chunk) => void (isLast(chunk) || duckdb.data_chunk_reset(chunk)),
      );
    let ahead = fetch();
    try {
      for (;;) {
        const [chunk, release] = await ahead;
        this.requireOpen();
        if (isLast(chunk)) return release();
        (ahead = fetch()).catch(() => {});
        yield chunk;
        release();
      }
    } finally {
      await ahead.catch(() => {});
    }
  }

  /**
   * Begins a transaction unless one is open. DuckDB takes the snapshot when the transaction first reads the database.
   */
  async begin(mode: 'READ ONLY' | 'READ WRITE' = 'READ WRITE'): Promise<void> {
    if (this.inTransaction) return;
    await this.run(`BEGIN TRANSACTION ${mode}`);
    this.inTransaction = true;
    this.#changes = [];
  }

  /** A COMMIT that has started is never interrupted, since that would only hide its outcome. */
  async commit(): Promise<void> {
    if (this.inTransaction) {
      // DuckDB reports success for the COMMIT of a failed transaction, but refuses any other statement, so one is run
      // first.
      await this.run('SELECT 1');
      await this.instance.betweenCommits(() => {
        this.requireOpen();
        this.#committing = true;
        return this.run('COMMIT').finally(() => (this.#committing = this.inTransaction = false));
      });
    }
    this.instance.locks.releaseAll(this);
  }

  async rollBack(): Promise<void> {
    if (this.inTransaction) await this.run('ROLLBACK');
    this.inTransaction = false;
  }

  async lock(key: string, wait: boolean): Promise<boolean> {
    const taken = await new Promise<boolean>((resolve, reject) => {
      const giveUp = (): void => reject(this.#ended!);
      this.#handles.add(giveUp);
      void this.instance.locks.take(key, this, wait).then((outcome) => {
        this.#handles.delete(giveUp);
        if (this.#ended) this.instance.locks.releaseAll(this);
        resolve(outcome);
      });
    });
    this.requireOpen();
    return taken;
  }

  close(): Promise<void> {
    this.#ended ??= new Failure('STOPPED', 'The connection is closed.');
    return (this.#closed ??= this.#close());
  }

  readonly #onAbort = (): void => {
    this.#ended ??= this.signal.reason as Error;
    void this.close();
  };

  async #close(): Promise<void> {
    this.signal.removeEventListener('abort', this.#onAbort);
    const interrupt = (): void => void (this.#committing || duckdb.interrupt(this.connection));
    const timer = setInterval(interrupt, INTERRUPT_EVERY_MS);
    await Promise.allSettled(this.#calls);
    clearInterval(timer);
    for (const release of [...this.#handles].reverse()) release();
    // Disconnecting would also roll back, but it would do so on the main thread.
    if (this.inTransaction) await runWhole(this.connection, 'ROLLBACK').catch(() => {});
    duckdb.disconnect_sync(this.connection);
    this.instance.tags.delete(this.tag);
    this.instance.locks.releaseAll(this);
    await this.lease.close();
  }
}
