import { describe, expect, test } from 'vitest';
import { otherSessions, until, untilRunning } from '../support/activity.js';
import { type Database, freshDatabase, postgres } from '../support/index.js';
import { asking, Proxy } from '../support/proxy.js';
import { containersWith, DOCKER_HOST } from './support/docker.js';
import { type Fields, group, say } from './support/flows.js';
import { type Execution, kestraWithPlugin, NO_KESTRA } from './support/kestra-engine/index.js';
import { native, nativeFlow, onWorker } from './support/native.js';

const retry = { type: 'constant', interval: 'PT0.2S', maxAttempts: 3 };

/** The first write into the table fails. A sequence is not rolled back, so later ones succeed. */
const failingOnce = (table: string) => `
  CREATE SEQUENCE tries;
  CREATE FUNCTION fail_once() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN IF nextval('tries') = 1 THEN RAISE 'not yet'; END IF; RETURN NULL; END $$;
  CREATE TRIGGER once BEFORE INSERT ON ${table} EXECUTE FUNCTION fail_once()`;

const pause = (seconds: number) => ({
  id: 'pause',
  type: 'io.kestra.plugin.core.flow.Sleep',
  duration: `PT${seconds}S`,
});

const TABLES = 'CREATE TABLE a (id int); CREATE TABLE b (id int)';
const withRows = () => freshDatabase(postgres, `${TABLES}; INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (3)`);
const counts = async (database: Database) => [await database.count('a'), await database.count('b')];
const sumOf = ({ metrics }: Execution, name: string) =>
  metrics.reduce((sum, metric) => sum + (metric.name === name ? metric.value : 0), 0);

const ITEMS = `CREATE TABLE items (id int PRIMARY KEY, note text);
  INSERT INTO items SELECT n, CASE n WHEN 7 THEN 'too long' ELSE 'ok' END FROM generate_series(1, 3000) n`;

describe.skipIf(NO_KESTRA || !DOCKER_HOST)("the native plugin on Kestra's engine, which needs Docker,", () => {
  test('appends each table once when the task is retried', async () => {
    const kestra = await kestraWithPlugin();
    const [source, target] = [await withRows(), await freshDatabase(postgres, `${TABLES}; ${failingOnce('b')}`)];
    const copy = native('Transfer', 'copy', { source: source.url, target: target.url, tables: 'a,b', retry });
    // Kestra 2.0 makes a second task run of a retried task that is not the first.
    const flow = nativeFlow([say('first', 'Start'), copy]);

    const run = await kestra.run(flow);
    expect([run.state, run.task('copy').attempts], run.log).toEqual(['SUCCESS', 2]);
    expect(await counts(target)).toEqual([2, 1]);
    await kestra.run(flow);
    expect(await counts(target)).toEqual([4, 2]);
  });

  test.for([
    ['has ended', 'PT4S', 0],
    ['still runs', 'PT0.2S', 3],
  ] as const)('runs a retried Query once, though a second copy of it %s', async ([, interval, seconds]) => {
    const kestra = await kestraWithPlugin();
    const target = await freshDatabase(postgres, `${TABLES}; ${failingOnce('b')}`);
    const sql = `INSERT INTO b SELECT 7 FROM pg_sleep(${seconds}) RETURNING id`;
    const insert = native('Query', 'insert', { target: target.url, sql, retry: { ...retry, interval }, ...onWorker() });

    const run = await kestra.run(
      nativeFlow([say('first', 'Start'), insert, pause(5), say('last', '{{ outputs.insert.vars.row.id }}')]),
    );
    expect(run.state, run.log).toBe('SUCCESS');
    expect(await target.rows('SELECT id FROM b'), run.log).toEqual([['7']]);
    expect(run.log).toContain('INFO last 7');
  });

  test('does not run a second copy of a retried task once the first has failed for good', async () => {
    const kestra = await kestraWithPlugin();
    const target = await freshDatabase(postgres, 'CREATE SEQUENCE tries');
    const sql = (id: string, fields: Fields) => native('Query', id, { target: target.url, ...onWorker(), ...fields });
    const breaks = sql('breaks', {
      sql: "SELECT nextval('tries') / 0",
      retry: { ...retry, interval: 'PT2S', maxAttempts: 2 },
    });
    const errors = [sql('alert', { sql: 'SELECT last_value AS tries FROM tries' }), pause(4)];

    const run = await kestra.run(nativeFlow([say('first', 'Start'), breaks], { errors }));
    const tries = await target.value('SELECT last_value FROM tries');
    expect([run.state, run.task('alert').outputs.vars?.row], run.log).toEqual(['FAILED', { tries }]);
    expect(Number(tries), run.log).toBeOneOf([2, 3]);
  });

  test('appends in each iteration of a loop, with a retry or without', async () => {
    const kestra = await kestraWithPlugin();
    const [source, target] = [await withRows(), await freshDatabase(postgres, TABLES)];
    const ends = { source: source.url, target: target.url, ...onWorker() };
    const append = (id: string, fields: object) => native('Transfer', id, { ...ends, ...fields });
    const each = (id: string, tasks: Fields[]) =>
      group(kestra.version === '2' ? 'Loop' : 'ForEach', id, tasks, { values: ['x', 'y'] });
    const twice = (id: string, tasks: Fields[]) =>
      group('LoopUntil', id, tasks, { condition: 'false', checkFrequency: { interval: 'PT0.1S', maxIterations: 2 } });
    const tasks = [
      say('round', 'Round'),
      append('keyed', { sourceTable: 'a', retry }),
      append('plain', { sourceTable: 'a' }),
      each('outer', [each('inner', [append('nested', { sourceTable: 'b', retry })])]),
    ];

    const run = await kestra.run(nativeFlow([twice('again', tasks)]));
    expect(run.state, run.log).toBe('SUCCESS');
    const rounds = run.logs.filter(({ message }) => message === 'Round').length;
    expect(rounds).toBeGreaterThan(1);
    expect(await counts(target)).toEqual([rounds * 2 * 2, rounds * 4]);
  });

  test("repeats an Append under its flow's retry only if the earlier attempt appended nothing", async () => {
    const kestra = await kestraWithPlugin();
    const source = await withRows();
    const attempt = async (tables: string, before: Fields[] = []) => {
      const target = await freshDatabase(postgres, `${TABLES}; ${failingOnce('b')}`);
      const copy = native('Transfer', 'copy', { source: source.url, target: target.url, tables });
      const run = await kestra.run(nativeFlow([...before, copy], { retry }));
      return {
        state: run.state,
        isRefused: run.log.includes('put "retry" on this task itself'),
        rows: await counts(target),
      };
    };

    expect(await Promise.all([attempt('b'), attempt('a,b', [say('first', 'Start')])])).toEqual([
      { state: 'SUCCESS', isRefused: false, rows: [0, 1] },
      { state: 'FAILED', isRefused: true, rows: [2, 0] },
    ]);
  });

  test('does not repeat an Append without a key whose commit got no answer', async () => {
    const kestra = await kestraWithPlugin();
    const [source, target] = [await withRows(), await freshDatabase(postgres, TABLES)];
    const proxy = await Proxy.before(target);
    const held = proxy.hold(
      async (link, way) => way === 'down' && asking(/COMMIT/)(link, way) && (await target.count('a')) > 0,
    );
    const copy = native('Transfer', 'copy', { source: source.url, target: proxy.url, sourceTable: 'a', retries: 0 });
    const id = await kestra.start(nativeFlow([copy], { retry }));
    await held;
    proxy.cut();

    const run = await kestra.ended(id);
    expect(run.task('copy').outputs.vars!.error, run.log).toContain('An earlier attempt may have appended rows');
    expect(await target.count('a')).toBe(2);
  });

  test('resumes a resumable load in its next attempt', async () => {
    const kestra = await kestraWithPlugin();
    const source = await freshDatabase(postgres, ITEMS);
    const target = await freshDatabase(postgres, `CREATE TABLE items (id int, note text); ${failingOnce('items')}`);
    const copy = { source: source.url, target: target.url, sourceTable: 'items', resumable: true, retry };

    const run = await kestra.run(nativeFlow([native('Transfer', 'copy', copy)]));
    expect([run.state, run.task('copy').attempts], run.log).toEqual(['SUCCESS', 2]);
    expect(run.log).toMatch(/Resuming : (\d+) of \1 chunks are loaded already/);
    expect(await target.count('items')).toBe(3000);
  });

  test('runs all the shards of a load in one task, and counts each row once', async () => {
    const kestra = await kestraWithPlugin();
    const source = await freshDatabase(postgres, ITEMS);
    const target = await freshDatabase(postgres, 'CREATE TABLE items (id int, note varchar(2))');
    const copy = native('Transfer', 'copy', {
      ...{ source: source.url, target: target.url, sourceTable: 'items', shards: '{{ 1 + 2 }}' },
      ...{ maxErrors: 1, rejects: 'bad.jsonl', inputFiles: { 'unused.txt': 'Each container gets this too.' } },
    });

    const run = await kestra.run(nativeFlow([copy]));
    expect(run.state, run.log).toBe('SUCCESS');
    expect(await target.rows('SELECT count(*), count(DISTINCT id) FROM items')).toEqual([['2999', '2999']]);
    const { vars, outputFiles } = run.task('copy').outputs;
    expect(vars).toMatchObject({ status: 'loaded', totalRows: 2999, rejectedRows: 1, snapshot: 'several' });
    expect((await kestra.file(outputFiles!['bad.jsonl'])).toString()).toContain('too long');
    expect(run.log.match(/Shard \d of 3/g)!.sort()).toEqual([0, 1, 2].map((shard) => `Shard ${shard} of 3`));
    expect(['rows', 'shardRows', 'rejected'].map((name) => sumOf(run, name))).toEqual([2999, 2999, 1]);
  });

  test('publishes nothing if a shard fails', async () => {
    const kestra = await kestraWithPlugin();
    const source = await freshDatabase(postgres, ITEMS);
    const target = await freshDatabase(postgres, 'CREATE TABLE items (id int, note varchar(2))');
    const copy = { source: source.url, target: target.url, sourceTable: 'items', shards: 2, ...onWorker() };

    const run = await kestra.run(nativeFlow([native('Transfer', 'copy', copy)]));
    expect(run.state).toBe('FAILED');
    expect(run.task('copy').outputs.vars!.error).toContain('too long');
    expect(await target.count('items')).toBe(0);
  });

  test('ends every shard when the execution is killed', async () => {
    const kestra = await kestraWithPlugin();
    const [source, target] = [await freshDatabase(postgres, ITEMS), await freshDatabase(postgres)];
    const proxy = await Proxy.before(target);
    void proxy.hold(asking(/COPY .* FROM STDIN/));
    const copy = {
      source: source.url,
      target: proxy.url,
      sourceTable: 'items',
      loadMode: 'Create',
      shards: 2,
      degree: 1,
    };
    const id = await kestra.start(nativeFlow([native('Transfer', 'copy', copy)]));
    await until('both shards to write', async () => proxy.links.filter(({ held }) => held).length > 1, 120_000);
    await kestra.kill(id);

    expect((await kestra.ended(id)).task('copy').state).toBe('KILLED');
    expect(await containersWith(target.name)).toEqual([]);
    expect(await target.tables()).not.toContain('items');
  });

  test('runs the steps of a sharded load as tasks of their own', async () => {
    const kestra = await kestraWithPlugin();
    const [source, target] = [await freshDatabase(postgres, ITEMS), await freshDatabase(postgres)];
    const load = { source: source.url, target: target.url, sourceTable: 'items', loadMode: 'Create', shards: 2 };
    const step = (id: string, fields: object) =>
      native('Transfer', id, { ...load, runId: '{{ execution.id }}', ...fields });
    const shards = [0, 1].map((shard) => step(`shard${shard}`, { step: 'load', shard }));

    const run = await kestra.run(
      nativeFlow([
        step('plan', { step: 'plan' }),
        group('Parallel', 'shards', shards),
        step('all', { step: 'publish' }),
      ]),
    );
    expect(run.task('all').outputs.vars?.totalRows, run.log).toBe(3000);
    expect(await target.checksum('items', ['id', 'note'])).toBe(await source.checksum('items', ['id', 'note']));
  });

  describe.for(['Docker', 'Process'])('by %s', (runner) => {
    const slowLoad = async (fields: object) => {
      const [source, target] = [await freshDatabase(postgres), await freshDatabase(postgres)];
      const task = native('Transfer', 'slow', {
        ...{ source: source.url, target: target.url, targetTable: 'late', loadMode: 'Create' },
        ...{ query: 'SELECT 1 AS n FROM pg_sleep(600)', ...(runner === 'Process' && onWorker()), ...fields },
      });
      const expectNothingLeft = async () => {
        await until('the statement to end', async () => (await otherSessions(source)).length === 0);
        expect(await containersWith(target.name)).toEqual([]);
        expect(await target.tables()).toEqual([]);
      };
      return { source, task, expectNothingLeft };
    };

    test('ends the runner and its statement when the execution is killed', async () => {
      const kestra = await kestraWithPlugin();
      const { source, task, expectNothingLeft } = await slowLoad({});
      const id = await kestra.start(nativeFlow([task]));
      await untilRunning(source, /pg_sleep/);
      await kestra.kill(id);

      const run = await kestra.ended(id);
      expect([run.state, run.task('slow').state], run.log).toEqual(['KILLED', 'KILLED']);
      if (runner === 'Docker') expect(run.log).toContain('Stopped by SIGTERM');
      await expectNothingLeft();
    });

    test('has outputs after a timeout', async () => {
      const kestra = await kestraWithPlugin();
      const { task, expectNothingLeft } = await slowLoad({ timeout: 'PT5S' });

      const run = await kestra.run(nativeFlow([task], { errors: [say('alert', '{{ outputs.slow.vars.error }}')] }));
      expect([run.state, run.task('alert').state], run.log).toEqual(['FAILED', 'SUCCESS']);
      expect(run.task('slow').outputs.vars!.error).toContain('stopped, by its timeout');
      await expectNothingLeft();
    });
  });
});
