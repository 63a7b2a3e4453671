import { describe, expect, test } from 'vitest';
import { Graph } from '../../../plugin/airflow/graph.js';
import { python } from '../../../plugin/airflow/python.js';
import { flowOf, forKestra, tasksIn } from '../support/compilers.js';
import { type Fields, group, say, transfer } from '../support/flows.js';
import { IMAGE } from '../support/images.js';
import { VERSIONS } from '../support/openapi.js';

const RETRY = { type: 'constant', interval: 'PT1S', maxAttempts: 3 };
const ENDS = { source: "mysql://app:{{ secret('P') }}@db/shop", target: "{{ secret('TO') }}", sourceTable: 't' };

const wide = (fields: Fields = {}) => transfer('wide', { ...ENDS, shards: 2, retry: RETRY, ...fields });
const nodesOf = (...tasks: Fields[]) =>
  new Graph(flowOf({ tasks }), { image: IMAGE, operator: 'bash' }).nodes.slice(1, -1);

test.for<[Fields, string]>([
  [{ shards: 0 }, '"shards" takes a whole number from 1'],
  [{ shards: '{{ flow.id }}', sourceTable: null, tables: ['a'] }, 'so they exclude tables'],
  [{ commit: 'chunk' }, 'so it excludes resumable and shards'],
  [{ dryRun: true }, '"dryRun" stores no plan'],
  [{ shard: 1 }, 'Did you mean "shards"?'],
])('shards with %j are not valid', ([fields, words]) => {
  expect(() => flowOf({ tasks: [wide(fields)] })).toThrow(words);
});

describe('for Kestra', () => {
  test.for(VERSIONS)('%s, each step has the retry and the timeout, and one key for its iteration', (version) => {
    const loop = group('ForEach', 'each', [wide({ runIf: '{{ true }}', timeout: 'PT1M' })], { values: [1] });
    const [outer, ...inner] = tasksIn(forKestra(flowOf({ tasks: [loop] }), version).tasks[0]);
    const steps = inner.filter(({ env }) => env);
    expect(outer).toMatchObject({ id: 'wide-steps', runIf: '{{ true }}' });
    expect(steps.map(({ id, commands, env }) => [id, commands, env.ROWFERRY_SHARD])).toEqual([
      ['wide-plan', ['plan'], undefined],
      ['wide-shard-0', ['load'], '0'],
      ['wide-shard-1', ['load'], '1'],
      ['wide', ['publish'], undefined],
    ]);
    const key = `{{ execution.id }}/wide/{{ [${version === '2' ? 'item' : 'parent.taskrun'}.value] | toJson | sha1 }}`;
    const env = { ROWFERRY_SHARDS: '2', ROWFERRY_RUNID: key, ROWFERRY_IDEMPOTENCYKEY: key };
    for (const step of steps) expect(step).toMatchObject({ retry: RETRY, timeout: 'PT1M', env });
  });

  test('an expression for shards is refused, and so is an id that a step needs', () => {
    const compile = (...tasks: Fields[]) => forKestra(flowOf({ tasks }));
    expect(() => compile(wide({ shards: '{{ flow.id }}' }))).toThrow(
      /yaml:\d+:\d+: For Kestra, "shards" takes a number/,
    );
    expect(() => compile(wide(), say('wide-plan', 'a'))).toThrow('needs the id wide-plan');
  });
});

describe('for Airflow', () => {
  test('each iteration has a plan, one mapped task and a publish, under a key of its own', () => {
    const nodes = nodesOf(group('ForEach', 'each', [wide({ timeout: 'PT1M' })], { values: ['a', 'b'] }));
    expect(nodes.slice(0, 4).map(({ id, args, after, mapping }) => [id, args.command, after, mapping?.over])).toEqual([
      ['wide.a.-plan', ['plan'], ['_flow.-start'], undefined],
      ['wide.a.-load', ['load'], ['wide.a.-plan'], 2],
      ['wide.a', ['publish'], ['wide.a.-plan', 'wide.a.-load'], undefined],
      ['wide.b.-plan', ['plan'], ['wide.a'], undefined],
    ]);
    for (const { id, args } of nodes) {
      expect(python(args)).toContain('"execution_timeout": timedelta(seconds=60), "retries": 2');
      expect(args).toMatchObject({ sharded: id.slice(0, 6), keyed: ['ROWFERRY_IDEMPOTENCYKEY', 'ROWFERRY_RUNID'] });
    }
  });
});

test.for<[Fields, string[]]>([
  [{ resumable: true }, ['IDEMPOTENCYKEY', 'RUNID']],
  [{ resumable: '{{ flow.id }}', loadMode: 'Merge' }, ['RUNID']],
  [{ resumable: true, retry: null }, ['RUNID']],
  [{ resumable: true, runId: 'own' }, ['IDEMPOTENCYKEY']],
  [{ resumable: false }, ['IDEMPOTENCYKEY']],
])('a task with %j is given %j', ([fields, names]) => {
  const task = wide({ shards: null, ...fields });
  const { env } = forKestra(flowOf({ tasks: [task] })).tasks[0];
  const variables = names.map((name) => `ROWFERRY_${name}`);
  expect(Object.keys(env).filter((name) => env[name] === '{{ execution.id }}/{{ taskrun.id }}')).toEqual(variables);
  expect(nodesOf(task)[0].args.keyed).toEqual(variables);
});
