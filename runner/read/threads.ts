import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import type { OnThread } from './lane.js';
import { fromPlain, type Making, type Reply, type Request, toPlain } from './thread-messages.js';

interface Thread {
  worker: Worker;
  objects: Map<number, Remote>;
  /** Why the thread answers no more. */
  end?: Error;
}

/** More threads than cores would only cost memory and compile the same code again, so lanes share them beyond that. */
const threads = new Set<Thread>();
let lastObject = 0;

const closedError = (): Error => new Error('The stream is closed.');

/** An object on a worker thread. It ends with its run, and a failure that ends it on the thread aborts that run. */
export class Remote implements OnThread {
  readonly #object = ++lastObject;
  readonly #pending = new Map<number, { resolve: (value: never) => void; reject: (error: unknown) => void }>();
  #lastId = 0;
  #closed: Promise<void> | undefined;
  /** What `onNote` has thrown. The call that was running fails with it. */
  #fault: Error | undefined;

  private constructor(
    private readonly thread: Thread,
    private readonly run: AbortController,
    private readonly onNote?: (note: never) => void,
  ) {
    thread.objects.set(this.#object, this);
    run.signal.addEventListener('abort', this.#onAbort);
  }

  static #startThread(): Thread {
    const worker = new Worker(new URL('../../bin/worker.js', import.meta.url));
    const thread: Thread = { worker, objects: new Map() };
    worker.on('message', (reply: Reply) => {
      const remote = thread.objects.get(reply.object);
      if (remote) remote.#receive(reply);
    });
    worker.on('error', (error: Error) => {
      threads.delete(thread);
      thread.end = error;
      for (const remote of thread.objects.values()) remote.#crash(error);
    });
    threads.add(thread);
    return thread;
  }

  /** Opens a lane on a thread of its own, or on the least busy one once each core has a thread. */
  static lane(source: unknown, run: AbortController): Promise<Remote> {
    run.signal.throwIfAborted();
    const thread =
      threads.size < availableParallelism()
        ? Remote.#startThread()
        : [...threads].reduce((best, other) => (other.objects.size < best.objects.size ? other : best));
    return new Remote(thread, run).#make({ kind: 'lane', setup: source });
  }

  /** Opens this lane's writer on the same thread. If `onNote` throws, the writer ends with that error. */
  writer(setup: unknown, run: AbortController, onNote: (note: never) => void): Promise<Remote> {
    run.signal.throwIfAborted();
    return new Remote(this.thread, run, onNote).#make({ kind: 'writer', setup, beside: this.#object });
  }

  async #make(make: Making): Promise<this> {
    try {
      await this.#ask({ make });
      return this;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  readonly #onAbort = (): void =>
    this.thread.worker.postMessage({ object: this.#object, abort: toPlain(this.run.signal.reason) } satisfies Request);

  #crash(error: Error): void {
    for (const { reject } of this.#pending.values()) reject(error);
    this.run.abort(error);
  }

  #receive(reply: Reply): void {
    if ('aborted' in reply) return this.run.abort(fromPlain(reply.aborted));
    if ('note' in reply) return this.#hear(reply.note);
    const waiter = this.#pending.get(reply.id);
    this.#pending.delete(reply.id);
    const error = this.#fault ?? (reply.error && fromPlain(reply.error));
    if (error) waiter?.reject(error);
    else waiter?.resolve(reply.value as never);
  }

  #hear(note: unknown): void {
    try {
      if (!this.#fault) this.onNote?.(note as never);
    } catch (error) {
      this.#fault = error as Error;
      this.run.abort(error);
    }
  }

  #ask<T>(request: { make: Making } | { method: string; args: unknown[] }): Promise<T> {
    if (this.thread.end) return Promise.reject(this.thread.end);
    const id = ++this.#lastId;
    this.thread.worker.postMessage({ object: this.#object, id, ...request } satisfies Request);
    return new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject }));
  }

  call<T>(method: string, ...args: unknown[]): Promise<T> {
    return this.#closed ? Promise.reject(closedError()) : this.#ask({ method, args });
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  async #close(): Promise<void> {
    const { thread } = this;
    this.run.signal.removeEventListener('abort', this.#onAbort);
    await this.#ask({ method: 'close', args: [] }).catch(() => {});
    for (const { reject } of this.#pending.values()) reject(closedError());
    thread.objects.delete(this.#object);
    if (thread.objects.size > 0) return;
    threads.delete(thread);
    thread.end ??= closedError();
    await thread.worker.terminate();
  }
}
