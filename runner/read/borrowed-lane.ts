import type { Rows } from '../codec/payload.js';
import type { Digest } from '../digest/digest.js';
import type { Lane } from './lane.js';
import type { EncodedBatch, RowPathSpec } from './row-path.js';
import type { Finding } from './verdicts.js';

/** A lane on loan to one table. Closing it gives it back, and whatever of that table still runs can no longer reach it. */
export class BorrowedLane implements Lane {
  #busy: Promise<unknown> = Promise.resolve();
  #closed: Promise<void> | undefined;

  constructor(
    private readonly lane: Lane,
    private readonly giveBack: () => Promise<void>,
  ) {}

  #use<T>(call: () => Promise<T>): Promise<T> {
    if (this.#closed) return Promise.reject(new Error('The lane has been given back.'));
    const result = call();
    this.#busy = result.catch(() => {});
    return result;
  }

  openSnapshot(): Promise<void> {
    return Promise.resolve();
  }

  query(sql: string): Promise<Rows> {
    return this.#use(() => this.lane.query(sql));
  }

  prepare(pipeline: RowPathSpec): Promise<void> {
    return this.#use(() => this.lane.prepare(pipeline));
  }

  start(select: string, chunkLabel: string): Promise<void> {
    return this.#use(() => this.lane.start(select, chunkLabel));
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

  close(): Promise<void> {
    return (this.#closed ??= this.#busy.then(this.giveBack));
  }
}
