import { Worker } from 'node:worker_threads';
import type { Rows } from '../codec/index.js';
import type { Endpoint } from '../connection/index.js';
import type { Digest } from '../digest/index.js';
import type { SqlLane } from './lane.js';
import type { EncodedBatch, RowPathSpec } from './row-path.js';
import { type Delivery, fromPlain, type Reply, type Request, toPlain } from './thread-messages.js';
import type { Finding } from './verdicts.js';

/**
 * A lane on a worker thread. The main thread sees only finished payloads. `openSnapshot` and `query` work only if the
 * source is SQL.
 */
export class ThreadLane implements SqlLane {
  readonly #worker: Worker;
  readonly #pending = new Map<number, { resolve: (value: never) => void; reject: (error: unknown) => void }>();
  #nextId = 0;
  #closed: Promise<void> | undefined;
  #crash: Error | undefined;
  #delivery: Delivery | undefined;
  #ahead: Promise<Delivery> | undefined;

  private constructor(
    source: Endpoint,
    private readonly run: AbortController,
  ) {
    this.#worker = new Worker(new URL('../../bin/worker.js', import.meta.url), { workerData: source });
    this.#worker.on('message', (reply: Reply) => this.#receive(reply));
    this.#worker.on('error', (error: Error) => {
      this.#crash = error;
      for (const { reject } of this.#pending.values()) reject(error);
      run.abort(error);
    });
    run.signal.addEventListener('abort', this.#onAbort);
  }

  static async open(source: Endpoint, run: AbortController): Promise<ThreadLane> {
    run.signal.throwIfAborted();
    const lane = new ThreadLane(source, run);
    try {
      await lane.#reply();
      return lane;
    } catch (error) {
      await lane.close();
      throw error;
    }
  }

  readonly #onAbort = (): void =>
    this.#worker.postMessage({ abort: toPlain(this.run.signal.reason) } satisfies Request);

  #receive(reply: Reply): void {
    if ('aborted' in reply) return this.run.abort(fromPlain(reply.aborted));
    const waiter = this.#pending.get(reply.id);
    this.#pending.delete(reply.id);
    if (reply.error) waiter?.reject(fromPlain(reply.error));
    else waiter?.resolve(reply.value as never);
  }

  #reply<T>(): Promise<T> {
    if (this.#crash) return Promise.reject(this.#crash);
    return new Promise((resolve, reject) => this.#pending.set(this.#nextId++, { resolve, reject }));
  }

  #call<T>(method: keyof SqlLane, ...args: unknown[]): Promise<T> {
    this.#worker.postMessage({ id: this.#nextId, method, args } satisfies Request);
    return this.#reply();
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
    return (this.#closed ??= this.#close());
  }

  async #close(): Promise<void> {
    this.run.signal.removeEventListener('abort', this.#onAbort);
    await this.#call('close').catch(() => {});
    await this.#worker.terminate();
  }
}
