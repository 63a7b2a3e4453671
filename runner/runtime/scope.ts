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

  /** Owns what is open already. */
  adopt<T extends Closable>(opened: T): T {
    this.#opened.push(Promise.resolve(opened));
    return opened;
  }

  /** A failure in one place shows in many, so the first is the one reported. */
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
