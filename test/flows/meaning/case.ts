import type { ExpectStatic } from 'vitest';
import type { Database } from '../../support/index.js';
import { CORE, type Fields } from '../support.js';
import type { Call } from './webhook.js';

export type EngineName = 'flow run' | 'kestra' | 'airflow';
export type Outcome = 'SUCCESS' | 'WARNING' | 'FAILED';

/** A flow, and what it has to do on every engine. Its `vars.hook` is the webhook's address. */
export interface Case {
  name: string;
  flow: Fields;
  /** The flows in its folder, by their ids. */
  subflows?: Record<string, Fields>;
  inputs?: Record<string, string>;
  /** The SQL that prepares a PostgreSQL database, which is then the source and the target of rowferry's tasks. */
  database?: string;
  state: Outcome;
  /** How some tasks outside loops ended. `NOT RUN` is a task that was skipped, or never started. */
  tasks?: Record<string, 'SUCCESS' | 'FAILED' | 'NOT RUN'>;
  /** What the webhook heard, in order, as `NAME` or `NAME: BODY`. The entries of an inner list come in any order. */
  heard?: (string | string[])[];
  check?(seen: { calls: Call[]; database: Database; expect: ExpectStatic }): unknown;
  /** The engines that cannot run it, each with words from the compiler's refusal. */
  refusedBy?: Partial<Record<EngineName, string>>;
}

/** Whatever a template, a JSON string, a query string or a shell might take for its own. */
export const HOSTILE = `it's "a" \\ {{ 7 }} {% if %} {% raw %}r{%- endraw %} {# $(echo run) \`echo run\` $HOME * ; & a=b+c %41 é😀\nnext {`;

export const SECRET = `tok-"9f8e7d6c5b" {{ 1 }} \\x`;

export const request = (id: string, path: string, fields: Fields = {}) => ({
  id,
  type: `${CORE}.http.Request`,
  uri: `{{ vars.hook }}/${path}`,
  method: 'POST',
  ...fields,
});

export const post = (id: string, body?: string, fields: Fields = {}) =>
  request(id, `take/${id}`, { contentType: 'text/plain; charset=utf-8', body, ...fields });

export const refused = (id: string, fields: Fields = {}) => request(id, `refuse/${id}`, fields);
export const slow = (id: string) => request(id, `slow/${id}`);
export const failure = (id: string, fields: Fields = {}) => ({ id, type: `${CORE}.execution.Fail`, ...fields });
export const branch = (id: string, fields: Fields) => ({ id, type: `${CORE}.flow.If`, ...fields });

export const subflow = (id: string, flowId: string, fields: Fields = {}) => ({
  id,
  type: `${CORE}.flow.Subflow`,
  namespace: '{{ flow.namespace }}',
  flowId,
  ...fields,
});

export const shell = (id: string, commands: string[], fields: Fields = {}) => ({
  id,
  type: 'io.kestra.plugin.scripts.shell.Commands',
  taskRunner: { type: `${CORE}.runner.Process` },
  commands,
  ...fields,
});

export const TWICE = { type: 'constant', interval: 'PT1S', maxAttempts: 2 };
