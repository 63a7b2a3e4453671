import { createHash } from 'node:crypto';
import type { Cell, Rows } from '../../codec/index.js';
import { addressOf, type Endpoint, LOCK_ADVICE, type Result, Session } from '../../connection/index.js';
import { Failure, ServerRefusal } from '../../errors.js';
import type { Connect, Driver, Reply } from './driver.js';
import type { Problem, Product, ProductSession } from './product.js';
import { type Traits, traitsOf } from './unknown-server.js';

/** Not every driver lets a statement end a transaction, so `send` turns this one into the driver's own call. */
const COMMIT = 'COMMIT';

export function cellText(cell: Cell | null): string | null {
  if (cell === null) return null;
  return cell instanceof Uint8Array ? Buffer.from(cell).toString('hex') : String(cell);
}

export class GenericSession extends Session implements ProductSession {
  user = '';
  schema: string | undefined;
  id = '';
  /**
   * Tells this database from others, by its address if the server gives nothing better. It is a number, as a tag must
   * be.
   */
  place = '';
  inTransaction = false;
  /** These are asked only of a target that has no profile. */
  traits: Traits | undefined;

  private constructor(
    readonly product: Product,
    readonly driver: Driver,
    private readonly connect: Connect,
    endpoint: Endpoint,
    run: AbortController,
    /** For a helper, this is the session that it watches or ends. */
    private readonly watched?: GenericSession,
  ) {
    super(endpoint, run, driver.link, watched !== undefined);
  }

  static async open(
    product: Product,
    connect: Connect,
    endpoint: Endpoint,
    run: AbortController,
  ): Promise<GenericSession> {
    const session = new GenericSession(product, await connect(endpoint, run.signal), connect, endpoint, run);
    try {
      await session.#configure();
    } catch (error) {
      await session.close();
      throw error;
    }
    return session;
  }

  async #configure(): Promise<void> {
    const { product, endpoint } = this;
    for (const statement of product.setUp?.(endpoint, this.tag) ?? []) await this.run(statement);
    const [version, database, user, schema, id, place] = product.identify
      ? (await this.query(product.identify))[0]
      : [];
    this.version = version?.trim() ?? 'unknown';
    this.database = database?.trim() ?? endpoint.database ?? '';
    this.user = user?.trim() ?? endpoint.user ?? 'the_account';
    this.schema = schema?.trimEnd();
    this.id = id ?? '';
    const digest = createHash('sha256')
      .update(`${product.name} ${place ?? addressOf(endpoint)} ${this.database}`)
      .digest();
    this.place = String(digest.readBigUInt64BE() >> 1n);
    if (product.identify) return;
    this.schema = (await this.unless('any', this.value('SELECT CURRENT_SCHEMA'))) ?? undefined;
    if (endpoint.side === 'target' && !endpoint.runsScripts) this.traits = await traitsOf(this);
  }

  async unless<T>(problem: Problem | 'any', attempt: Promise<T>): Promise<T | undefined> {
    try {
      return await attempt;
    } catch (error) {
      if (error instanceof ServerRefusal && ['any', this.product.problems[error.serverCode]].includes(problem))
        return undefined;
      throw error;
    }
  }

  async gives(sql: string): Promise<boolean> {
    return (await this.query(sql)).length > 0;
  }

  /**
   * Bounds a call that only a lock can make slow. If the server would wait for ever, we give up after the lock timeout.
   */
  async briefly<T>(call: Promise<T>): Promise<T> {
    if (this.product.boundsLockWaits) return call;
    const { side, lockMs } = this.endpoint;
    const giveUp = (): unknown =>
      this.abandon(
        new Failure(
          'LOCK_TIMEOUT',
          `The ${side} left a short statement unanswered for ${lockMs / 1000} s. ${LOCK_ADVICE}.`,
          { side },
        ),
      );
    const timer = setTimeout(giveUp, lockMs);
    return call.finally(() => clearTimeout(timer));
  }

  async *stream(sql: string): AsyncIterable<Reply> {
    const replies = this.driver.stream(sql);
    // A failure ends the session, and the cursor with it.
    for (let next; !(next = await this.call(() => replies.next())).done;) yield next.value;
  }

  /** Does nothing inside a transaction. */
  async begin(): Promise<void> {
    if (!this.inTransaction) await this.call(() => this.driver.begin());
    this.inTransaction = true;
  }

  async commit(): Promise<void> {
    if (this.inTransaction) await this.runCommit(COMMIT);
    this.inTransaction = false;
  }

  async rollback(): Promise<void> {
    if (this.inTransaction) await this.call(() => this.driver.end('rollback'));
    this.inTransaction = false;
  }

  protected override async send(sql: string): Promise<Result> {
    if (sql === COMMIT) return this.driver.end('commit').then(() => ({ rows: [], count: 0 }));
    const { rows, count } = await this.driver.run(sql);
    return { rows: rows.map((row) => row.map(cellText)) satisfies Rows, count };
  }

  protected override refusalOf(error: unknown): ServerRefusal | undefined {
    // The driver's own checks fail this way, and leave the connection alive.
    if (error instanceof Failure)
      return new ServerRefusal(
        'SERVER_REFUSED',
        error.message,
        '',
        { ...error.subject, side: this.endpoint.side },
        { cause: error },
      );
    const { message, code } = this.driver.explain(error) ?? {};
    if (message === undefined || code === undefined) return undefined;
    const problem = this.product.problems[code];
    if (problem === 'denied' && this.endpoint.side === 'source' && message.includes('row-level security'))
      return this.refusal('HIDDEN_DATA', [message], code);
    const reason = problem === 'denied' ? 'PERMISSION_DENIED' : problem === 'busy' ? 'LOCK_TIMEOUT' : 'SERVER_REFUSED';
    return this.refusal(reason, [message], code);
  }

  protected override async sayGoodbye(): Promise<void> {
    if (this.inTransaction) await this.driver.end('rollback');
    await this.driver.close();
  }

  protected override async openHelper(run: AbortController): Promise<Session> {
    const { product, connect, endpoint } = this;
    return new GenericSession(product, await connect(endpoint, run.signal), connect, endpoint, run, this);
  }

  /** If the product cannot watch sessions, a server that accepts a login is taken to be working. */
  protected override async isWorking(): Promise<boolean> {
    return this.product.working && this.watched ? this.gives(this.product.working(this.watched)) : true;
  }

  protected override async terminate(): Promise<void> {
    if (this.product.terminate && this.watched) await this.run(this.product.terminate(this.watched));
  }
}
