import { parentPort, workerData } from 'node:worker_threads';
import type { Endpoint } from '../connection/index.js';
import type { Lane, SqlLane } from './lane.js';
import { openLocalLane } from './local-lane.js';
import type { EncodedBatch } from './row-path.js';
import { type Delivery, fromPlain, type Reply, type Request, toPlain } from './thread-messages.js';

/**
 * Waking another thread is costly, so small batches are sent several at a time. A larger delivery would leave the
 * writer idle.
 */
const DELIVERY = { bytes: 256 * 1024, batches: 16 };

const port = parentPort!;
const run = new AbortController();
const opening = openLocalLane(workerData as Endpoint, run);

function answer(id: number, work: Promise<unknown>): void {
  work.then(
    (value) => {
      const memory = (value as Delivery | undefined)?.batches?.map(({ bytes }) => bytes.buffer as ArrayBuffer);
      port.postMessage({ id, value } satisfies Reply, memory);
    },
    (error: unknown) => port.postMessage({ id, error: toPlain(error) } satisfies Reply),
  );
}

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

async function serve({ method, args }: Exclude<Request, { abort: unknown }>): Promise<unknown> {
  const lane = await opening;
  if (method === 'next') return deliver(lane);
  // The main thread calls the methods of a SQL lane only if the source is SQL.
  return ((lane as SqlLane)[method] as (...args: unknown[]) => Promise<unknown>)(...args);
}

answer(
  0,
  opening.then(() => undefined),
);
run.signal.addEventListener('abort', () => port.postMessage({ aborted: toPlain(run.signal.reason) } satisfies Reply));
port.on('message', (request: Request) => {
  if ('abort' in request) run.abort(fromPlain(request.abort));
  else answer(request.id, serve(request));
});
