import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { besideFlow, between, type Fields, query, transferTask } from '../flows/support.js';
import { loggingServer } from '../replicate/support.js';
import { freshDatabase, postgres, type Run, startCommand } from '../support/index.js';
import { inBrief, KeptFlow } from './support.js';

const job = (type: string, id: string, fields: Fields) => ({ id, type: `rowferry.${type}`, ...fields });
const numbers = (name: string, rows: number, type = 'numeric') =>
  `CREATE TABLE ${name} (id int PRIMARY KEY, n ${type}); INSERT INTO ${name} SELECT i, i FROM generate_series(1, ${rows}) i;`;
const UNFIT = 'UPDATE prices SET n = 1.5 WHERE id = 2;';
const TWICE = { type: 'constant', interval: 'PT0.01S', maxAttempts: 2 };

/** The page's row for a table, as the text of its cells. */
function cellsOf(page: string, name: string): string[] {
  const row = page.match(/<tr class="table [^]*?<\/tr>/g)!.find((one) => one.includes(`>${name} <small>`))!;
  return [...row.matchAll(/<td[^>]*>(.*?)<\/td>/g)].map(([, cell]) => cell.replace(/<small>.*|<.*?>/g, '').trim());
}

const levelsOf = ({ log }: Run) => new Set(log.map(({ level }) => level));

test('each kind of load gives its table a state, a route and the rows that it changed', async () => {
  const source = await freshDatabase(
    postgres,
    `${numbers('orders', 16_049)} ${numbers('prices', 3)} ${UNFIT} ${numbers('plain', 5)}`,
  );
  const target = await freshDatabase(
    postgres,
    `${numbers('orders', 16_048)} UPDATE orders SET n = 0 WHERE id = 1; ${numbers('prices', 0, 'int')} ${numbers('lenient', 0, 'int')}
     ${numbers('plain', 0)} ${numbers('mirror', 7)} UPDATE mirror SET n = 0 WHERE id < 2`,
  );
  const flow = new KeptFlow({
    ...between(source, target),
    tasks: [
      transferTask('merge', { sourceTable: 'orders', loadMode: 'Merge' }),
      transferTask('delta', { sourceTable: 'plain', targetTable: 'mirror', loadMode: 'Truncate', publish: 'delta' }),
      transferTask('rejects', { sourceTable: 'prices', targetTable: 'lenient', maxErrors: 1, rejects: 'bad.jsonl' }),
      transferTask('trial', { sourceTable: 'plain', dryRun: true }),
      transferTask('absent', { sourceTable: 'nothing', allowFailure: true }),
      transferTask('sharded', { sourceTable: 'orders', targetTable: 'wide', loadMode: 'Create', shards: 2 }),
      transferTask('torn', { sourceTable: 'prices', shards: 2, allowFailure: true }),
      job('Export', 'export', { sourceTable: 'plain', fileOutput: 'plain.csv' }),
      query('query', 'SELECT 1'),
      transferTask('list', { tables: ['plain', 'prices'], retry: TWICE }),
    ],
  });
  const report = besideFlow(flow.file, 'run.html');
  const run = await flow.run(1, '--report', report);
  const counts = { orders: 16_049, mirror: 5, lenient: 2, wide: 16_049, plain: 5, prices: 0 };
  for (const [name, rows] of Object.entries(counts)) expect(await target.count(name), name).toBe(rows);
  expect(levelsOf(run)).toEqual(new Set(['INFORMATION', 'WARNING', 'ERROR']));

  const tables = await flow.tables();
  expect(inBrief(tables)).toEqual({
    'merge:orders': 'loaded merge 16049 1 1 - -',
    'delta:plain': 'loaded delta 5 0 1 2 -',
    'rejects:prices': 'loaded append 3 2 - - 1',
    'trial:plain': 'checked append - - - - -',
    'absent:nothing': 'failed - - - - - -',
    'sharded:orders': 'loaded create 16049 16049 - - -',
    'torn:prices': expect.stringMatching(/^failed append \d - - - -$/),
    'export:plain': 'exported - 5 5 - - -',
    // The second attempt skips this table, which keeps the rows of the first.
    'list:plain': 'loaded append 5 5 - - -',
    'list:prices': expect.stringMatching(/^failed append \d - - - -$/),
  });
  for (const name of ['torn:prices', 'list:prices'])
    expect(tables[name].cause).toMatch(/^In public.prices, column "n", row id=2/);
  expect(tables['absent:nothing'].cause).toContain('nothing');
  expect((await flow.runs())[0]).toMatchObject({ changedRows: 2 + 3 + 2 + 16_049 + 5 + 5, rejectedRows: 1 });

  const page = readFileSync(report, 'utf8');
  expect(cellsOf(page, 'orders').slice(0, 8)).toEqual(['orders', 'loaded', 'merge', '16,049', '1', '1', '', '']);
  expect(page).toMatch(/Transfer, 2 attempts[^]*Attempt 1 failed: 1 of 2 tables[^]*class="table bad"[^]*row id=2/);
});

test('a migration and a diff give a row to each of their tables', async () => {
  const source = await freshDatabase(postgres, `${numbers('plain', 5)} ${numbers('prices', 3)} ${UNFIT}`);
  const target = await freshDatabase(postgres, numbers('prices', 0, 'int'));
  const flow = new KeptFlow({
    ...between(source, target),
    tasks: [
      job('Migrate', 'migrate', { allowFailure: true }),
      job('Diff', 'all', { allowFailure: true }),
      job('Diff', 'one', { sourceTable: 'prices', allowFailure: true }),
    ],
  });
  await flow.run(0);
  expect([await target.count('plain'), await target.count('prices')]).toEqual([5, 0]);
  const tables = await flow.tables();
  expect(inBrief(tables)).toEqual({
    'migrate:public.plain': expect.stringMatching(/^loaded \w+ 5 5 - - -$/),
    'migrate:public.prices': expect.stringMatching(/^failed - \d - - - -$/),
    'all:public.plain': 'equal - 5 - - - -',
    'all:public.prices': 'different - 3 - - - -',
    'one:prices': 'different - 3 - - - -',
  });
  expect(tables['migrate:public.prices'].cause).toMatch(/^In public.prices, column "n"/);
  for (const name of ['all:public.prices', 'one:prices'])
    expect(tables[name].cause).toMatch(/^public.prices: Column n /);
});

describe('a pipeline', () => {
  const freshSource = loggingServer(postgres);

  test('has one row, with the rows that it copied and the changes that it applied', async () => {
    const [source, target] = [await freshSource(numbers('t', 3)), await freshDatabase(postgres)];
    const flow = new KeptFlow({
      ...between(source, target),
      tasks: [job('Replicate', 'follow', { name: 'shop', until: 'caught-up' })],
    });
    await flow.run(0);
    expect(inBrief(await flow.tables())).toEqual({ 'follow:shop': 'loaded - 3 3 0 0 -' });
    await source.run('DELETE FROM t WHERE id = 1');
    await flow.run(0);
    expect(inBrief(await flow.tables())).toEqual({ 'follow:shop': 'loaded - 1 0 0 1 -' });
    expect(await target.count('t')).toBe(2);
    (await startCommand('replicate drop', source, target, { name: 'shop' }).done).expectExit(0);
  });
});

test('a timeout is named beside the tables that it stopped', async () => {
  const source = await freshDatabase(postgres, 'CREATE VIEW slow AS SELECT pg_sleep(600)::text AS n');
  const tasks = [transferTask('copy', { tables: ['slow'], loadMode: 'Create', timeout: 'PT2S', allowFailure: true })];
  const flow = new KeptFlow({ ...between(source, await freshDatabase(postgres)), tasks });
  await flow.run(0);
  expect((await flow.history('last')).stdout).toMatch(/copy +WARNING .*\n +It timed out after PT2S/);
});

test.for([
  ['SIGTERM', 'stopped'],
  ['SIGKILL', 'unknown'],
] as const)('after %s, a table that was loading is %s, and one that was loaded stays so', async ([signal, state]) => {
  const source = await freshDatabase(postgres, numbers('a', 2) + numbers('b', 2));
  const target = await freshDatabase(postgres, numbers('a', 0) + numbers('b', 0));
  await (await target.session()).run('BEGIN; LOCK TABLE b IN SHARE MODE');
  const flow = new KeptFlow({
    ...between(source, target),
    tasks: [transferTask('copy', { tables: ['a', 'b'], concurrency: 2 })],
  });
  const running = flow.start();
  await expect
    .poll(async () => (await flow.tables())['copy:a']?.state, { timeout: 60_000, interval: 300 })
    .toBe('loaded');
  running.kill(signal);
  await running.done;
  expect(await flow.tables()).toMatchObject({ 'copy:a': { state: 'loaded', insertedRows: 2 }, 'copy:b': { state } });
  expect((await flow.runs())[0]).toMatchObject({ state: 'KILLED', changedRows: 2, tasks: [{ state: 'KILLED' }] });
  expect([await target.count('a'), await target.count('b')]).toEqual([2, 0]);
});
