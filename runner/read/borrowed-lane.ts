import type { Rows } from '../codec/index.js';
import type { Digest } from '../digest/index.js';
import type { LaneInSnapshot, OnThread, SqlLane } from './lane.js';
import type { EncodedBatch, RowPathSpec } from './row-path.js';
import type { Finding } from './verdicts.js';

/**
 * A lane of a shared snapshot, lent to one table. Closing it gives the lane back, and any of that table's work that is
 * still running can no longer use it.
 */
export class BorrowedLane implements LaneInSnapshot {
  #busy: Promise<unknown> = Promise.resolve();
  #closed: Promise<void> | undefined;

  constructor(
    private readonly lane: SqlLane,
    private readonly giveBack: () => Promise<void>,
  ) {}

  #use<T>(call: () => Promise<T>): Promise<T> {
    if (this.#closed) return Promise.reject(new Error('The lane has been given back.'));
    const result = call();
    this.#busy = result.catch(() => {});
    return result;
  }

  query(sql: string): Promise<Rows> {
    return this.#use(() => this.lane.query(sql));
  }

  prepare(spec: RowPathSpec): Promise<void> {
    return this.#use(() => this.lane.prepare(spec));
  }

  start(request: unknown, chunkLabel: string): Promise<void> {
    return this.#use(() => this.lane.start(request, chunkLabel));
  }

  next(): Promise<EncodedBatch | undefined> {
    return this.#use(() => this.lane.next());
  }

  recover(mayDrain: boolean): Promise<boolean> {
    return this.#use(() => this.lane.recover(mayDrain));
  }

  findings(): Promise<Finding[]> {
    return this.#use(() => this.lane.findings());
  }

  digest(): Promise<Digest> {
    return this.#use(() => this.lane.digest());
  }

  openWriter(setup: unknown, run: AbortController, onNote: (note: never) => void): Promise<OnThread> | undefined {
    // The writer reads from the lane itself, so its calls count as uses of the lane.
    return this.lane.openWriter?.(setup, run, onNote)?.then((writer) => ({
      call: (method, ...args) => this.#use(() => writer.call(method, ...args)),
      close: () => writer.close(),
    }));
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#busy.then(this.giveBack));
  }
}
