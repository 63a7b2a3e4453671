import { parentPort } from 'node:worker_threads';
import type { Endpoint } from '../connection/index.js';
import type { Closable } from '../runtime/index.js';
import type { Lane } from './lane.js';
import { openLocalLane } from './local-lane.js';
import type { EncodedBatch } from './row-path.js';
import { type Delivery, fromPlain, type Making, type Reply, type Request, toPlain } from './thread-messages.js';

/**
 * Waking another thread is costly, so small batches are sent several at a time. A larger delivery would leave the
 * writer idle.
 */
const DELIVERY = { bytes: 256 * 1024, batches: 16 };

/** Opens the writer that takes a lane's rows on the lane's own thread. */
type OpenWriter = (lane: Lane, setup: never, run: AbortController, tell: (note: unknown) => void) => Promise<Closable>;

async function deliver(lane: Lane): Promise<Delivery> {
  const batches: EncodedBatch[] = [];
  for (let size = 0; size < DELIVERY.bytes && batches.length < DELIVERY.batches;) {
    const batch = await lane.next();
    if (!batch) return { batches, ended: true };
    // The lane will reuse its buffer, so the main thread gets a copy of its own.
    batches.push({ ...batch, bytes: new Uint8Array(batch.bytes) });
    size += batch.bytes.length;
  }
  return { batches, ended: false };
}

/** Makes the lanes and writers that the main thread asks for, and answers their calls. Call it on a worker thread. */
export function serveThread(openWriter: OpenWriter): void {
  const port = parentPort!;
  const objects = new Map<number, { run: AbortController; opening: Promise<Closable> }>();
  const post = (reply: Reply, memory?: ArrayBuffer[]): void => port.postMessage(reply, memory);

  const find = (object: number | undefined): Promise<Closable> =>
    objects.get(object ?? 0)?.opening ?? Promise.reject(new Error('The stream is closed.'));

  async function make(object: number, { kind, setup, beside }: Making): Promise<void> {
    const run = new AbortController();
    run.signal.addEventListener('abort', () => post({ object, aborted: toPlain(run.signal.reason) }));
    const opening =
      kind === 'lane'
        ? openLocalLane(setup as Endpoint, run)
        : find(beside).then((lane) => openWriter(lane as Lane, setup as never, run, (note) => post({ object, note })));
    objects.set(object, { run, opening });
    await opening;
  }

  async function call(object: number, method: string, args: unknown[]): Promise<unknown> {
    const opening = find(object);
    if (method === 'close') objects.delete(object);
    const served = await opening;
    if (method === 'next') return deliver(served as Lane);
    return (served as unknown as Record<string, (...args: unknown[]) => Promise<unknown>>)[method](...args);
  }

  port.on('message', (request: Request) => {
    const { object } = request;
    if ('abort' in request) return objects.get(object)?.run.abort(fromPlain(request.abort));
    const { id } = request;
    ('make' in request ? make(object, request.make) : call(object, request.method, request.args)).then(
      (value) => {
        const memory = (value as Delivery | undefined)?.batches?.map(({ bytes }) => bytes.buffer as ArrayBuffer);
        post({ object, id, value }, memory);
      },
      (error: unknown) => post({ object, id, error: toPlain(error) }),
    );
  });
}
