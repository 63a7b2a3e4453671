import { once } from 'node:events';
import { type AddressInfo, type Socket, connect, createServer } from 'node:net';

/** A link that was idle may send this much time's worth at once, which also makes up for late timers. */
const BURST_MS = 20;

function pump(from: Socket, to: Socket, bytesPerSecond: number): void {
  let freeAt = 0;
  from.on('error', () => to.destroy());
  from.on('end', () => to.end());
  from.on('data', (bytes) => {
    const now = performance.now();
    freeAt = Math.max(freeAt, now - BURST_MS) + (1000 * bytes.length) / bytesPerSecond;
    from.pause();
    to.write(bytes, () => {
      const wait = freeAt - performance.now();
      if (wait > 0) setTimeout(() => from.resume(), wait);
      else from.resume();
    });
  });
}

/** A network on loopback that carries so many bytes a second for each connection, each way. */
export async function capBandwidth(url: string, bytesPerSecond: number): Promise<{ url: string; close(): void }> {
  const address = new URL(url);
  const server = { host: address.hostname, port: Number(address.port) };
  const options = { allowHalfOpen: true, noDelay: true };
  const listener = createServer(options, (client) => {
    const upstream = connect({ ...server, ...options });
    pump(client, upstream, bytesPerSecond);
    pump(upstream, client, bytesPerSecond);
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  address.port = String((listener.address() as AddressInfo).port);
  return { url: address.href, close: () => void listener.close() };
}
