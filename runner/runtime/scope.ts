import { setMaxListeners } from 'node:events';
import { CommitInDoubt } from '../errors.js';

export interface Closable {
  close(): Promise<void>;
}

/** The lifetime of a run's connections. The first failure ends them all, which rolls back whatever is open. */
export class Scope {
  readonly run = new AbortController();
  readonly #opened: Promise<Closable | undefined>[] = [];

  readonly #onStop = (): void => this.run.abort(this.stop.reason);

  constructor(private readonly stop: AbortSignal) {
    setMaxListeners(0, this.run.signal);
    if (stop.aborted) this.#onStop();
    stop.addEventListener('abort', this.#onStop);
  }

  own<T extends Closable>(opening: Promise<T>): Promise<T> {
    this.#opened.push(opening.catch(() => undefined));
    return opening;
  }

  /** Takes over something that is open already, and closes it with the scope. */
  adopt<T extends Closable>(opened: T): T {
    this.#opened.push(Promise.resolve(opened));
    return opened;
  }

  /**
   * Runs the work, and then closes the scope. One failure makes every other connection fail too, so only the first is
   * reported.
   */
  async enclose<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      const outcomeInDoubt = error instanceof CommitInDoubt;
      this.run.abort(error);
      throw outcomeInDoubt ? error : this.run.signal.reason;
    } finally {
      await this.close();
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.#opened.splice(0).map(async (opened) => (await opened)?.close()));
    this.stop.removeEventListener('abort', this.#onStop);
  }
}

export function inScope<T>(stop: AbortSignal, work: (scope: Scope) => Promise<T>): Promise<T> {
  const scope = new Scope(stop);
  return scope.enclose(() => work(scope));
}
