import type { Endpoint } from './endpoint.js';

/** A session that can leave the run that opened it for another. */
interface Movable {
  moveTo(run: AbortController): void;
}

/** A connection whose session has closed. It is reset within moments, and before the next session runs anything. */
export interface Spare {
  /** Starts a new session on the connection, with a tag and settings of its own. */
  reopen(endpoint: Endpoint, run: AbortController): Promise<Movable>;
  close(): Promise<void>;
}

/**
 * Keeps the connections to one server from one table to the next, since connecting takes longer than a small table
 * does. A session that fails ends its connection, so only those that were closed in good order come here.
 */
export class Spares {
  /** A session has found that no reset would do on this server, so later ones need not ask again. */
  isUseless = false;
  readonly #idle: Spare[] = [];

  keep(spare: Spare): void {
    this.#idle.push(spare);
  }

  /**
   * Gives a session on a spare connection, if there is one that works. The server or the network may have dropped it
   * while it was idle, which must not fail the run. So the session joins the run only once the server has answered.
   */
  async take(endpoint: Endpoint, run: AbortController): Promise<Movable | undefined> {
    run.signal.throwIfAborted();
    const spare = this.#idle.pop();
    if (!spare) return undefined;
    const trial = new AbortController();
    const stop = (): void => trial.abort(run.signal.reason);
    run.signal.addEventListener('abort', stop);
    try {
      const session = await spare.reopen(endpoint, trial);
      trial.signal.throwIfAborted();
      session.moveTo(run);
      return session;
    } catch (error) {
      trial.abort(error);
      return undefined;
    } finally {
      run.signal.removeEventListener('abort', stop);
    }
  }

  /** Call it once every session that could leave its connection here has closed. */
  async close(): Promise<void> {
    await Promise.all(this.#idle.splice(0).map((spare) => spare.close()));
  }
}
