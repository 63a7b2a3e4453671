import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/** An engine that does not wait for a task has this long to run ahead of it. */
const HEAD_START_MS = 3000;

export interface Call {
  /** The last part of the path. */
  name: string;
  method: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: string;
}

/**
 * A server on loopback that lists requests in the order of its answers. It answers `/refuse/NAME` with status 500,
 * `/flaky/NAME` with 500 the first time, `/slow/NAME` some time after the first 500, and `/hang/NAME` never.
 */
export async function startWebhook() {
  const calls: Call[] = [];
  let refuse!: () => void;
  const refused = new Promise<void>((resolve) => (refuse = resolve));
  const server = createServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url!, 'http://localhost');
    const [, manner, name] = pathname.split('/');
    const body = await text(request);
    if (manner === 'hang') return;
    if (manner === 'slow') await refused.then(() => sleep(HEAD_START_MS));
    const fails = manner === 'refuse' || (manner === 'flaky' && !calls.some((call) => call.name === name));
    calls.push({ name, method: request.method!, query, headers: request.headers, body });
    response.writeHead(fails ? 500 : 200, { 'content-type': 'text/plain' }).end(fails ? 'out of order' : 'thanks');
    if (fails) refuse();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    calls,
    stop: () => server.close().closeAllConnections(),
  };
}
