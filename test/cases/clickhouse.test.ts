import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { clickhouse, currentClickhouse } from '../support/engines/clickhouse.js';
import {
  type Database,
  expectStop,
  type Flags,
  freshDatabase,
  givenUrl,
  load,
  postgres,
  refusal,
  rowferry,
  serverUrl,
  transfer,
} from '../support/index.js';
import { CHDB_PYTHON, startChdbStandIn } from '../support/servers/clickhouse.js';
import type { Server } from '../support/servers/sandbox.js';
import { expectEveryRowOnce } from '../support/splits.js';

let standIn: Server | undefined;
beforeAll(async () => {
  if (CHDB_PYTHON && !givenUrl(currentClickhouse)) standIn = await startChdbStandIn();
});
afterAll(() => standIn?.stop());

const hasCurrent = Boolean(CHDB_PYTHON ?? givenUrl(currentClickhouse));
const old = (sql: string) => freshDatabase(clickhouse, sql);
const current = (sql: string) => freshDatabase(currentClickhouse, sql, standIn?.url ?? serverUrl(currentClickhouse));

const within = (database: Database, flags: Flags) => load(database, database, { targettable: 't', ...flags });
const refusedWithin = (database: Database, flags: Flags) => refusal(database, database, { targettable: 't', ...flags });
const ids = (database: Database, table = 't') => database.column(`SELECT id FROM ${table} ORDER BY id`);
const numbers = (...values: number[]) => `SELECT toInt32(arrayJoin([${values}])) AS id`;

for (const { name, fresh, isCurrent } of [
  { name: '18.16', fresh: old, isCurrent: false },
  { name: 'a current engine (ROWFERRY_TEST_CHDB)', fresh: current, isCurrent: true },
]) {
  describe.skipIf(isCurrent && !hasCurrent)(name, () => {
    test('a created column takes a chosen type, and its values are checked against that', async () => {
      const source = await freshDatabase(
        postgres,
        'CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 300), (2, NULL)',
      );
      const target = await fresh('SELECT 1');
      const create = (type: string) => ({ sourcetable: 't', loadmode: 'Create', columntype: `n=Nullable(${type})` });
      expect(await refusal(source, target, create('UInt8'))).toMatch(/column "n", row id=1/);
      await load(source, target, create('UInt16'));
      expect(await target.rows('SELECT n, toTypeName(n) FROM t ORDER BY id')).toEqual([
        ['300', 'Nullable(UInt16)'],
        [null, 'Nullable(UInt16)'],
      ]);
      expect(await target.tables()).toEqual(['t']);
    });

    // https://github.com/PeerDB-io/peerdb/pull/3578
    test('a date outside the range never becomes another date', async () => {
      const source = await freshDatabase(
        postgres,
        `CREATE TABLE t (id int PRIMARY KEY, at timestamptz, day date);
         INSERT INTO t VALUES (4711, 'infinity', '1969-12-31'), (4712, '0044-03-15 12:00:00 BC', '2149-06-07'),
           (4713, '2105-12-31 23:59:59+00', '2105-12-31')`,
      );
      const types = `at Nullable(${isCurrent ? "DateTime64(6, 'UTC')" : "DateTime('UTC')"}), day Nullable(Date)`;
      const target = await fresh(`CREATE TABLE t (id Int32, ${types}) ENGINE = MergeTree ORDER BY id`);
      const stopped = await transfer(source, target, { sourcetable: 't' });
      expectStop(stopped, { table: 't', column: 'at', row: 4711, allow: 'outofrange' });
      expect(await target.tables()).toEqual(['t']);

      const run = await load(source, target, { sourcetable: 't', allow: 'outofrange' });
      expect(run.allowed).toEqual({ 'outofrange:at': 2, 'outofrange:day': 2 });
      expect(await target.rows('SELECT substring(toString(at), 1, 19), day FROM t ORDER BY id')).toEqual([
        [null, null],
        [null, null],
        ['2105-12-31 23:59:59', '2105-12-31'],
      ]);
    });

    test('--check finds each value that the server would have changed', async () => {
      const source = await freshDatabase(postgres);
      const target =
        await fresh(`CREATE TABLE t (tokyo DateTime('Asia/Tokyo'), code FixedString(3), size Enum8('s' = 1),
        count UInt64, absent Int32, wide Array(UInt8), holes Array(Int32), fine Array(Decimal(5, 1)), flat Array(String)
        ) ENGINE = MergeTree ORDER BY tuple()`);
      const query = `SELECT timestamp '2024-01-01' tokyo, 'ab' code, 'xl' size, -1 count, NULL::int absent, ARRAY[256] wide,
        ARRAY[1, NULL] holes, ARRAY[1.25] fine, '{"a": 1}'::json flat`;
      expect(await refusal(source, target, { query, targettable: 't', check: true })).toBe(
        'Checked 1 rows. No flag allows some values of size, count, absent, wide, holes, flat. The load needs: ' +
          '--allow timezone:tokyo --allow pad:code --allow outofrange:count --allow outofrange:wide --allow round:fine',
      );
    });

    test('arrays, tuples and maps travel as JSON, and come back', async () => {
      const columns = [
        ['Array(Array(Nullable(UInt64)))', '[[18446744073709551615, NULL], []]', '[[18446744073709551615,null],[]]'],
        ['Array(String)', `['é"\\\\', '\\n', 'null']`, '["é\\"\\\\","\\u000a","null"]'],
        ['Array(Float32)', '[0.5, nan, -inf, -0.]', '[0.5,"NaN","-Infinity",-0]'],
        ["Tuple(Date, DateTime('UTC'))", "('2024-02-29', 86401)", '["2024-02-29","1970-01-02 00:00:01+00"]'],
        ['Tuple(a Int8, b String)', "(-1, 'x')", '{"a":-1,"b":"x"}'],
        ['LowCardinality(String)', "'often'", 'often'],
        ...(isCurrent
          ? [
              ['Map(UInt8, Array(Bool))', 'map(1, [true], 1, [])', '{"1":[true],"1":[]}'],
              ['Point', '(1.5, 2)', '[1.5,2]'],
            ]
          : []),
      ];
      const source = await fresh(`
        CREATE TABLE t (${columns.map(([type], i) => `c${i} ${type}`)}) ENGINE = MergeTree ORDER BY tuple();
        CREATE TABLE back AS t; INSERT INTO t VALUES (${columns.map(([, value]) => value)})`);
      const away = await freshDatabase(postgres);
      await load(source, away, { sourcetable: 't', loadmode: 'Create' });
      expect(await away.rows('SELECT * FROM t')).toEqual([columns.map(([, , json]) => json)]);
      await load(away, source, { sourcetable: 't', targettable: 'back' });
      expect(await source.rows('SELECT * FROM back')).toEqual(await source.rows('SELECT * FROM t'));
    });

    test('bytes that are not UTF-8 reach ClickHouse as they are, and never a text column', async () => {
      const source = await fresh(`CREATE TABLE raw (id Int32, s String, f FixedString(2), a Array(String))
        ENGINE = MergeTree ORDER BY id; INSERT INTO raw VALUES (4711, '\\xff\\0', '\\xc3', ['\\xa0\\xfe'])`);
      await within(source, { sourcetable: 'raw', loadmode: 'Create' });
      expect(await source.rows('SELECT hex(s), hex(f), hex(a[1]) FROM t')).toEqual([['FF00', 'C300', 'A0FE']]);
      const run = await transfer(source, await freshDatabase(postgres), { sourcetable: 'raw', loadmode: 'Create' });
      expectStop(run, { table: 'raw', column: '"s"', row: 4711 });
    });

    test('an unsupported type is refused by name, and can be left out', async () => {
      const database = await fresh(`CREATE TABLE states (id Int32, total AggregateFunction(sum, Int32))
        ENGINE = MergeTree ORDER BY id; INSERT INTO states SELECT toInt32(1), sumState(toInt32(2))`);
      const flags = { sourcetable: 'states', loadmode: 'Create' };
      expect(await refusedWithin(database, flags)).toMatch(/"total".*AggregateFunction.*--excludecolumns/);
      await within(database, { ...flags, excludecolumns: 'total' });
      expect(await ids(database)).toEqual(['1']);
    });

    test('partitions are read apart, appended to and replaced, and the table keeps its definition', async () => {
      const database =
        await fresh(`CREATE TABLE t (id Int32, d Int32 DEFAULT 7, m Int32 MATERIALIZED id * 2, a Int32 ALIAS id + 1)
        ENGINE = MergeTree PARTITION BY id % 3 ORDER BY id ${isCurrent ? "COMMENT 'kept'" : ''}; INSERT INTO t (id) VALUES (3)`);
      const definition = await database.value('SHOW CREATE TABLE t');
      const append = await within(database, { query: numbers(1, 2, 3, 4), mapmethod: 'Name' });
      expect(append.field('Publish Step')).toMatch(isCurrent ? 'ATTACH PARTITION (atomic)' : 'one by one');

      const split = { sourcetable: 't', method: 'DBPartition', degree: 2, loadmode: 'Create', targettable: 'copy' };
      const read = await within(database, split);
      expect([read.chunks.sort(), read.word('Snapshot')]).toEqual([[1, 2, 2], 'per-reader']);
      expect(await ids(database, 'copy')).toEqual(['1', '2', '3', '3', '4']);

      const replace = await within(database, { query: numbers(7, 8), mapmethod: 'Name', loadmode: 'Truncate' });
      expect(replace.field('Publish Step')).toMatch(isCurrent ? 'EXCHANGE TABLES (atomic)' : 'REPLACE PARTITION');
      expect(await database.rows('SELECT id, d, m, a FROM t ORDER BY id')).toEqual([
        ['7', '7', '14', '8'],
        ['8', '7', '16', '9'],
      ]);
      expect(await database.value('SHOW CREATE TABLE t')).toBe(definition);
      expect(await database.tables()).toEqual(['copy', 't']);
    });

    test('an Append feeds materialized views, and a replacement asks what should become of them', async () => {
      const database = await fresh(`CREATE TABLE t (id Int32) ENGINE = MergeTree ORDER BY id; CREATE TABLE seen AS t`);
      await database.run(`CREATE MATERIALIZED VIEW feed TO ${database.name}.seen AS SELECT id FROM ${database.name}.t`);
      await within(database, { query: numbers(1) });
      const replace = { query: numbers(2), loadmode: 'Truncate' };
      expect(await refusedWithin(database, replace)).toMatch(/feed.*--publish swap.*--publish truncate/);
      await within(database, { ...replace, publish: 'swap' });
      expect([await ids(database), await ids(database, 'seen')]).toEqual([['2'], ['1']]);
      await within(database, { ...replace, query: numbers(3), publish: 'truncate' });
      expect([await ids(database), await ids(database, 'seen')]).toEqual([['3'], ['1', '3']]);

      // A view that writes to a replaced table still does.
      await within(database, { ...replace, targettable: 'seen' });
      await database.run('INSERT INTO t VALUES (4)');
      expect(await ids(database, 'seen')).toEqual(['2', '4']);
    });

    test('an engine that merges rows gets all of them, in their order', async () => {
      const database = await fresh(`CREATE TABLE t (id Int32, n UInt64) ENGINE = ReplacingMergeTree ORDER BY id;
        INSERT INTO t VALUES (9, 9)`);
      const query = 'SELECT toInt32(number % 2) AS id, number AS n FROM numbers(6)';
      const run = await within(database, { query, loadmode: 'Truncate', batchsize: 2 });
      expect([run.field('Total rows'), run.field('On insert, the target has')]).toEqual([
        '6',
        expect.stringContaining('ReplacingMergeTree'),
      ]);
      expect(await database.column('SELECT n FROM t FINAL ORDER BY id')).toEqual(['4', '5']);
      expect(await database.tables()).toEqual(['t']);
    });

    test('NaN, both zeros and a column named like our alias lose no row to a split', async () => {
      const database = await fresh(`CREATE TABLE keyed (id Int32, f Float64, k Int32) ENGINE = MergeTree ORDER BY id;
        INSERT INTO keyed VALUES (1, nan, 1), (2, 0, 1), (3, -0., 1), (4, inf, 1), (5, -inf, 1), (6, 1.5, 1)`);
      await expectEveryRowOnce(database, 'f', ['DataDriven', 'Ntile'], { where: 'k = 1' });
    });

    test('rowferry query keeps its settings between statements, and owns up to having no transaction', async () => {
      const database = await fresh('CREATE TABLE t (id Int32) ENGINE = MergeTree ORDER BY id');
      const script = `INSERT INTO t VALUES (1), (2); SET max_block_size = 77;
        SELECT 'a;\\tb' AS text, NULL AS nothing, (SELECT value FROM system.settings WHERE name = 'max_block_size') AS size FROM t`;
      const args = ['query', '--target', database.url, '--sql', script];
      expect((await rowferry(args)).expectExit(2).output).toContain('--autocommit');
      const run = (await rowferry([...args, '--autocommit'])).expectExit(0);
      expect(JSON.parse(run.field('First row')!)).toEqual({ text: 'a;\tb', nothing: null, size: '77' });
      expect(run.field('Total rows')).toBe('2');
    });
  });
}

describe.skipIf(!hasCurrent)('a current engine (ROWFERRY_TEST_CHDB)', () => {
  test('a broken constraint stops the load in the work table', async () => {
    const database = await current(
      `CREATE TABLE t (id Int32, CONSTRAINT small CHECK id < 3) ENGINE = SummingMergeTree ORDER BY id`,
    );
    expect(await refusedWithin(database, { query: numbers(1, 2, 3), batchsize: 1 })).toContain('small');
    expect([await ids(database), await database.tables()]).toEqual([[], ['t']]);
  });

  test('a table that drops repeated blocks gets each of them', async () => {
    const database = await current(`CREATE TABLE t (id Int32) ENGINE = MergeTree ORDER BY id
      SETTINGS non_replicated_deduplication_window = 100`);
    await within(database, { query: numbers(1, 1), batchsize: 1 });
    await within(database, { query: numbers(1, 1), batchsize: 1 });
    await within(database, { query: numbers(1, 1), batchsize: 1, commit: 'chunk' });
    expect(await database.count('t')).toBe(6);
  });

  test('a replacement keeps detached parts', async () => {
    const database = await current(`CREATE TABLE t (id Int32) ENGINE = MergeTree PARTITION BY id ORDER BY id;
      INSERT INTO t VALUES (1), (2); ALTER TABLE t DETACH PARTITION 1`);
    await within(database, { query: numbers(3, 4), loadmode: 'Truncate' });
    await database.run('ALTER TABLE t ATTACH PARTITION 1');
    expect(await ids(database)).toEqual(['1', '3', '4']);
  });
});

test('a table whose rows are elsewhere takes an Append, and is never emptied', async () => {
  const database = await old('CREATE TABLE local (id Int32) ENGINE = MergeTree ORDER BY id');
  await database.run(`CREATE TABLE t AS local ENGINE = Distributed(itself, ${database.name}, local)`);
  await within(database, { query: numbers(1) });
  expect(await refusedWithin(database, { query: numbers(2), loadmode: 'Truncate', publish: 'truncate' })).toMatch(
    /Distributed.*--loadmode Append/,
  );
  expect(await ids(database, 'local')).toEqual(['1']);
});
