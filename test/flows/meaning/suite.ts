import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test, type TestContext } from 'vitest';
import { stringify } from 'yaml';
import { Database, postgres, sharedServer } from '../../support/index.js';
import type { Fields } from '../support.js';
import { type Case, type EngineName, type Outcome, SECRET } from './case.js';
import { CONTROL } from './control.js';
import { EXPRESSIONS } from './expressions.js';
import { GROUPS } from './groups.js';
import { VALUES } from './values.js';
import { startWebhook } from './webhook.js';

/* One table of flows with their results, which `flow run`, Kestra and Airflow all have to give. */

export interface Submission {
  /** The flow's file. Its namespace is its own, so cases can run side by side on one engine. */
  file: string;
  /** The files of the flows that it calls, which are in the same folder. */
  subflows: string[];
  inputs: Record<string, string>;
  /** A name has the same value in every case. */
  secrets: Record<string, string>;
}

export interface Result {
  /** The compiler's message, if it refused the flow. */
  refusal?: string;
  state?: string;
  /** The state of each task that has one, as `SUCCESS`, `FAILED` or `SKIPPED`. One that is absent did not run. */
  tasks?: Record<string, string>;
  /** Everything that the engine logged for the run. */
  log: string;
}

export interface FlowEngine {
  name: EngineName;
  /** It reports a run with an allowed failure as a success. */
  lacksWarning?: boolean;
  /** The cases run side by side. The end of any test kills what `startRowferry` has started, so `run` cannot use it. */
  sideBySide?: boolean;
  /** Returns when the run has ended. */
  run(submission: Submission): Promise<Result>;
}

async function prepare({ flow, subflows = {}, inputs = {}, database: sql }: Case, { onTestFinished }: TestContext) {
  const webhook = await startWebhook();
  const folder = mkdtempSync(join(tmpdir(), 'rowferry-flow-'));
  const database = sql === undefined ? undefined : await Database.create(postgres, await sharedServer(postgres));
  onTestFinished(async () => {
    webhook.stop();
    rmSync(folder, { recursive: true });
    await database?.drop();
  });
  if (sql) await database!.run(sql);
  const name = randomBytes(6).toString('hex');
  const namespace = `meaning.n${name}`;
  const address = `URL_${name}`.toUpperCase();
  const url = `{{ secret('${address}') }}`;
  const write = (id: string, fields: Fields) => {
    const pluginDefaults = database && [{ type: 'rowferry', values: { source: url, target: url } }];
    const file = join(folder, `${id}.yaml`);
    writeFileSync(file, stringify({ id, namespace, variables: { hook: webhook.url }, pluginDefaults, ...fields }));
    return file;
  };
  const submission = {
    file: write('main', flow),
    subflows: Object.entries(subflows).map(([id, fields]) => write(id, fields)),
    inputs,
    secrets: { TOKEN: SECRET, ...(database && { [address]: database.url }) },
  };
  return { submission, calls: webhook.calls, database: database! };
}

export function testMeaningOn(engine: FlowEngine, isWanted: (entry: Case) => boolean = () => true): void {
  (engine.sideBySide ? test.concurrent : test).for(
    [...CONTROL, ...GROUPS, ...EXPRESSIONS, ...VALUES].filter(isWanted).map((entry) => [entry.name, entry] as const),
  )('%s', async ([, entry], context) => {
    const { expect } = context;
    const { submission, calls, database } = await prepare(entry, context);
    const { refusal, state, tasks = {}, log } = await engine.run(submission);
    const refusedWith = entry.refusedBy?.[engine.name];
    if (refusedWith) return expect(refusal).toContain(refusedWith);
    expect(refusal).toBeUndefined();

    const expected: Outcome = entry.state === 'WARNING' && engine.lacksWarning ? 'SUCCESS' : entry.state;
    expect(state, log).toBe(expected);
    const ended = Object.keys(entry.tasks ?? {}).map((id) => [
      id,
      (tasks[id] ?? 'SKIPPED').replace('SKIPPED', 'NOT RUN'),
    ]);
    expect(Object.fromEntries(ended), log).toEqual(entry.tasks ?? {});
    if (entry.heard) {
      const heard = calls.map(({ name, body }) => (body ? `${name}: ${body}` : name));
      const grouped = entry.heard.map((item) =>
        Array.isArray(item) ? heard.splice(0, item.length).sort() : heard.shift(),
      );
      expect([...grouped, ...heard], log).toEqual(entry.heard);
    }
    await entry.check?.({ calls, database, expect });
    // No escaping changes this part of the secret.
    expect(log).not.toContain('9f8e7d6c5b');
  });
}
