import { Failure, messageOf, shorten } from '../../runner/errors.js';
import { asTyped } from '../../runner/job/index.js';
import type { Data } from '../flow/checker.js';
import { PAGE_SIZE } from './feed.js';

const REQUEST_MS = 60_000;

export interface KestraAccess {
  url: string;
  tenant: string;
  /** The value of the `Authorization` header. */
  authorization?: string;
}

export interface Validation {
  constraints?: string;
  warnings?: string[];
  infos?: string[];
  deprecationPaths?: string[];
}

export interface LogEntry {
  taskId?: string;
  timestamp: string;
  level: string;
  message?: string;
}

/** How an execution comes to have children. Only Kestra 2 runs an iteration as an execution of its own. */
export type Kinship = 'iteration' | 'subflow';

export interface ChildExecution {
  id: string;
  flowId: string;
  state: { startDate: string };
}

export interface FlowName {
  namespace: string;
  id: string;
}

/**
 * The few calls of Kestra's REST API that deploying needs. None deletes anything. Bulk calls can delete flows, so none
 * is used.
 */
export class KestraClient {
  constructor(
    private readonly access: KestraAccess,
    private readonly stop: AbortSignal,
  ) {}

  async #send(method: string, path: string, body?: string | FormData): Promise<Response> {
    const { url, authorization } = this.access;
    const headers = {
      ...(authorization && { authorization }),
      ...(typeof body === 'string' && { 'content-type': 'application/x-yaml' }),
    };
    const signal = AbortSignal.any([this.stop, AbortSignal.timeout(REQUEST_MS)]);
    try {
      return await fetch(`${url.replace(/\/+$/, '')}/api/v1/${path}`, {
        method,
        headers,
        body,
        signal,
        redirect: 'manual',
      });
    } catch (error) {
      this.stop.throwIfAborted();
      throw new Failure(
        'CONNECTION_FAILED',
        `Cannot reach Kestra at ${url}: ${messageOf((error as Error).cause ?? error)}. Check --url.`,
        {},
        { cause: error },
      );
    }
  }

  async #json<T>(method: string, path: string, body?: string | FormData): Promise<T> {
    const response = await this.#send(method, path, body);
    const text = await response.text();
    if (response.status === 401 || response.status === 403) {
      const advice = 'Set KESTRA_USER and KESTRA_PASSWORD, or KESTRA_API_TOKEN.';
      throw new Failure('CONNECTION_FAILED', `Kestra refused the credentials (${response.status}). ${advice}`);
    }
    let answer: Data;
    try {
      answer = JSON.parse(text) as Data;
    } catch {
      throw new Failure(
        'ORCHESTRATOR_ERROR',
        `${method} /api/v1/${path} gave status ${response.status} and no JSON. Check --url and --tenant.`,
      );
    }
    if (response.ok) return answer as T;
    throw new Failure(
      'ORCHESTRATOR_ERROR',
      `Kestra refused ${method} /api/v1/${path} (${response.status}): ${shorten(asTyped(answer.detail ?? answer.message ?? text), 1000)}`,
    );
  }

  #path(...parts: string[]): string {
    return [this.access.tenant, ...parts].map(encodeURIComponent).join('/');
  }

  async version(): Promise<string> {
    const { version } = await this.#json<{ version?: string }>('GET', 'configs');
    if (!version)
      throw new Failure(
        'ORCHESTRATOR_ERROR',
        'The server does not tell its version. Check --url, or add --kestra-version.',
      );
    return version;
  }

  validate(yaml: string): Promise<Validation[]> {
    return this.#json('POST', this.#path('flows', 'validate'), yaml);
  }

  async has({ namespace, id }: FlowName): Promise<boolean> {
    const response = await this.#send('GET', this.#path('flows', namespace, id));
    await response.arrayBuffer();
    return response.status !== 404;
  }

  async save(flow: FlowName, yaml: string): Promise<{ created: boolean; revision: number }> {
    const path = this.#path('flows', flow.namespace, flow.id);
    const created = !(await this.has(flow));
    const { revision } = await this.#json<{ revision: number }>(
      created ? 'POST' : 'PUT',
      created ? this.#path('flows') : path,
      yaml,
    );
    return { created, revision };
  }

  async execute({ namespace, id }: FlowName, revision: number, inputs: Data): Promise<string> {
    const form = new FormData();
    for (const [name, value] of Object.entries(inputs)) form.append(name, asTyped(value));
    const path = `${this.#path('executions', namespace, id)}?revision=${revision}`;
    return (await this.#json<{ id: string }>('POST', path, Object.keys(inputs).length > 0 ? form : undefined)).id;
  }

  async state(execution: string): Promise<string> {
    return (await this.#json<{ state: { current: string } }>('GET', this.#path('executions', execution))).state.current;
  }

  async #search<T>(what: string, equal: Data, sort: string, since: string | undefined, page: number): Promise<T[]> {
    const query = new URLSearchParams({ page: String(page), size: String(PAGE_SIZE), sort: `${sort}:asc` });
    for (const [field, value] of Object.entries(equal)) query.set(`filters[${field}][EQUALS]`, String(value));
    if (since) query.set('filters[startDate][GREATER_THAN_OR_EQUAL_TO]', since);
    const path = `${this.#path(what, 'search')}?${query.toString()}`;
    return (await this.#json<{ results?: T[] }>('GET', path)).results ?? [];
  }

  logs(executionId: string, since: string | undefined, page: number): Promise<LogEntry[]> {
    return this.#search('logs', { executionId }, 'timestamp', since, page);
  }

  children(parent: string, kinship: Kinship, since: string | undefined, page: number): Promise<ChildExecution[]> {
    const filters = kinship === 'subflow' ? { triggerExecutionId: parent } : { parentId: parent, kind: 'LOOP' };
    return this.#search('executions', filters, 'state.startDate', since, page);
  }
}
