import type { Rows } from '../codec/index.js';
import type { Endpoint } from '../connection/index.js';
import type { Digest } from '../digest/index.js';
import type { OnThread, SqlLane } from './lane.js';
import type { EncodedBatch, RowPathSpec } from './row-path.js';
import type { Delivery } from './thread-messages.js';
import { Remote } from './threads.js';
import type { Finding } from './verdicts.js';

/**
 * A lane on a worker thread. The main thread sees only finished payloads, or none if the lane has a writer.
 * `openSnapshot` and `query` work only if the source is SQL.
 */
export class ThreadLane implements SqlLane {
  #delivery: Delivery | undefined;
  #ahead: Promise<Delivery> | undefined;

  private constructor(private readonly remote: Remote) {}

  static async open(source: Endpoint, run: AbortController): Promise<ThreadLane> {
    return new ThreadLane(await Remote.lane(source, run));
  }

  #call<T>(method: keyof SqlLane, ...args: unknown[]): Promise<T> {
    return this.remote.call(method, ...args);
  }

  openWriter(setup: unknown, run: AbortController, onNote: (note: never) => void): Promise<OnThread> {
    return this.remote.writer(setup, run, onNote);
  }

  openSnapshot(token: string | undefined, selects: string[]): Promise<void> {
    return this.#call('openSnapshot', token, selects);
  }

  query(sql: string): Promise<Rows> {
    return this.#call('query', sql);
  }

  prepare(spec: RowPathSpec): Promise<void> {
    return this.#call('prepare', spec);
  }

  start(request: unknown, chunkLabel: string): Promise<void> {
    this.#delivery = undefined;
    return this.#call('start', request, chunkLabel);
  }

  /** The thread works on the next delivery while this one is written. */
  async next(): Promise<EncodedBatch | undefined> {
    if (!this.#delivery?.ended && !this.#delivery?.batches.length) {
      this.#delivery = await (this.#ahead ?? this.#call<Delivery>('next'));
      this.#ahead = this.#delivery.ended ? undefined : this.#call('next');
      this.#ahead?.catch(() => {});
    }
    return this.#delivery.batches.shift();
  }

  async recover(mayDrain: boolean): Promise<boolean> {
    await this.#ahead?.catch(() => {});
    this.#ahead = undefined;
    return this.#call('recover', mayDrain);
  }

  findings(): Promise<Finding[]> {
    return this.#call('findings');
  }

  digest(): Promise<Digest> {
    return this.#call('digest');
  }

  close(): Promise<void> {
    return this.remote.close();
  }
}
