import { describe, expect, test } from 'vitest';
import { folderWith } from '../flows/support.js';
import { duckdb } from '../support/engines/duckdb.js';
import { type Database, engines, load, mysql, postgres, refusal, rowferry, transferArgs } from '../support/index.js';
import { withQuietMariadb } from './quiet-server.js';

const freshDatabase = withQuietMariadb();
const TABLE = 'CREATE TABLE t (id INT PRIMARY KEY, note VARCHAR(9))';
const rows = ({ engine }: Database, count: number, note: string) =>
  `INSERT INTO t SELECT n, '${note}' FROM ${engine.series(count)}`;
const contents = (database: Database, from = 't') => database.checksum(from, ['id', 'note']);
const MERGE = { sourcetable: 't', watermark: 'id', loadmode: 'Merge' };
const APPEND = { ...MERGE, loadmode: 'Append' };

describe.for(engines)('on $name', (engine) => {
  async function loaded(flags: object) {
    const [source, target] = [await freshDatabase(engine, TABLE), await freshDatabase(engine, TABLE)];
    await source.run(rows(source, 3000, 'first'));
    // Without PROCESS, MariaDB does not show that a table was truncated.
    const reader = await source.account({ t: 'SELECT' });
    const run = (more = {}) => load(reader, target, { ...flags, ...more });
    await run();
    return { source, reader, target, run };
  }

  test.for([
    { reset: 'TRUNCATE TABLE t', count: 5 },
    { reset: 'TRUNCATE TABLE t', count: 4000 },
    { reset: 'DELETE FROM t', count: 3000 },
  ])('after $reset and $count new rows in the source, a merge reads them all', async ({ reset, count }) => {
    const { source, target, run } = await loaded(MERGE);
    await source.run(`${reset}; ${rows(source, count, 'second')}`);
    await run();
    expect(await contents(target, `t WHERE id <= ${count}`)).toBe(await contents(source));
    expect((await run()).field('Total rows')).toBe(String(Math.min(count, 1001)));
  });

  test('an append stops when the source has given old keys to new rows', async () => {
    const { source, reader, target, run } = await loaded(APPEND);
    await source.run('TRUNCATE TABLE t');
    await source.run(rows(source, 3100, 'second'));
    expect(await refusal(reader, target, APPEND)).toMatch(/source has started again.*--loadmode Truncate or Merge/);
    await load(source, target, { sourcetable: 't', loadmode: 'Merge' });
    await run();
    expect(await contents(target)).toBe(await contents(source));
  });

  test('an append also stops when the new numbers reach the old keys only later', async () => {
    const { source, reader, target, run } = await loaded(APPEND);
    await target.run('DELETE FROM t WHERE id < 2000');
    await source.run(`DELETE FROM t; ${rows(source, 5, 'second')}`);
    await run();
    await source.run("INSERT INTO t VALUES (2500, 'second')");
    expect(await refusal(reader, target, APPEND)).toMatch(/source has started again, and its row id="2500"/);
  });

  test.for([
    { how: 'made again', sql: `DROP TABLE t; ${TABLE}`, flags: APPEND },
    {
      how: 'made again with some rows',
      sql: `DROP TABLE t; ${TABLE}; INSERT INTO t VALUES (7, 'first')`,
      flags: MERGE,
    },
    { how: 'restored to an earlier day', sql: 'DELETE FROM t WHERE id > 500', flags: APPEND },
  ])('a target that is $how gets all rows', async ({ sql, flags }) => {
    const { source, target, run } = await loaded(flags);
    await target.run(sql);
    await run();
    expect(await contents(target)).toBe(await contents(source));
  });

  test.for(['swap', 'delete'])('a target that another run replaced by %s gets all rows', async (publish) => {
    const { source, target, run } = await loaded(MERGE);
    await load(source, target, { sourcetable: 't', loadmode: 'Truncate', where: 'id > 2990', publish });
    await run();
    expect(await contents(target)).toBe(await contents(source));
  });

  test('purging old rows on either side, and merging the whole table, leave the mark in use', async () => {
    const { source, target, run } = await loaded(MERGE);
    await source.run("DELETE FROM t WHERE id < 100; UPDATE t SET note = 'edited' WHERE id = 3000");
    await load(source, target, { sourcetable: 't', loadmode: 'Merge', deletemissing: true });
    await target.run('DELETE FROM t WHERE id < 1500');
    await target.run(engine === postgres ? 'VACUUM FULL t' : 'OPTIMIZE TABLE t');
    expect((await run()).field('Total rows')).toBe('1001');
    expect(await target.count('t')).toBe(1501);
  });
});

describe('into PostgreSQL', () => {
  const pair = async (sql: string, table = TABLE) => [
    await freshDatabase(postgres, sql),
    await freshDatabase(postgres, table),
  ];
  const filled = `${TABLE}; INSERT INTO t SELECT n, 'first' FROM ${postgres.series(3000)}`;

  test('a query is read again when its table starts anew with the same first row', async () => {
    const [source, target] = await pair(filled);
    const flags = { ...MERGE, query: 'SELECT * FROM t', targettable: 't' };
    await load(source, target, flags);
    await source.run(`TRUNCATE t; ${rows(source, 4000, 'second')}; UPDATE t SET note = 'first' WHERE id = 1`);
    await load(source, target, flags);
    expect(await contents(target)).toBe(await contents(source));
  });

  test('a partitioned table is read again after TRUNCATE, and not after it gains a partition', async () => {
    const table = 'CREATE TABLE t (id int PRIMARY KEY, at date)';
    const fill = "INSERT INTO t VALUES (1, '2020-01-01'), (2, '2024-01-01')";
    const [source, target] = await pair(
      `${table} PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (1) TO (9); ${fill}`,
      table,
    );
    const run = async () => (await load(source, target, { ...MERGE, watermark: 'at' })).field('Total rows');
    await run();
    await source.run('CREATE TABLE t2 PARTITION OF t DEFAULT');
    expect(await run()).toBe('1');
    await source.run(`TRUNCATE t; ${fill}, (3, '2021-01-01')`);
    expect(await run()).toBe('3');
  });

  test('the time of reading, a purge and a rewrite are not taken for a source that has started again', async () => {
    const stamped = 'SELECT id, extract(epoch FROM now())::text AS note FROM t';
    const targets = ['t', 'v', 'q'].map((name) => `CREATE TABLE ${name} (id int PRIMARY KEY, note text)`);
    const [source, target] = await pair(`${filled}; CREATE VIEW v AS ${stamped}`, targets.join('; '));
    const jobs = [APPEND, { ...APPEND, sourcetable: 'v' }, { ...APPEND, query: stamped, targettable: 'q' }];
    for (const job of jobs) await load(source, target, job);
    await source.run("DELETE FROM t WHERE id < 100; UPDATE t SET note = 'edited' WHERE id = 200");
    await source.run('VACUUM FULL t');
    for (const job of jobs) expect((await load(source, target, job)).field('Inserted rows')).toBe('0');
  });

  test('a sharded run does not publish its few rows into a target that was made again meanwhile', async () => {
    const [source, target] = await pair(filled);
    await load(source, target, MERGE);
    const step = (name: string, more = {}) =>
      rowferry([name, ...transferArgs(source, target, { ...MERGE, runid: 'r', ...more })]);
    (await step('plan', { shards: 1 })).expectExit(0);
    (await step('load', { shard: 0 })).expectExit(0);
    await target.run(`DROP TABLE t; ${TABLE}`);
    expect((await step('publish')).expectExit(1).error).toContain('and now the target is empty');
  });

  test('a watermark of bytes takes one connection to the source', async () => {
    const table = 'CREATE TABLE t (id int PRIMARY KEY, version bytea)';
    const source = await freshDatabase(
      mysql,
      "CREATE TABLE t (id INT, version BINARY(2)); INSERT INTO t VALUES (1, X'0001'), (2, X'ff00')",
    );
    const [target, reader] = [await freshDatabase(postgres, table), await source.account({ t: 'SELECT' })];
    await source.run(`ALTER USER ${reader.user} WITH MAX_USER_CONNECTIONS 1`);
    const run = () => load(reader, target, { ...MERGE, watermark: 'version' });
    await run();
    expect((await run()).field('Total rows')).toBe('1');
  });
});

const SHOP = { url: 'duckdb:shop.duckdb' };

/** A new folder whose file has 2,000 rows, with ids from `base` on. */
async function shopFrom(base: number): Promise<string> {
  const cwd = folderWith();
  const sql = `CREATE TABLE t AS SELECT ${base} + n::int AS id, 'duck' AS note FROM range(2000) r(n)`;
  (await rowferry(['query', '--target', SHOP.url, '--sql', sql], { cwd })).expectExit(0);
  return cwd;
}

test('a DuckDB view that reads the clock is not taken for a source that has started again', async () => {
  const stamped = 'CREATE VIEW v AS SELECT id, CAST(epoch_us(now()) AS VARCHAR) AS note FROM t';
  const source = await freshDatabase(
    duckdb,
    `${TABLE}; INSERT INTO t SELECT n, 'first' FROM ${duckdb.series(3000)}; ${stamped}`,
  );
  const target = await freshDatabase(postgres, 'CREATE TABLE v (id int PRIMARY KEY, note text)');
  const job = { ...APPEND, sourcetable: 'v' };
  await load(source, target, job);
  expect((await load(source, target, job)).field('Inserted rows')).toBe('0');
});

test('the refresh of a materialized view that reads the clock does not get its rows appended again', async () => {
  const source = await freshDatabase(
    postgres,
    'CREATE MATERIALIZED VIEW v AS SELECT n AS id, now()::text AS note FROM generate_series(1, 5) n',
  );
  const target = await freshDatabase(postgres, 'CREATE TABLE v (id int, note text)');
  const job = { ...APPEND, sourcetable: 'v' };
  await load(source, target, job);
  await source.run('REFRESH MATERIALIZED VIEW v');
  expect(await refusal(source, target, job)).toContain('already, with other values');
  expect(await target.count('v')).toBe(5);
});

test('DuckDB files with one relative path have a mark each', async () => {
  const target = await freshDatabase(postgres, TABLE);
  const folders = [await shopFrom(5000), await shopFrom(0)];
  for (const cwd of folders) await load(SHOP, target, MERGE, { cwd });
  expect(await target.count('t')).toBe(4000);
  for (const cwd of folders) expect((await load(SHOP, target, MERGE, { cwd })).field('Total rows')).toBe('1001');
});

test('a mark that release 0.1.0 stored for a relative path goes to the file that it was taken from', async () => {
  const target = await freshDatabase(
    postgres,
    `${TABLE}; INSERT INTO t VALUES (6999, 'duck');
     CREATE TABLE _rowferry_marks (format_version int, job_key char(64) PRIMARY KEY, target_table text, source_name text,
       column_name text, mark text, compared text, run_id text, published_ms bigint);
     INSERT INTO _rowferry_marks VALUES (1, '353efdd5d6196a533043189c7f0d69db00bda840195132ce8ba542c1b78bd1cd', 'public.t',
       'shop.duckdb/shop main.t', 'id', '"6999"', '[]', 'old', 1798756364305)`,
  );
  const rowsRead = [];
  for (const base of [0, 5000])
    rowsRead.push((await load(SHOP, target, MERGE, { cwd: await shopFrom(base) })).field('Total rows'));
  expect(rowsRead).toEqual(['2000', '1001']);
  expect(await target.column('SELECT format_version FROM _rowferry_marks')).toEqual(['2', '2']);
});

test.for([postgres, mysql])('no mark in $name keeps or shows the text of a query', async (engine) => {
  const [source, target] = [await freshDatabase(postgres, TABLE), await freshDatabase(engine, TABLE)];
  await source.run(rows(source, 3, 'first'));
  const flags = { ...MERGE, query: "SELECT id, left(md5('pepper-1' || note), 9) AS note FROM t", targettable: 't' };
  await load(source, target, { ...flags, where: "note <> 'pepper-2'" });
  const stored = async () => String(await target.rows('SELECT * FROM _rowferry_marks'));
  expect(await stored()).not.toContain('pepper');

  // As format 1 has it, for a job that no longer runs.
  await target.run(`INSERT INTO _rowferry_marks VALUES
    (1, '${'0'.repeat(64)}', 'other.t', 'db1:5432/shop SELECT md5(''pepper-3'' || note) FROM t', 'id', '"7"', '[]', 'run', 0)`);
  const { output } = (await rowferry(['status', '--target', target.url])).expectExit(0);
  expect(output).toContain('db1:5432/shop (query)');
  expect(output).not.toContain('pepper');
  await load(source, target, flags);
  expect(await stored()).toContain('other.t');
  expect(await stored()).not.toContain('pepper');
});
