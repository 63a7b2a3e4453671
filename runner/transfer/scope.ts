import { setMaxListeners } from 'node:events';
import { CommitInDoubt } from '../errors.js';

export interface Closable {
  close(): Promise<void>;
}

/** The lifetime of a run's connections. The first failure ends them all, which rolls back whatever is open. */
export class Scope {
  readonly run = new AbortController();
  readonly #opened: Promise<Closable | undefined>[] = [];

  constructor(stop: AbortSignal) {
    setMaxListeners(0, this.run.signal);
    if (stop.aborted) this.run.abort(stop.reason);
    stop.addEventListener('abort', () => this.run.abort(stop.reason));
  }

  own<T extends Closable>(opening: Promise<T>): Promise<T> {
    this.#opened.push(opening.catch(() => undefined));
    return opening;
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
      await Promise.all(this.#opened.map(async (opened) => (await opened)?.close()));
    }
  }
}
