import pLimit, { type LimitFunction } from 'p-limit';
import type { Endpoint } from '../connection/index.js';
import { commitIfTransactional, type Target } from '../engines/api/index.js';
import { loadEngine } from '../engines/index.js';
import { Failure } from '../errors.js';
import { type Closable, Scope } from './scope.js';

/** A connection in a scope of its own, so that losing it ends nothing else. */
export interface Held<Session> {
  session: Session;
  life: Scope;
}

export async function hold<Session extends Closable>(
  stop: AbortSignal,
  open: (run: AbortController) => Promise<Session>,
): Promise<Held<Session>> {
  const life = new Scope(stop);
  try {
    return { session: await life.own(open(life.run)), life };
  } catch (error) {
    await life.close();
    throw error;
  }
}

/** A pooler that has no connection to spare leaves the client waiting, so a spare one is given up after this long. */
const SPARE_WAIT_MS = 5000;

/** Holds a connection that the run can do without. It is closed with `scope` at the latest. */
export async function holdSpare<Session extends Closable>(
  scope: Scope,
  open: (run: AbortController) => Promise<Session>,
): Promise<Held<Session>> {
  const life = scope.adopt(new Scope(scope.run.signal));
  const giveUp = (): void => life.run.abort(new Failure('STOPPED', 'The server left a further connection waiting.'));
  const timer = setTimeout(giveUp, SPARE_WAIT_MS);
  try {
    const session = await life.own(open(life.run));
    // A thread's answer may cross the order to give up, which has then ended the connection.
    life.run.signal.throwIfAborted();
    return { session, life };
  } catch (error) {
    await life.close();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

export async function openTarget(endpoint: Endpoint, run: AbortController): Promise<Target> {
  return (await loadEngine(endpoint.engine)).openTarget(endpoint, run);
}

/** Target sessions that serve one table after another. Connecting can take longer than a small table does. */
export class TargetPool implements Closable {
  readonly #idle: Held<Target>[] = [];
  readonly #limit: LimitFunction;

  constructor(
    readonly endpoint: Endpoint,
    size: number,
    private readonly stop: AbortSignal,
  ) {
    this.#limit = pLimit(size);
  }

  /**
   * Lends a session to the work, and commits afterwards. A failure closes the session, and all that `scope` owns, which
   * rolls back what is open.
   */
  use<T>(work: (target: Target, scope: Scope) => Promise<T>): Promise<T> {
    return this.#limit(async () => {
      const held = await this.#take();
      const { session, life } = held;
      const scope = new Scope(life.run.signal);
      scope.run.signal.addEventListener('abort', () => life.run.abort(scope.run.signal.reason));
      try {
        const result = await scope.enclose(() => work(session, scope));
        // The work has committed all that matters, and this only lets go of locks.
        await commitIfTransactional(session).then(
          () => this.#idle.push(held),
          () => life.close(),
        );
        return result;
      } catch (error) {
        await life.close();
        throw error;
      }
    });
  }

  async #take(): Promise<Held<Target>> {
    this.stop.throwIfAborted();
    for (let held; (held = this.#idle.pop()); await held.life.close()) if (!held.life.run.signal.aborted) return held;
    return hold(this.stop, (run) => openTarget(this.endpoint, run));
  }

  async close(): Promise<void> {
    await Promise.all(this.#idle.splice(0).map(({ life }) => life.close()));
  }
}
