import { type Connection, SessionConnection } from '../connection/index.js';

/** The parts of a `Catalog` that are the same on most servers. Each engine's catalog extends this. */
export class BaseCatalog<Own extends Connection> extends SessionConnection<Own> {
  readonly keysRepeat: boolean = false;

  /** On most servers a refused statement leaves the transaction usable, so no savepoint is needed. */
  withSavepoint<T>(work: () => Promise<T>): Promise<T> {
    return work();
  }
}
