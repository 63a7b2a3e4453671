import { once } from 'node:events';
import { type AddressInfo, type Socket, connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** A link that was idle may send this much time's worth at once, which also makes up for late timers. */
const BURST_MS = 20;

export interface Link {
  /** For each connection, each way. */
  bytesPerSecond: number;
  roundTripMs: number;
}

/** A server in another region. */
export const DISTANT: Link = { bytesPerSecond: 5e6, roundTripMs: 20 };

/** Nothing sets out before the time `opensAt`. */
function pump(from: Socket, to: Socket, { bytesPerSecond, roundTripMs }: Link, opensAt: number): void {
  let freeAt = 0;
  let inFlight = Promise.resolve();
  const deliver = (arrive: () => void): void => {
    const due = Math.max(performance.now(), opensAt) + roundTripMs / 2;
    inFlight = inFlight.then(async () => {
      if (due > performance.now()) await sleep(Math.ceil(due - performance.now()));
      arrive();
    });
  };
  const resume = (): void => {
    if (to.writableNeedDrain) to.once('drain', resume);
    else from.resume();
  };
  from.on('error', () => deliver(() => to.destroy()));
  from.on('end', () => deliver(() => to.end()));
  from.on('data', (bytes) => {
    const now = performance.now();
    freeAt = Math.max(freeAt, now - BURST_MS) + (1000 * bytes.length) / bytesPerSecond;
    deliver(() => to.write(bytes));
    from.pause();
    if (freeAt > now) setTimeout(resume, freeAt - now);
    else resume();
  });
}

/** Gives the URL by which a server is reached over such a link, on loopback. */
export async function overLink(url: string, link: Link = DISTANT): Promise<{ url: string; close(): void }> {
  const address = new URL(url);
  const server = { host: address.hostname, port: Number(address.port) };
  const options = { allowHalfOpen: true, noDelay: true };
  const listener = createServer(options, (client) => {
    const upstream = connect({ ...server, ...options });
    // TCP's handshake takes a round trip.
    const opensAt = performance.now() + link.roundTripMs;
    pump(client, upstream, link, opensAt);
    pump(upstream, client, link, opensAt);
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  address.port = String((listener.address() as AddressInfo).port);
  return { url: address.href, close: () => void listener.close() };
}
