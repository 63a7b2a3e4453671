import { once } from 'node:events';
import { type IncomingHttpHeaders, createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export interface Received {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** A body that is text is sent as it is. */
export type Answer = [status: number, body: unknown];

/**
 * Answers by `METHOD path`, the path starting after /api/v1/. A route gives its answers in turn, and then repeats the
 * last one. Anything else is a 404.
 */
export async function mockKestra(routes: Record<string, Answer[]>): Promise<{ url: string; requests: Received[] }> {
  const requests: Received[] = [];
  const server = createServer(async (request, response) => {
    const { method = '', url = '', headers } = request;
    requests.push({ method, url, headers, body: await text(request) });
    const answers = routes[`${method} ${url.replace(/^\/api\/v1\/|\?.*/g, '')}`] ?? [[404, { message: 'Not Found' }]];
    const [status, body] = answers.length > 1 ? answers.shift()! : answers[0];
    response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}
