import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type Connector, type Endpoint } from '../../connection/index.js';
import { messageOf, type Subject } from '../../errors.js';
import { lost, refusal, unavailable } from '../key-value/failures.js';
import { tlsOptions } from '../key-value/tls.js';

export const FORBIDDEN = 403;
export const MISSING = 404;
export const CONFLICT = 409;
export const TOO_BUSY = 429;
const UNAVAILABLE = [502, 503, 504];
/**
 * These errors come from a node that leaves the cluster, or a shard that is moving or starting, whatever their status.
 */
const TRANSIENT =
  /^(node_(closed|disconnected|not_connected)|no_shard_available_action|illegal_index_shard_state|shard_not_found|connect_transport)_exception$/;
const LONGEST_PAUSE_MS = 5000;

export interface Problem {
  type: string;
  reason?: string;
  caused_by?: Problem;
}

export interface Reply {
  status: number;
  text: string;
}

function explained({ type, reason, caused_by: cause }: Problem): string {
  return [type, reason, cause?.reason].filter(Boolean).join(': ');
}

/** Finds the error in a reply. A reply from a proxy may not be JSON. */
function problemIn({ status, text }: Reply): Problem {
  try {
    const { error } = JSON.parse(text) as { error: Problem };
    if (error.type) return error;
  } catch {
    // The reply's text is reported as it is.
  }
  return { type: `HTTP ${status}`, reason: text.trim() };
}

/** Sends requests to one node of OpenSearch or Elasticsearch. */
export class Client {
  readonly #agent: http.Agent;

  constructor(
    readonly endpoint: Endpoint,
    private readonly encrypted: boolean,
    private readonly signal: AbortSignal,
  ) {
    this.#agent = encrypted
      ? new https.Agent({ keepAlive: true, ...tlsOptions(endpoint) })
      : new http.Agent({ keepAlive: true });
  }

  async send(method: string, path: string, body?: string | object): Promise<Reply> {
    const { host, port, user, password, stallMs } = this.endpoint;
    const request = (this.encrypted ? https : http).request({
      ...{ host, port, method, path },
      agent: this.#agent,
      signal: this.signal,
      timeout: stallMs,
      auth: user && `${user}:${password ?? ''}`,
      headers: {
        'content-type': typeof body === 'string' ? 'application/x-ndjson' : 'application/json',
        ...(!user && password && { authorization: `ApiKey ${password}` }),
      },
    });
    request.on('timeout', () => request.destroy(new Error(`no answer for ${stallMs / 1000} s (--stalltimeout)`)));
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request.on('response', resolve).on('error', reject);
      request.end(typeof body === 'object' ? JSON.stringify(body) : body);
    });
    return { status: response.statusCode ?? 500, text: (await buffer(response)).toString() };
  }

  /** Fails unless the answer is a success or has one of the `expected` statuses. */
  async call(method: string, path: string, body?: string | object, expected: number[] = []): Promise<Reply> {
    for (const pause = this.pauses(); ;) {
      const reply = await this.send(method, path, body).catch((error: unknown) => {
        this.signal.throwIfAborted();
        throw lost(this.endpoint, error);
      });
      if (reply.status < 300 || expected.includes(reply.status)) return reply;
      const problem = problemIn(reply);
      if (reply.status !== TOO_BUSY) throw this.failure(reply.status, problem);
      await pause(problem);
    }
  }

  async json<T>(method: string, path: string, body?: string | object): Promise<T> {
    return JSON.parse((await this.call(method, path, body)).text) as T;
  }

  failure(status: number, problem: Problem, advice?: string, subject?: Subject): Error {
    const said = explained(problem);
    const isTransient = UNAVAILABLE.includes(status) || TRANSIENT.test(problem.type);
    return isTransient
      ? unavailable(this.endpoint, said, "Check the cluster's health.")
      : refusal(said, problem.type, advice, subject);
  }

  /**
   * Returns a function that waits longer at each call, and fails once the server has been too busy for
   * `--stalltimeout`.
   */
  pauses(): (problem: Problem) => Promise<void> {
    let waitedMs = 0;
    return async (problem) => {
      if (waitedMs >= this.endpoint.stallMs)
        throw this.failure(TOO_BUSY, problem, 'Check its load and its disks, or raise --stalltimeout.');
      const ms = Math.min(waitedMs + 50, LONGEST_PAUSE_MS);
      waitedMs += ms;
      await sleep(ms, undefined, { signal: this.signal });
    };
  }

  close(): void {
    this.#agent.destroy();
  }
}

class UnexpectedReply extends Error {
  constructor(readonly reply: Reply) {
    super(
      reply.status === 200 ? 'it is neither OpenSearch nor Elasticsearch' : explained(problemIn(reply)).slice(0, 300),
    );
  }
}

export function openClient(endpoint: Endpoint, signal: AbortSignal): Promise<Client> {
  const connector: Connector<Client> = {
    attempt(_, encrypted) {
      const client = new Client(endpoint, encrypted, signal);
      const connected = client.send('GET', '/').then((reply) => {
        // An account may have rights on its indexes alone, so a refusal of this request still proves the login.
        if (reply.status === FORBIDDEN || (reply.status === 200 && reply.text.includes('"cluster_name"')))
          return client;
        throw new UnexpectedReply(reply);
      });
      return { connected, cancel: () => client.close() };
    },
    classify(error) {
      if (error instanceof UnexpectedReply)
        return error.reply.status === 401 ? 'login' : error.reply.status < 500 ? 'refused' : undefined;
      return /EPROTO|before secure TLS/.test(messageOf(error)) ? 'no-tls' : undefined;
    },
  };
  return connect(connector, endpoint, signal);
}
