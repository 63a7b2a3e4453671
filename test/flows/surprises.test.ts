import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { freshDatabase, postgres, rowferry } from '../support/index.js';
import { between, flowFile, query, runFlow, said, say, secrets, startFlow, transferTask } from './support.js';

const SHOPS = "CREATE TABLE t (name text); INSERT INTO t VALUES ('harbour'), ('market');";
const TABLE = 'CREATE TABLE t (name text)';

test('a key without a value in a table entry is unset', async () => {
  const [source, target] = [await freshDatabase(postgres, SHOPS), await freshDatabase(postgres, TABLE)];
  const tasks = [transferTask('load', { tables: [{ name: 't', where: null, targetTable: null }] })];
  (await runFlow({ ...between(source, target), tasks })).expectExit(0);
  expect(await target.count('t')).toBe(2);
});

test('two spellings of one target are refused before either replaces it', async () => {
  const source = await freshDatabase(postgres, `${SHOPS} CREATE SCHEMA eu; CREATE TABLE eu.t (name text)`);
  const target = await freshDatabase(postgres);
  const tasks = [transferTask('load', { loadMode: 'Create', tables: ['t', { name: 'eu.t', targetSchema: 'public' }] })];
  expect((await runFlow({ ...between(source, target), tasks })).expectExit(1).error).toMatch(/same target table/);
  expect(await target.tables()).toEqual([]);
});

test("a query's row steers later tasks by its true values, and --only does not go without it", async () => {
  const [source, target] = [await freshDatabase(postgres, SHOPS), await freshDatabase(postgres, TABLE)];
  const tasks = [
    query('q', "SELECT 'harbour' AS name, false AS go, 100 AS more, 99 AS less"),
    transferTask('load', { sourceTable: 't', where: "name = '{{ outputs.q.vars.row.name ?? 'market' }}'" }),
    say('never', 'never', { runIf: '{{ outputs.q.vars.row.go }}' }),
    say('more', "{{ secret('WORD') }} {{ outputs.q.vars.row.more > outputs.q.vars.row.less }}"),
  ];
  const file = flowFile({ ...between(source, target), tasks });
  const run = (await runFlow(file, [], secrets({ WORD: 'harbour' }))).expectExit(0);
  expect(said(run)).toEqual(['xxxxx true']);
  expect(run.output).not.toContain('harbour');
  expect((await runFlow(file, ['--only', 'load'])).expectExit(2).error).toMatch(/reads the outputs of "q"/);
  expect(await target.column('SELECT name FROM t')).toEqual(['harbour']);
});

test('a runner does not commit after its flow is killed', async () => {
  const target = await freshDatabase(postgres, TABLE);
  const sleepers = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
  const tasks = [query('slow', "INSERT INTO t VALUES ('late'); SELECT pg_sleep(60)")];
  const flow = startFlow(flowFile({ ...between(undefined, target), tasks }));
  while ((await target.count(sleepers)) === 0) await sleep(50);
  flow.kill('SIGKILL');
  while ((await target.count(sleepers)) > 0) await sleep(50);
  expect(await target.count('t')).toBe(0);
});

test('--trigger-date stands in for a schedule', async () => {
  const flow = { tasks: [say('day', "{{ trigger.date | date('yyyy-MM-dd') }}")] };
  expect(said(await runFlow(flow, ['--trigger-date', '2024-03-01T02:30']))).toEqual(['2024-03-01']);
});

const NOWHERE = { url: 'postgres://etl@127.0.0.1:1/none' };

test.for([
  [{ tasks: [query('q', 'SELECT 1'), say('a', '{{ outputs.q.totalRows ?? 0 }}')] }, /outputs\.q\.vars\.totalRows/],
  [{ tasks: [query('q', 'SELECT 1'), say('a', '{{ outputs.q.vars.totalrows ?? 0 }}')] }, /Did you mean "totalRows"/],
  [{ tasks: [say('a', '{{ outputs.q.exitCode ?? 0 }}'), query('q', 'SELECT 1')] }, /has no outputs yet/],
  [
    { variables: { pw: 'Sup3rSecret' }, tasks: [query('q', 'SELECT 1', { target: 'postgres://u:{{ vars.pw }}@h/d' })] },
    /password in plain text/,
  ],
] as const)('compile refuses what cannot be meant: %#', async ([flow, message]) => {
  const run = await rowferry([
    'flow',
    'compile',
    flowFile({ ...between(undefined, NOWHERE), ...flow }),
    '--to',
    'kestra',
  ]);
  expect(run.expectExit(10).stderr).toMatch(message);
  expect(run.output).not.toContain('Sup3rSecret');
});
