import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import type { Outputs } from '../../runner/log/outputs.js';
import { type Endpoint, type Run, type Running, startRowferry } from '../support/index.js';

export type Fields = Record<string, unknown>;

export const CORE = 'io.kestra.plugin.core';

/** Whatever a reader of logs, templates, frames, shells or pages might take for its own. */
export const AWKWARD = `'"{{ 7 }} -|- <b>&$(x)\r::{"outputs":{"x":1}}::\n`;

/** A folder with these files, which is removed when the test ends. */
export function folderWith(files: Record<string, string | Buffer> = {}): string {
  const folder = mkdtempSync(join(tmpdir(), 'rowferry-flow-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

export function flowFile(flow: Fields, beside: Record<string, string> = {}): string {
  const text = stringify({ id: 'test', namespace: 'tests', ...flow });
  return join(folderWith({ 'flow.yaml': text, ...beside }), 'flow.yaml');
}

export function startFlow(file: string, args: string[] = [], env: Record<string, string> = {}): Running {
  return startRowferry(['flow', 'run', file, ...args], { env });
}

export function runFlow(flow: Fields | string, args?: string[], env?: Record<string, string>): Promise<Run> {
  return startFlow(typeof flow === 'string' ? flow : flowFile(flow), args, env).done;
}

export const besideFlow = (file: string, name: string) => join(dirname(file), name);

export function secrets(values: Record<string, string>): Record<string, string> {
  const encoded = Object.entries(values).map(([name, text]) => [
    `SECRET_${name}`,
    Buffer.from(text).toString('base64'),
  ]);
  return Object.fromEntries(encoded);
}

/** The plugin defaults that connect every task. */
export function between(source: Endpoint | undefined, target: Endpoint, more: Fields = {}): Fields {
  return { pluginDefaults: [{ type: 'rowferry', values: { source: source?.url, target: target.url, ...more } }] };
}

const task = (type: string) => (id: string, fields: Fields) => ({ id, type, ...fields });

export const transferTask = task('rowferry.Transfer');
export const query = (id: string, sql: string, more: Fields = {}) => task('rowferry.Query')(id, { sql, ...more });

export const group = (kind: string, id: string, tasks: Fields[], more: Fields = {}) =>
  task(`${CORE}.flow.${kind}`)(id, { tasks, ...more });

/** A Log task whose message `said` finds. */
export const say = (id: string, text = id, more: Fields = {}) =>
  task(`${CORE}.log.Log`)(id, { message: `> ${text}`, ...more });

/** A task that fails without starting a process. */
export const fail = (id: string, more: Fields = {}) => say(id, "{{ 'x' > 1 }}", more);

/** A task that waits without starting a process: it fails, and is tried once more after that long. */
export const pause = (id: string, interval: string) =>
  fail(id, { allowFailure: true, retry: { type: 'constant', interval, maxAttempts: 2 } });

export function said(run: Run): string[] {
  return run.messages.filter((message) => message.startsWith('> ')).map((message) => message.slice(2));
}

/** The state of each task that started, by its label. */
export function states(run: Run): Record<string, string> {
  const ends = run.messages.flatMap((message) => [...message.matchAll(/^Task (.*?) : ([A-Z]+) in \d+ ms/g)]);
  return Object.fromEntries(ends.map(([, label, state]) => [label, state]));
}

/** A Log task that prints another's outputs for `outputsOf`. */
export const show = (id: string) => say(`show_${id}`, `{{ outputs.${id} }}`);

export function outputsOf(run: Run, id: string): { exitCode: number; vars: Outputs } {
  const { message } = run.log.find(({ table, message }) => table === `show_${id}` && message.startsWith('> '))!;
  return JSON.parse(message.slice(2).replaceAll('-\\|', '-|'));
}
