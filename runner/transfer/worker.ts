import { parentPort, workerData } from 'node:worker_threads';
import type { Access } from '../engines/endpoint.js';
import { type Lane, openLocalLane } from './lane.js';
import type { Parcel } from './row-path.js';
import { type Delivery, type Reply, type Request, fromPlain, toPlain } from './thread-messages.js';

/** Waking another thread has its cost, so small batches go several at once. Waiting for more would leave the writer idle. */
const DELIVERY = { bytes: 256 * 1024, parcels: 16 };

const port = parentPort!;
const run = new AbortController();
const opening = openLocalLane(workerData as Access, run);

function answer(id: number, work: Promise<unknown>): void {
  work.then(
    (value) => {
      const memory = (value as Delivery | undefined)?.parcels?.map(({ bytes }) => bytes.buffer as ArrayBuffer);
      port.postMessage({ id, value } satisfies Reply, memory);
    },
    (error: unknown) => port.postMessage({ id, error: toPlain(error) } satisfies Reply),
  );
}

async function deliver(lane: Lane): Promise<Delivery> {
  const parcels: Parcel[] = [];
  for (let size = 0; size < DELIVERY.bytes && parcels.length < DELIVERY.parcels;) {
    const parcel = await lane.next();
    if (!parcel) return { parcels, ended: true };
    // The lane will reuse its buffer, so the main thread gets a copy of its own.
    parcels.push({ ...parcel, bytes: new Uint8Array(parcel.bytes) });
    size += parcel.bytes.length;
  }
  return { parcels, ended: false };
}

async function serve({ method, args }: Exclude<Request, { abort: unknown }>): Promise<unknown> {
  const lane = await opening;
  return method === 'next' ? deliver(lane) : (lane[method] as (...args: unknown[]) => Promise<unknown>)(...args);
}

answer(
  0,
  opening.then(() => undefined),
);
run.signal.addEventListener('abort', () => port.postMessage({ error: toPlain(run.signal.reason) } satisfies Reply));
port.on('message', (request: Request) => {
  if ('abort' in request) run.abort(fromPlain(request.abort));
  else answer(request.id, serve(request));
});
