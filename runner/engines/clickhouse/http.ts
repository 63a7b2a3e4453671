import { Agent as HttpAgent, type IncomingHttpHeaders } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { type ClickHouseClient, ClickHouseLogLevel, createClient } from '@clickhouse/client';
import { addressOf, type Endpoint, type Link, tlsOptions } from '../../connection/index.js';
import { shorten } from '../../errors.js';

/** Idle sockets are closed well before the three seconds after which some servers close them. */
const IDLE_MS = 1500;

export type Parameters = Record<string, string>;

export interface Request {
  sql: string;
  id: string;
  parameters: Parameters;
  /** The rows of an INSERT. */
  data?: Uint8Array[];
}

export interface Reply {
  body: Readable;
  headers: IncomingHttpHeaders;
  /** Old servers do not report this count. */
  writtenRows?: number;
}

/** An error that ClickHouse itself raised, as opposed to a proxy or the network. */
export class ServerError extends Error {
  constructor(
    message: string,
    readonly code: string,
  ) {
    super(message);
  }
}

export class StatusError extends Error {}

const ERROR = /Code: (\d+)(?:\. |,(?: e\.code\(\) = \d+,)? e\.displayText\(\) = )(?:[\w:]+Exception: )?([^]*)/;
const AFTER_MESSAGE = /, e\.what\(\) = |,? Stack trace| \(version \d|\r?\n\d+ \w+\r\n__exception__/;

/** Finds the server's error in a reply's last bytes, which may start with rows. */
export function errorIn(bytes: Buffer): ServerError | undefined {
  const [, code, rest] = ERROR.exec(bytes.toString()) ?? [];
  return code ? new ServerError(rest.split(AFTER_MESSAGE)[0].trim(), code) : undefined;
}

/** Holds the sockets of one session. Each request reports its own failure, so a closed socket raises no event. */
export class HttpLink implements Link {
  readonly #client: ClickHouseClient;
  readonly #sockets = new Set<Socket>();
  readonly #closed = { bytesRead: 0, bytesWritten: 0 };
  destroyed = false;

  constructor(
    private readonly endpoint: Endpoint,
    readonly encrypted: boolean,
  ) {
    const agent = encrypted
      ? new HttpsAgent({ keepAlive: true, ...tlsOptions(endpoint.tls) })
      : new HttpAgent({ keepAlive: true });
    const opener = agent as unknown as { createConnection: (...options: unknown[]) => Socket };
    const open = opener.createConnection.bind(agent);
    opener.createConnection = (...options) => this.#track(open(...options));
    this.#client = createClient({
      url: `${encrypted ? 'https' : 'http'}://${addressOf(endpoint)}`,
      pathname: endpoint.extras.path,
      username: endpoint.user,
      password: endpoint.password,
      application: 'rowferry',
      http_agent: agent,
      // The client needs no timeout, because the session's stall detection tells a slow statement from a dead peer.
      request_timeout: 0,
      keep_alive: { idle_socket_ttl: IDLE_MS, eagerly_destroy_stale_sockets: true },
      log: { level: ClickHouseLogLevel.OFF },
    });
  }

  #track(socket: Socket): Socket {
    this.#sockets.add(socket);
    socket.once('close', () => {
      this.#sockets.delete(socket);
      this.#closed.bytesRead += socket.bytesRead;
      this.#closed.bytesWritten += socket.bytesWritten || 0;
    });
    // The client sends a request a moment after it is given one, so a socket can open after the link was destroyed.
    if (this.destroyed) socket.destroy();
    return socket;
  }

  #total(count: 'bytesRead' | 'bytesWritten'): number {
    return [...this.#sockets].reduce((sum, socket) => sum + (socket[count] || 0), this.#closed[count]);
  }

  get bytesRead(): number {
    return this.#total('bytesRead');
  }

  get bytesWritten(): number {
    return this.#total('bytesWritten');
  }

  destroy(): void {
    this.destroyed = true;
    for (const socket of this.#sockets) socket.destroy();
  }

  async send({ sql, id, parameters, data }: Request): Promise<Reply> {
    const { database } = this.endpoint;
    const reply = await this.#client.exec({
      // With rows, the client would put the statement into the URL, which a wide table's would overflow.
      ...(data ? { query: '', values: Readable.from([Buffer.from(`${sql}\n`), ...data]) } : { query: sql }),
      query_id: id,
      // The client leaves out a database named `default`, which need not be the account's default.
      clickhouse_settings: { ...parameters, database },
      ignore_error_response: true,
    });
    const { stream: body, response_headers: headers, http_status_code: status, summary } = reply;
    body.on('error', () => {});
    if (status !== 200 || headers['x-clickhouse-exception-code'] !== undefined) {
      const text = await buffer(body);
      throw errorIn(text) ?? new StatusError(`HTTP status ${status}: ${shorten(text.toString().trim(), 200)}`);
    }
    if (headers['content-length'] === undefined && headers['transfer-encoding'] === undefined)
      throw new StatusError('its replies do not mark their end, so a cut one would look whole; a proxy needs HTTP/1.1');
    return { body, headers, writtenRows: summary && Number(summary.written_rows) };
  }
}
