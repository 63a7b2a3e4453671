import { expect, test } from 'vitest';
import { rowferry } from '../../support/rowferry.js';
import { flowOf, forKestra, tasksIn } from '../support/compilers.js';
import { DOCKER_RUN, type Fields, flowFile, group, query, say, SCHEDULE, transfer } from '../support/flows.js';
import type { Version } from '../support/openapi.js';

/* What the compiled flows do is tested on Kestra's engine. These are the refusals, and what needs no engine. */

const ENDS = { source: "{{ secret('FROM') }}", target: "{{ secret('TO') }}" };
const HELLO = say('hello', 'hello');
const RETRY = { type: 'constant', interval: 'PT1S', maxAttempts: 2 };
const DOCKER_RUNNER = 'io.kestra.plugin.scripts.runner.docker.Docker';

const select = (id: string, fields: Fields = {}) => query(id, { target: ENDS.target, sql: 'SELECT 1', ...fields });
const loop = (id: string, tasks: Fields[], fields: Fields = {}) =>
  group('ForEach', id, tasks, { values: ['a'], ...fields });
const compiled = (flow: Fields, version?: Version, native?: boolean) => forKestra(flowOf(flow), version, native);

const REFUSED_BY_VALIDATE: [string, Fields][] = [
  ['ignores the "timeout" of a Parallel', { tasks: [group('Parallel', 'all', [HELLO], { timeout: 'PT1M' })] }],
  ['Kestra 2 has no "workerGroup"', { tasks: [{ ...HELLO, workerGroup: { key: 'big' } }] }],
  ['cron has no "1#2"', { tasks: [HELLO], triggers: [{ id: 'at', type: SCHEDULE, cron: '0 3 * jul 1#2' }] }],
  ['takes "values" only for', { tasks: [HELLO], inputs: [{ id: 'a', type: 'STRING', values: ['x'] }] }],
  ["the variable rowferry is the compiler's", { tasks: [HELLO], variables: { rowferry: 1 } }],
];

test.for(REFUSED_BY_VALIDATE)('compile refuses, and validate warns, that %s', async ([words, flow]) => {
  expect(() => compiled(flow)).toThrow(words);
  const { log } = (await rowferry(['flow', 'validate', flowFile(flow)])).expectExit(0);
  expect(log.filter(({ level, message }) => level === 'WARNING' && message.includes(words))).toHaveLength(1);
});

test("an iteration's outputs outside its loop are refused for Kestra 2 only", () => {
  const flow = { tasks: [loop('each', [select('inner')]), say('after', "{{ outputs.inner['a'].exitCode }}")] };
  expect(() => compiled(flow)).toThrow(/flow.yaml:\d+:\d+: Kestra 2 keeps the outputs of inner inside/);
  expect(compiled(flow, '1.3').tasks[1].message).toBe('{{ outputs.inner.a.exitCode }}');
});

test('Kestra 1.3 is refused an inner loop whose iterations run side by side and may fail', () => {
  const inner = loop('inner', [group('Parallel', 'both', [select('a'), select('b')])], { concurrencyLimit: 2 });
  const flow = { tasks: [loop('outer', [inner])] };
  expect(() => compiled(flow, '1.3')).toThrow('cannot tell the iterations of inner apart');
  expect(tasksIn(compiled(flow)).map(({ id }) => id)).toContain('inner-check');
});

test('an expression whose code would grow beyond bounds is refused', () => {
  const message = `{{ ${'inputs.map['.repeat(30)}'a'${']'.repeat(30)} }}`;
  const flow = { inputs: [{ id: 'map', type: 'JSON' }], tasks: [say('deep', message)] };
  expect(() => compiled(flow)).toThrow('nested too deeply');
});

test('a flow in which nothing needs guarding keeps its shape, and its simple expressions', () => {
  const tasks = [
    select('count'),
    group('Parallel', 'both', [HELLO, say('other', 'hello')]),
    say('some', '{{ outputs.count.vars.totalRows }} rows', { runIf: '{{ outputs.count.vars.totalRows > 0 }}' }),
  ];
  expect(compiled({ tasks }, '2', true).tasks.slice(1)).toEqual(tasks.slice(1));
});

test('the tasks that the compiler adds get ids that are free', () => {
  const flow = { tasks: [group('Parallel', 'both', [select('a'), select('a-branch')]), say('both-check', 'mine')] };
  const ids = tasksIn(compiled(flow)).map(({ id }) => id);
  expect(ids).toEqual([...new Set(ids)]);
  expect(ids).toEqual(expect.arrayContaining(['a-branch-2', 'both-check-2']));
});

test('what only Kestra knows passes through, with our tasks inside it compiled', () => {
  const value = '{{ inputs.share * 2 ?? now() }}';
  const choice = { id: 'choice', type: 'io.kestra.plugin.core.flow.Switch', value, cases: { a: [select('inner')] } };
  const inputs = [{ id: 'share', type: 'FLOAT' }];
  const message = '{% if flow.id == 1 %}{{ a | upper }}{% endif %}';
  expect(compiled({ inputs, tasks: [choice, say('tagged', message)] })).toMatchObject({
    inputs,
    tasks: [{ value, cases: { a: [{ type: DOCKER_RUN, commands: ['query'] }] } }, { message }],
  });
});

test("a loop's value is respelled for Kestra 2 wherever Kestra renders it", () => {
  const value = '{{ taskrun.value }}';
  const call = {
    id: 'call',
    type: 'io.kestra.plugin.core.flow.Subflow',
    namespace: 'a',
    flowId: 'b',
    labels: { value },
  };
  const both = group('Parallel', 'both', [{ ...HELLO, level: value, taskCache: { ttl: value } }], {
    concurrent: value,
  });
  const text = JSON.stringify(compiled({ tasks: [loop('each', [call, both])] }));
  expect(text.match(/\w+(?=\.value\b)/g)).toEqual(['item', 'item', 'item', 'item']);
});

test('a retried Append gets a key that its attempts share', () => {
  const { retry, tasks } = compiled({ retry: RETRY, tasks: [transfer('copy', { ...ENDS, sourceTable: 't' })] });
  expect(retry).toBeUndefined();
  expect(tasks).toMatchObject([
    { retry: RETRY, env: { ROWFERRY_IDEMPOTENCYKEY: '{{ execution.id }}/{{ taskrun.id }}' } },
  ]);
});

test("plugin defaults give rowferry's containers a Docker host and credentials, or another task runner", () => {
  const access = { host: 'unix:///run/other.sock', credentials: { username: 'etl' } };
  const withDefault = (type: string, values: Fields, native: boolean) =>
    compiled({ pluginDefaults: [{ type, values }], tasks: [select('a')] }, '2', native).tasks[0];
  expect(withDefault(DOCKER_RUN, access, false)).toMatchObject(access);
  expect(withDefault('io.rowferry', { taskRunner: access }, true).taskRunner).toMatchObject({
    type: DOCKER_RUNNER,
    networkMode: 'etl',
    ...access,
  });
  const taskRunner = { type: 'io.kestra.plugin.core.runner.Process' };
  expect(withDefault('io.rowferry', { taskRunner }, true).taskRunner).toEqual(taskRunner);
});

test("a script that names no image and no task runner stays in Kestra's default container", () => {
  const script = { id: 'script', type: 'io.kestra.plugin.scripts.shell.Commands', commands: ['true'] };
  expect(compiled({ tasks: [script] }).tasks).toEqual([script]);
});

test('a docker.Run task loses its password arguments only if its image is ours', () => {
  const commands = ['--sourcetable', 't', '--sourcepassword', "{{ secret('P') }}"];
  const tasks = ['ghcr.io/me/rowferry:1', 'other'].map((containerImage, i) => ({
    id: `t${i}`,
    type: DOCKER_RUN,
    containerImage,
    commands,
  }));
  const [ours, other] = compiled({ tasks }).tasks;
  expect(ours).toMatchObject({
    commands: ['--sourcetable', 't'],
    env: { ROWFERRY_LOGFORMAT: 'kestra', ROWFERRY_SOURCEPASSWORD: expect.stringContaining("secret('P')") },
  });
  expect(other).toEqual({ ...tasks[1], commands: [...commands.slice(0, 3), expect.stringContaining("secret('P')")] });
});
