import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:net';
import type { Rows } from '../codec/index.js';
import {
  CommitInDoubt,
  Failure,
  messageOf,
  type RefusalCode,
  ServerRefusal,
  shorten,
  type Subject,
} from '../errors.js';
import { ConnectFailure } from './connect-failure.js';
import { addressOf, type Endpoint } from './endpoint.js';
import type { Spare, Spares } from './spares.js';
import { isBorrowed, Wire } from './wire.js';

const TICKS_PER_STALL = 10;
/** A helper has to log in first, and for ODBC to start a process, which takes seconds on a busy machine. */
const SHORTEST_PROBE_MS = 5000;
const REAP_MS = 1000;
/** How long a closed session's reset waits for a next session to take it along. */
const HANDOVER_MS = 50;

export const LOCK_ADVICE = 'Another session holds a lock. Let it finish, or raise --locktimeout';

const ADVICE: Partial<Record<RefusalCode, string>> = {
  LOCK_TIMEOUT: LOCK_ADVICE,
  PERMISSION_DENIED: 'Have that right granted to the account, or use one that has it',
  HIDDEN_DATA: 'Use an account that bypasses row security, or add --allow rowsecurity to read only the visible rows',
};

/** A refusal that quotes the server, and adds the advice that goes with its code. */
export class ReportedRefusal extends ServerRefusal {
  /** The server's words alone, for a caller that puts them into a message of its own. */
  readonly said: string;

  /** A server's message may quote whole rows, so each of the `parts` is cut short. */
  constructor(
    code: RefusalCode,
    parts: (string | undefined)[],
    serverCode: string,
    subject: Subject & Pick<Endpoint, 'side'>,
  ) {
    const said = parts.filter((part) => part !== undefined).map((part) => shorten(part, 300).replace(/\.$/, ''));
    const advised = said.concat(ADVICE[code] ?? []);
    super(code, `The ${subject.side} reports: ${advised.join('. ')}.`, serverCode, subject);
    this.said = said.join('. ');
  }
}

export interface Result {
  rows: Rows;
  /** The rows changed, and the command that the server says it ran. */
  count: number;
  command?: string;
}

/** What a session needs of its socket. */
export interface Link {
  readonly bytesRead: number;
  readonly bytesWritten: number;
  /** A link that opens a socket for each request has no such events, since each request reports its own failure. */
  on?(event: 'error' | 'close', listener: (error?: unknown) => void): unknown;
  off?(event: 'error' | 'close', listener: (error?: unknown) => void): unknown;
  readonly destroyed?: boolean;
  destroy(): unknown;
}

/** How a session leaves its connection to a later one. */
interface Reuse {
  spares: Spares;
  /** Ends the session's transaction, and clears all that it or the user's own code has left in the connection. */
  release(): Promise<void>;
  /** Starts the next session. Unless `isReleased`, that begins by doing what `release` does. */
  reopen(endpoint: Endpoint, run: AbortController, isReleased: boolean): ReturnType<Spare['reopen']>;
}

/** Whether the work succeeded, and did so before a server that is alive would have answered. */
function succeedsSoon(work: Promise<unknown>): Promise<boolean> {
  // If the socket has closed, this timer may be all that keeps the process alive.
  let timer: NodeJS.Timeout;
  const late = new Promise<boolean>((resolve) => (timer = setTimeout(resolve, REAP_MS, false)));
  const ended = work.then(
    () => true,
    () => false,
  );
  return Promise.race([ended, late]).finally(() => clearTimeout(timer));
}

/** One connection: it ends when its run is aborted, and never waits for ever on a silent peer. */
export abstract class Session {
  /** The session holds a lock of this name, by which another session can find it, even behind a proxy. */
  readonly tag = (randomBytes(8).readBigUInt64BE() >> 1n).toString();
  version = '';
  database = '';
  readonly #waiters = new Set<(reason: Error) => void>();
  protected reuse: Reuse | undefined;
  #run: AbortController;
  readonly #timer: NodeJS.Timeout;
  #ended: Error | undefined;
  #reaped: Promise<unknown> | undefined;
  #left: Promise<void> | undefined;
  #committing = false;
  #movedBytes = 0;
  #quietTicks = 0;
  #probe: 'none' | 'running' | 'not-working' = 'none';

  /** A `helper` session watches or ends another one, and is not watched itself. */
  protected constructor(
    readonly endpoint: Endpoint,
    run: AbortController,
    private readonly socket: Link,
    private readonly helper: boolean,
  ) {
    this.#run = run;
    this.#timer = setInterval(() => this.#checkForStall(), endpoint.stallMs / TICKS_PER_STALL).unref();
    run.signal.addEventListener('abort', this.#onAbort);
    socket.on?.('error', this.onError);
    socket.on?.('close', this.#onClose);
    if (run.signal.aborted) this.#onAbort();
  }

  protected abstract send(sql: string): Promise<Result>;
  /** Turns the driver's error into a refusal, unless the connection is gone. */
  protected abstract refusalOf(error: unknown): ServerRefusal | undefined;
  protected abstract sayGoodbye(): Promise<void>;
  protected abstract openHelper(run: AbortController): Promise<Session>;
  /** Whether the session with that tag is running a statement, as opposed to waiting for its client. */
  protected abstract isWorking(tag: string): Promise<boolean>;
  protected abstract terminate(tag: string): Promise<void>;

  /** Another session that is opened with this controller ends together with this one. */
  get life(): AbortController {
    return this.#run;
  }

  /** From here on, the session ends with that run instead. */
  moveTo(run: AbortController): void {
    this.#run.signal.removeEventListener('abort', this.#onAbort);
    this.#run = run;
    run.signal.addEventListener('abort', this.#onAbort);
    if (run.signal.aborted) this.#onAbort();
  }

  async query(sql: string): Promise<Rows> {
    return (await this.run(sql)).rows;
  }

  async value(sql: string): Promise<string | null> {
    return (await this.query(sql))[0]?.[0] ?? null;
  }

  async values(sql: string): Promise<string[]> {
    return (await this.query(sql)).map(([value]) => value!);
  }

  run(sql: string): Promise<Result> {
    return this.call(() => this.send(sql));
  }

  /** Every use of the driver goes through here. */
  async call<T>(start: () => Promise<T>): Promise<T> {
    if (this.#ended) throw this.#ended;
    try {
      return await this.#watch(start());
    } catch (error) {
      throw this.#ended ?? this.refusalOf(error) ?? this.lost(error);
    }
  }

  /** Once COMMIT has been sent, stopping would only hide its outcome. So an abort waits for the reply. */
  async runCommit(sql: string): Promise<Result> {
    if (this.#ended) throw this.#ended;
    this.#committing = true;
    try {
      return await this.run(sql);
    } catch (error) {
      if (error instanceof ServerRefusal) throw error;
      const doubt = 'The commit was sent and its reply was lost, so it may have succeeded.';
      throw new CommitInDoubt(
        `${messageOf(error)} ${doubt} With --idempotencykey, running again is safe.`,
        error instanceof Failure ? error.subject : {},
      );
    } finally {
      this.#committing = false;
      if (this.#run.signal.aborted) this.#onAbort();
    }
  }

  protected borrow(socket: Socket): Wire {
    if (this.#ended) throw this.#ended;
    return new Wire(socket, (waiting) => this.#watch(waiting));
  }

  /** The engine knows from the server's code why a statement was refused, and gives that reason as `code`. */
  refusal(code: RefusalCode, parts: (string | undefined)[], serverCode: string, subject?: Subject): ServerRefusal {
    return new ReportedRefusal(code, parts, serverCode, { ...subject, side: this.endpoint.side });
  }

  /** Ends a session whose connection is gone or unusable, and with it the run. */
  lost(cause: unknown): Error {
    const where = `the ${this.endpoint.side} at ${addressOf(this.endpoint)}`;
    const said = messageOf(cause).replace(/\.$/, '');
    return this.abandon(
      new Failure(
        'CONNECTION_LOST',
        `Lost the connection to ${where}: ${said}. Check the server and the network.`,
        { side: this.endpoint.side },
        { cause },
      ),
    );
  }

  abandon(reason: Error): Error {
    if (this.#ended) return this.#ended;
    this.#end(reason);
    // The server may not notice the closed socket in the middle of a statement, or behind a stalled proxy. So a helper
    // ends the session there.
    if (!this.helper) this.#reaped = this.#withHelper(REAP_MS, (helper) => helper.terminate(this.tag)).catch(() => {});
    if (!this.#committing) this.#run.abort(reason);
    return reason;
  }

  async close(): Promise<void> {
    if (!this.#ended) {
      const reuse = isBorrowed(this.socket) ? undefined : this.reuse;
      this.#left = reuse ? this.#leaveConnection(reuse) : this.#disconnect();
      this.#end(new Failure('STOPPED', 'The connection is closed.', { side: this.endpoint.side }), false);
    }
    await Promise.all([this.#left, this.#reaped]);
  }

  async #disconnect(): Promise<void> {
    await succeedsSoon(this.sayGoodbye());
    this.socket.destroy();
  }

  async #leaveConnection(reuse: Reuse): Promise<void> {
    let released: Promise<boolean> | undefined;
    const release = (): Promise<boolean> =>
      (released ??= succeedsSoon(reuse.release()).then((isClean) => {
        if (!isClean) this.socket.destroy();
        return isClean;
      }));
    // A source's locks may be in the way of the publishing that follows. A target has published, and can save the trip.
    if (this.endpoint.side === 'source' && !(await release())) return;
    const timer = setTimeout(() => void release(), HANDOVER_MS);
    reuse.spares.keep({
      close: async () => {
        clearTimeout(timer);
        if (await release()) await this.#disconnect();
      },
      reopen: async (endpoint, run) => {
        clearTimeout(timer);
        await released;
        if (this.socket.destroyed) throw new Error('The idle connection was closed.');
        this.socket.off?.('error', this.onError);
        this.socket.off?.('close', this.#onClose);
        return reuse.reopen(endpoint, run, released !== undefined);
      },
    });
  }

  protected readonly onError = (error: unknown): void => void this.lost(error);

  /** The driver handles the event first, since it may hold a last message from the server. */
  readonly #onClose = (): void => void setImmediate(() => this.lost(new Error('the server closed it')));

  readonly #onAbort = (): void => {
    if (!this.#committing) this.abandon(this.#run.signal.reason as Error);
  };

  #end(reason: Error, destroy = true): void {
    this.#ended = reason;
    clearInterval(this.#timer);
    this.#run.signal.removeEventListener('abort', this.#onAbort);
    for (const reject of this.#waiters) reject(reason);
    if (destroy) this.socket.destroy();
  }

  #watch<T>(waiting: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#ended) reject(this.#ended);
      this.#waiters.add(reject);
      this.#quietTicks = 0;
      void waiting.then(resolve, reject).finally(() => this.#waiters.delete(reject));
    });
  }

  #checkForStall(): void {
    const moved = this.socket.bytesRead + this.socket.bytesWritten;
    this.#quietTicks = moved === this.#movedBytes && this.#waiters.size > 0 ? this.#quietTicks + 1 : 0;
    this.#movedBytes = moved;
    if (this.helper || this.#probe === 'running') return;
    if (this.#quietTicks < TICKS_PER_STALL * 0.4) {
      this.#probe = 'none';
    } else if (this.#probe === 'none') {
      void this.#askServer();
    } else if (this.#quietTicks >= TICKS_PER_STALL - 1) {
      this.lost(new Error(`it stalled, with no bytes for ${this.endpoint.stallMs / 1000} s (--stalltimeout)`));
    }
  }

  /**
   * Silence does not prove a stall, since a sort or an index build is silent for hours. So a helper asks the server.
   */
  async #askServer(): Promise<void> {
    this.#probe = 'running';
    const patience = Math.max(this.endpoint.stallMs / 2, SHORTEST_PROBE_MS);
    const working = await this.#withHelper(patience, (helper) => helper.isWorking(this.tag)).catch(
      // A server that refuses the helper, for example at its connection limit, is at least alive.
      (error: unknown) => error instanceof ServerRefusal || (error instanceof ConnectFailure && error.answered),
    );
    if (working) this.#quietTicks = 0;
    this.#probe = working ? 'none' : 'not-working';
  }

  async #withHelper<T>(ms: number, use: (helper: Session) => Promise<T>): Promise<T> {
    const brief = new AbortController();
    const timer = setTimeout(() => brief.abort(new Error('no answer')), ms);
    let helper: Session | undefined;
    try {
      helper = await this.openHelper(brief);
      return await use(helper);
    } finally {
      await helper?.close();
      clearTimeout(timer);
    }
  }
}
