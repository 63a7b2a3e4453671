import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { airflowProblems, compileForAirflow } from '../../../plugin/airflow/compile.js';
import { Graph } from '../../../plugin/airflow/graph.js';
import { generatedSources } from '../../../scripts/airflow/sources.js';
import { subflow } from '../../flows/meaning/case.js';
import { flowOf } from '../support/compilers.js';
import { dump, flowText, type Fields, SCHEDULE, flowFile, group, query, say, tryCompile } from '../support/flows.js';
import { IMAGE } from '../support/images.js';

const OPTIONS = { image: IMAGE, operator: 'docker' } as const;
const HELLO = say('hello', 'hello');
const RETRY = { type: 'constant', interval: 'PT1S', maxAttempts: 2 };

const only = (task: Fields) => ({ tasks: [task] });
const computed = (id: string, task: Fields) => group('ForEach', id, [task], { values: '{{ flow.id }}' });
const written = (id: string, task: Fields) => group('ForEach', id, [task], { values: [...Array(1000).keys()] });
const scheduled = (...all: Fields[]) => ({
  triggers: all.map((fields, i) => ({ id: `t${i}`, type: SCHEDULE, cron: '0 1 * * *', ...fields })),
});

test.for<[string, Fields]>([
  ['needs Kestra', only({ id: 'get', type: 'io.kestra.plugin.core.http.Download' })],
  ['needs Kestra', only(say('a', '{{ flow.id | upper }}'))],
  ['whose values are computed', only(computed('outer', computed('inner', HELLO)))],
  ['on a group', only(group('Parallel', 'all', [HELLO], { timeout: 'PT1M' }))],
  ['more than 10000 tasks', only(written('outer', written('inner', HELLO)))],
  ['a random retry', { retry: { type: 'random', minInterval: 'PT1S', maxInterval: 'PT2S', maxAttempts: 2 } }],
  ['maxDuration', { retry: { ...RETRY, maxDuration: 'PT1M' } }],
  ['warningOnRetry', { retry: { ...RETRY, warningOnRetry: true } }],
  ['a SECRET input', { inputs: [{ id: 'key', type: 'SECRET' }] }],
  ['with seconds', scheduled({ cron: '0 0 1 * * *', withSeconds: true })],
  ['own inputs', { inputs: [{ id: 'a', type: 'INT', defaults: 1 }], ...scheduled({ inputs: { a: 2 } }) }],
  ['missed runs', scheduled({ recoverMissedSchedules: 'ALL' })],
  ['different time zones', scheduled({}, { timezone: 'Asia/Tokyo' })],
  ['other than QUEUE', { concurrency: { limit: 1, behavior: 'FAIL' } }],
  ['differ in recoverMissedSchedules', scheduled({}, { recoverMissedSchedules: 'LAST' })],
])('what Airflow cannot do is an error with its place: %s', ([words, fields]) => {
  const flow = flowOf({ tasks: [HELLO], ...fields });
  expect(() => compileForAirflow(flow, OPTIONS)).toThrow(new RegExp(String.raw`flow.yaml:\d+:\d+: .*${words}`));
  expect([...flow.kestraOnly, ...airflowProblems(flow)][0].message).toContain(words);
});

test('handlers wait for every task of their block, and not just its last', () => {
  const tasks = [group('Parallel', 'flow', [say('a', 'a'), say('b', 'b')], { finally: [say('c', 'c')] }), HELLO];
  const { nodes } = new Graph(flowOf({ tasks, finally: [say('last', 'last')] }), OPTIONS);
  expect(nodes.find(({ id }) => id === '_flow.-done')?.after).toEqual(expect.arrayContaining(['a', 'b', 'c', 'hello']));
  expect(new Set(nodes.map(({ id }) => id)).size).toBe(nodes.length);
});

test.for(['kestra', 'airflow'])('a written password is refused for %s, and not printed', async (to) => {
  const file = flowFile(only(query('sql', { target: 'postgres://me:Zq7xK-1@db/db', sql: 'SELECT 1' })));
  const run = (await tryCompile(file, to)).expectExit(10);
  expect(run.stdout).toBe('');
  expect(run.stderr).toContain('plain text');
  expect(run.stderr).not.toContain('Zq7xK');
});

test.for<[string, Fields, Fields]>([
  ['a timeout on a subflow', { timeout: 'PT1M' }, {}],
  ['a concurrency limit on a subflow', {}, { concurrency: { limit: 1 } }],
  ['child.yaml:.*warningOnRetry', {}, { retry: { ...RETRY, warningOnRetry: true } }],
  ['plain text', {}, only(query('sql', { target: 'postgres://me:Zq7xK-1@db/db', sql: 'SELECT 1' }))],
])('a subflow is refused for %s', async ([words, call, child]) => {
  const files = { 'child.yaml': flowText({ id: 'child', tasks: [HELLO], ...child }) };
  const run = (await tryCompile(flowFile(only(subflow('call', 'child', call)), files), 'airflow')).expectExit(10);
  expect(run.stderr).toMatch(new RegExp(words));
});

test('a pod is refused a local path', () => {
  const flow = flowOf(only(dump('dump', { source: "{{ secret('URL') }}", sourceTable: 't', fileOutput: 'a.csv' })));
  expect(() => compileForAirflow(flow, { ...OPTIONS, operator: 'kubernetes' })).toThrow('which a pod does not have');
});

test.for(generatedSources())('$file is as `npm run generate:airflow` writes it', ({ file, fresh }) => {
  expect(readFileSync(file, 'utf8')).toBe(fresh);
});
