import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { between, folderWith, outputsOf, runFlow, show } from '../flows/support.js';
import { until } from '../support/activity.js';
import { duckdb } from '../support/engines/duckdb.js';
import { type Database, freshDatabase, mysql, postgres, rowferry, startCommand } from '../support/index.js';
import { Proxy } from '../support/proxy.js';
import { loggingServer, pipeline } from './support.js';

const fresh = loggingServer(postgres);

async function expectSame(source: Database, target: Database, table: string, columns: string[]) {
  const select = `SELECT ${columns.join(', ')} FROM ${table}`;
  expect((await target.rows(select)).sort()).toEqual((await source.rows(select)).sort());
}

test.for([postgres, mysql, duckdb])(
  'every kind of change arrives in $name, also through a spill file',
  async (engine) => {
    const source = await fresh(`CREATE TABLE t (a int, b varchar(5), n int, body text, PRIMARY KEY (a, b));
    ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
    INSERT INTO t SELECT n, 'k', n, repeat(n::text, 4000) FROM generate_series(1, 6) n;
    CREATE TABLE bag (n int, note text); ALTER TABLE bag REPLICA IDENTITY FULL;
    INSERT INTO bag VALUES (1, NULL), (1, NULL), (1, NULL), (2, 'null'), (2, NULL);
    CREATE TABLE emptied (id int PRIMARY KEY); INSERT INTO emptied VALUES (1), (2)`);
    const target = await freshDatabase(engine);
    const spill = folderWith();
    const copy = pipeline(source, target);
    const first = await copy.catchUp();
    expect([first.field('Copied rows'), first.field('Total cells')]).toEqual(['13', String(6 * 4 + 5 * 2 + 2 * 1)]);

    const changes = (k: number) => [
      `INSERT INTO t VALUES (${k}, 'new', 0, 'short'), (${k}, 'gone', 0, NULL); DELETE FROM t WHERE b = 'gone'`,
      `UPDATE t SET n = n + 1 WHERE a < 5; UPDATE t SET body = 'was long' WHERE a = 6`,
      // The long value has to move with its key, which is then used again.
      `UPDATE t SET a = ${k + 1} WHERE a = 1; INSERT INTO t VALUES (1, 'k', -1, repeat('${k}', 3000))`,
      `DELETE FROM t WHERE a = 5; INSERT INTO t VALUES (5, 'k', ${k}, 'back'); UPDATE t SET b = 'moved' WHERE b = 'new'`,
      `DELETE FROM bag WHERE ctid = (SELECT min(ctid) FROM bag WHERE n = 1); UPDATE bag SET n = n + 1 WHERE note = 'null';
      INSERT INTO bag VALUES (${k}, ''), (${k}, '')`,
      `INSERT INTO emptied VALUES (${k}); TRUNCATE emptied; INSERT INTO emptied VALUES (1), (${k + 1})`,
    ];
    for (const [k, flags] of [
      [10, {}],
      [20, { max_txn_memory_bytes: 300, spill_dir: spill }],
    ] as const) {
      for (const transaction of changes(k)) await source.run(transaction);
      const run = await copy.catchUp(flags);
      expect(['Transactions', 'Inserted rows', 'Deleted rows', 'Copied rows'].map((name) => run.field(name))).toEqual([
        '6',
        '9',
        '3',
        '0',
      ]);
      await expectSame(source, target, 't', ['a', 'b', 'n', 'body']);
      await expectSame(source, target, 'bag', ['n', 'note']);
      await expectSame(source, target, 'emptied', ['id']);
    }
    expect(readdirSync(spill)).toEqual([]);
    expect(await target.tables()).toEqual(['_rowferry_pipelines', '_rowferry_positions', 'bag', 'emptied', 't']);
  },
);

test("changes that the target's constraints refuse together are applied one by one", async () => {
  const schema = `CREATE TABLE users (id int PRIMARY KEY, mail text UNIQUE);
    CREATE TABLE posts (id int PRIMARY KEY, author int REFERENCES users ON UPDATE CASCADE);`;
  const source = await fresh(`${schema} INSERT INTO users VALUES (1, 'a'), (2, 'b'); INSERT INTO posts VALUES (1, 1)`);
  const target = await freshDatabase(postgres, schema);
  const copy = pipeline(source, target);
  await copy.catchUp();
  await source.run(`UPDATE users SET mail = 'x' WHERE id = 1; UPDATE users SET mail = 'a' WHERE id = 2;
    UPDATE users SET mail = 'b' WHERE id = 1; UPDATE users SET id = 3 WHERE id = 1`);
  expect((await copy.catchUp()).output).toContain('change by change');
  await expectSame(source, target, 'users', ['id', 'mail']);
  await expectSame(source, target, 'posts', ['id', 'author']);
});

test('a value that does not fit, or a row that is missing, stops it with nothing skipped', async () => {
  const source = await fresh('CREATE TABLE t (id int PRIMARY KEY, n numeric); INSERT INTO t VALUES (1, 1), (2, 2)');
  const target = await freshDatabase(postgres, 'CREATE TABLE t (id int PRIMARY KEY, n numeric(5, 1))');
  const copy = pipeline(source, target);
  await copy.catchUp();
  await source.run('UPDATE t SET n = 7 WHERE id = 2; UPDATE t SET n = 1.25 WHERE id = 1');
  expect((await copy.drain()).expectExit(1).error).toMatch(/column "n", row id=1: the value 1.25 .* --allow round:n/);
  expect(await target.column('SELECT n FROM t ORDER BY id')).toEqual(['1.0', '2.0']);
  expect((await copy.catchUp({ allow: 'round:n' })).allowed).toEqual({ 'round:public.t.n': 1 });
  expect(await target.column('SELECT n FROM t ORDER BY id')).toEqual(['1.3', '7.0']);

  await target.run('DELETE FROM t WHERE id = 1');
  await source.run('UPDATE t SET n = 3');
  expect((await copy.drain()).expectExit(1).error).toMatch(
    /1 rows that the target's public.t lacks.* --recopy public.t/,
  );
  await source.run('UPDATE t SET n = 3.25');
  (await copy.drain({ recopy: 'public.t' })).expectExit(1);
  expect((await copy.act('status')).expectExit(0).field('Table public.t')).toContain('is to be copied again');
  await source.run('UPDATE t SET n = 3');
  await copy.catchUp();
  expect(await target.column('SELECT n FROM t')).toEqual(['3.0', '3.0']);

  for (const database of [target, source]) await database.run('INSERT INTO t VALUES (3, 3)');
  expect((await copy.drain()).expectExit(1).error).toMatch(/duplicate key.* name it in --recopy/);
});

test('later runs keep what earlier ones excluded, retyped and allowed', async () => {
  const source = await fresh(`CREATE TABLE a (id int PRIMARY KEY, n numeric, secret text);
    INSERT INTO a VALUES (1, 1.25, 's'); CREATE TABLE b (id int PRIMARY KEY, note text, x int)`);
  const target = await freshDatabase(postgres);
  const copy = pipeline(source, target);
  await copy.catchUp({ excludecolumns: 'secret', column_type: ['a.n=numeric(5,1)', 'b.x=bigint'], allow: 'round' });
  expect((await copy.drain({ excludecolumns: 'note', addcolumns: true })).expectExit(20).error).toMatch(
    /"secret" of public.a has been left out so far.* --recopy public.a/,
  );
  await copy.catchUp({ exclude_tables: 'b' });
  (await copy.act('finish')).expectExit(0);
  expect(await target.rows('SELECT * FROM a')).toEqual([['1', '1.3']]);
});

test("a slip in the names takes neither another pipeline's table or slot, nor rows that are not its own", async () => {
  const source = await fresh('CREATE TABLE t (id int PRIMARY KEY)');
  const [target, stranger] = [await freshDatabase(postgres), await fresh()];
  const { name, catchUp, drain } = pipeline(source, target);
  const slots = () => source.count(`pg_replication_slots WHERE database = current_database()`);
  const drop = (from: Database, to: Database, flags = {}) => pipeline(from, to, { name }).act('drop', flags);
  await catchUp();
  expect((await pipeline(source, target).drain()).expectExit(1).error).toContain(`${name} already writes to`);
  expect((await drop(source, stranger)).expectExit(1).error).toMatch(/has no pipeline .* --force/);
  expect((await drop(stranger, target)).expectExit(1).error).toMatch(/another source database.* --force/);
  expect([await slots(), await target.count('_rowferry_positions')]).toEqual([1, 1]);
  (await drop(source, stranger, { force: true })).expectExit(0);
  expect(await slots()).toBe(0);

  await target.run('DELETE FROM _rowferry_pipelines; DELETE FROM _rowferry_positions; INSERT INTO t VALUES (1)');
  expect((await drain()).expectExit(1).error).toMatch(/did not put there.* --recopy public.t/);
  expect([await slots(), await target.count('t')]).toEqual([0, 1]);
  await catchUp({ recopy: 'public.t' });
  expect(await target.count('t')).toBe(0);
});

test('a schema change stops it there, says what to run, and then it goes on', async () => {
  const source =
    await fresh(`CREATE TABLE t (id int PRIMARY KEY, old text, n numeric(6, 3)); INSERT INTO t VALUES (1, 'x', 1.255);
    CREATE TABLE other (id int PRIMARY KEY)`);
  const target = await freshDatabase(mysql);
  const copy = pipeline(source, target);
  await copy.catchUp();
  for (const sql of [
    'INSERT INTO other VALUES (1)',
    'ALTER TABLE t ADD added int DEFAULT 5, DROP old, ALTER n TYPE numeric(9, 2)',
    'INSERT INTO t VALUES (2, 1000000, 6)',
    'INSERT INTO other VALUES (2)',
  ])
    await source.run(sql);
  const { error } = (await copy.drain()).expectExit(1);
  expect(await target.column('SELECT id FROM other')).toEqual(['1']);
  await target.run(/run: (.*); then/.exec(error)![1]);
  await copy.catchUp();
  expect((await target.columns('t')).map(({ name }) => name)).toEqual(['id', 'n', 'added']);
  await expectSame(source, target, 't', ['id', 'n', 'added']);
  await expectSame(source, target, 'other', ['id']);

  await source.run("ALTER TABLE other ADD note text DEFAULT 'unlogged'");
  await source.run("INSERT INTO other VALUES (3, 'logged')");
  await copy.catchUp({ addcolumns: true });
  await expectSame(source, target, 'other', ['id', 'note']);
});

test("an enum's new label stops it with the statement that adds it", async () => {
  const source = await fresh("CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE t (id int PRIMARY KEY, mood mood)");
  const target = await freshDatabase(postgres);
  const copy = pipeline(source, target);
  await copy.catchUp();
  await source.run("ALTER TYPE mood ADD VALUE 'it''s new'");
  await source.run("INSERT INTO t VALUES (1, 'it''s new')");
  await target.run(/run: (.*); then/.exec((await copy.drain()).expectExit(1).error)![1]);
  await copy.catchUp();
  expect(await target.value('SELECT mood FROM t')).toBe("it's new");
});

test('tables join and leave, excluded columns stay out, and one process runs it through a lost connection', async () => {
  const source =
    await fresh(`CREATE TABLE a (id int PRIMARY KEY, secret text UNIQUE); CREATE TABLE b (id int PRIMARY KEY);
    INSERT INTO a VALUES (1, 's')`);
  const target = await freshDatabase(postgres);
  const proxy = await Proxy.before(target);
  const copy = pipeline(source, proxy);
  expect((await copy.drain({ tables: 'a', excludecolumns: 'secert' })).expectExit(1).error).toContain('"secert"');
  expect(await target.tables()).toEqual([]);
  await copy.catchUp({ tables: 'a', excludecolumns: 'a.secret' });
  await source.run("INSERT INTO a VALUES (2, 't'); INSERT INTO b VALUES (1)");

  const running = copy.start({ tables: 'b' });
  await running.waitFor(/Following : 2 tables/);
  expect((await copy.drain({ locktimeout: 0.1 })).expectExit(1).error).toContain('Another process is running');
  proxy.cut();
  await source.run("INSERT INTO a VALUES (3, 'u'); INSERT INTO b VALUES (2)");
  await until('the changes', async () => (await target.count('b')) === 2);
  const status = (await copy.act('status')).expectExit(0);
  expect([status.field('Running'), status.field('Table public.b')]).toEqual(['true', 'followed']);
  expect(status.field('Log retained')).toMatch(/^\d+ bytes$/);
  running.kill('SIGTERM');
  (await running.done).expectExit(0);
  expect(await target.rows('SELECT * FROM a ORDER BY id')).toEqual([['1'], ['2'], ['3']]);

  await source.run('DROP TABLE a; INSERT INTO b VALUES (3)');
  expect((await copy.drain()).expectExit(1).error).toContain('--exclude_tables public.a');
  await copy.catchUp({ exclude_tables: 'public.a' });
  expect([await target.count('a'), await target.count('b')]).toEqual([3, 3]);
});

test('a flow task gives the counts and the lag as outputs, and Kestra gets them as metrics', async () => {
  const source = await fresh(
    'CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int); INSERT INTO t VALUES (1), (2)',
  );
  const target = await freshDatabase(postgres);
  const task = { id: 'fresh', type: 'rowferry.Replicate', name: 'Flow-1', tables: ['t'], until: 'caught-up' };
  const run = (await runFlow({ ...between(source, target), tasks: [task, show('fresh')] })).expectExit(0);
  expect(outputsOf(run, 'fresh').vars).toMatchObject({
    copiedRows: 2,
    transactions: 0,
    lagMs: 0,
    position: expect.any(String),
  });

  await source.run('DELETE FROM t');
  const { stdout } = await startCommand('replicate', source, target, {
    name: 'flow_1',
    until: 'caught-up',
    logformat: 'kestra',
  }).done;
  const { metrics } = JSON.parse(/::(\{"metrics".*)::/.exec(stdout)![1]);
  const values = Object.fromEntries(metrics.map(({ name, value }) => [name, value]));
  expect(values).toMatchObject({ deleted: 2, transactions: 1 });
  expect(values.lag).toBeGreaterThan(0);
});

test.for([
  ['sqlserver://u@127.0.0.1/d', 'duckdb::memory:', /^SQL Server is not supported as the source/],
  ['mongodb://127.0.0.1/d', 'duckdb::memory:', /^MongoDB is not supported as the source/],
  ['postgres://u@127.0.0.1/d', 'cassandra://127.0.0.1/k', /^Cassandra is not supported as the target/],
] as const)('%s to %s is refused by name', async ([source, target, message]) => {
  expect(
    (await rowferry(['replicate', '--name', 'x', '--source', source, '--target', target])).expectExit(2).error,
  ).toMatch(message);
});
