import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type Database, freshDatabase, load, mysql, type NativeType, postgres } from '../support/index.js';
import { Proxy } from '../support/proxy.js';
import { contents, TWO_READERS } from '../support/scene.js';
import {
  analyze,
  changesOf,
  DELTA,
  ENGINES,
  LARGE,
  MIRROR,
  nextNight,
  NIGHTS_CHANGES,
  PAIRS,
  sentBy,
} from './support.js';

/* The comparison must send every row that differs, and few others. */

const RELOAD = { sourcetable: 't', loadmode: 'Truncate', ...DELTA };

async function printedRows(database: Database, table: string, order = 'id') {
  const columns = await database.columns(table);
  const printed = columns.map(({ name, type }) =>
    database.engine !== mysql
      ? `${name}::text`
      : `HEX(CAST(${/^float/.test(type) ? `${name} + 0e0` : name} AS BINARY))`,
  );
  return database.rows(`SELECT ${printed} FROM ${table} ORDER BY ${order}`);
}

/** A full load into a new table is the measure. */
async function expectAsFullLoad(source: Database, target: Database, order?: string): Promise<void> {
  await load(source, target, { sourcetable: 't', targettable: 'whole', loadmode: 'Create' });
  expect(await printedRows(target, 't', order)).toEqual(await printedRows(target, 'whole', order));
}

/** Values that a server's own `=`, or a careless hash, takes for one. */
const NEAR_MISSES = new Map([
  [
    postgres,
    [
      { type: 'numeric', values: ['1.0', '1.00', '1'] },
      { type: 'double precision', values: ["'0'", '1e-320', '0.1', '0.10000000000000002'] },
      { type: 'interval', values: ["'1 day'", "'24 hours'"] },
      { type: 'text', values: ["'a'", "'A'", "'a '", "''", "'n'"] },
      { type: 'json', values: [`'{"a":1}'`, `'{"a": 1}'`] },
      { type: 'timestamp', values: ["'2020-01-01 00:00:00'", "'2020-01-01 00:00:00.000001'"] },
    ],
  ],
  [
    mysql,
    [
      { type: 'float', values: ['1.0000001', '1.0000002'] },
      { type: 'varchar(10)', values: ["'a'", "'A'", "'a '", "'á'", "''", "'n'"] },
      { type: 'text', values: ["'a'", "'A'", "'a '", "''", "'n'"] },
      { type: 'varbinary(4)', values: ["x''", "x'00'", "x'0000'"] },
      { type: 'datetime(6)', values: ["'2020-01-01 00:00:00'", "'2020-01-01 00:00:00.000001'"] },
    ],
  ],
]);

/** Each row has one value, and has a bucket to itself. A `turn` moves every value to the next row. */
async function fillDiagonally(source: Database, types: NativeType[], turn: number): Promise<number> {
  const statements = types.flatMap(({ values }, column) => {
    const all = [...values, 'NULL'];
    return all.map((_, i) => [column, all[(i + turn) % all.length]]);
  });
  await source.run('DELETE FROM t');
  for (const [id, [column, value]] of statements.entries())
    await source.run(`INSERT INTO t (id, c${column}) VALUES (${id}, ${value})`);
  return statements.length;
}

describe.for(PAIRS)('$name', ({ from, to }) => {
  const groups = [...from.nativeTypes, { title: 'near misses', types: NEAR_MISSES.get(from)! }].filter(
    (group) => from === to || !group.ownEngineOnly,
  );

  test.for(groups)('tells apart the values of $title', async ({ types, probe, setup }, { skip }) => {
    const [source, target] = [await freshDatabase(from), await freshDatabase(to)];
    for (const database of from === to ? [source, target] : [source]) {
      if (probe && (await database.rows(probe)).length === 0) skip('the server lacks these types');
      if (setup) await database.run(setup);
    }
    await source.run(`CREATE TABLE t (id INT PRIMARY KEY, ${types.map(({ type }, i) => `c${i} ${type} NULL`)})`);
    await fillDiagonally(source, types, 0);
    await load(source, target, { sourcetable: 't', loadmode: 'Create' });
    const again = await load(source, target, RELOAD);
    expect([sentBy(again), ...changesOf(again)]).toEqual([0, 0, 0, 0]);
    // Unchanged rows keep the sample from ending the comparison.
    const padding = `INSERT INTO t (id) SELECT n + 1000 FROM ${from.series(3000)}`;
    await source.run(padding);
    await load(source, target, RELOAD);
    await fillDiagonally(source, types, 1);
    await source.run(padding);
    expect(sentBy(await load(source, target, RELOAD))).toBeLessThan(1000);
    await expectAsFullLoad(source, target);
  });

  test('a boundary that moves between two columns is a change', async () => {
    const table = 'CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(9), b VARCHAR(9)); INSERT INTO t VALUES';
    const source = await freshDatabase(from, `${table} (1, 'a,1:', 'b'), (200, 'x', NULL), (300, 'p', 'q')`);
    const target = await freshDatabase(to, `${table} (1, 'a', ',1:b'), (200, NULL, 'x'), (300, 'p', 'q')`);
    const run = await load(source, target, RELOAD);
    expect([sentBy(run), ...changesOf(run)]).toEqual([2, 0, 2, 0]);
  });

  const second = (n: string) =>
    `TIMESTAMP '2020-01-01 00:00:00' + ${from === mysql ? `INTERVAL ${n} SECOND` : `${n} * INTERVAL '1 second'`}`;
  const bytes = from === mysql ? 'UNHEX(MD5(n))' : "decode(md5(n::text), 'hex')";
  const md5 = from === mysql ? 'MD5(n)' : 'md5(n::text)';
  test.for([
    ['sparse and negative numbers', ['BIGINT', '(n - 1500) * 6000000000000000']],
    ['a whole decimal', ['DECIMAL(30,0)', 'n * 100000000000000000000000']],
    ['text', ['VARCHAR(50)', `CONCAT('é', ${md5})`]],
    ['a UUID', ['UUID', from === mysql ? 'INSERT(INSERT(MD5(n), 13, 1, 4), 17, 1, 8)' : `${md5}::uuid`]],
    ['bytes', [from === mysql ? 'VARBINARY(16)' : 'bytea', bytes]],
    ['a tenant and a number', ['INT', 'n % 3'], ['INT', 'n']],
    ['a name and a time', ['VARCHAR(5)', "'x'"], [from === mysql ? 'DATETIME' : 'timestamp', second('n')]],
    ['a date and a fraction', ['DATE', `CAST(${second('n * 43200')} AS DATE)`], ['DECIMAL(5,1)', 'n % 2 * 0.5']],
  ] as [string, ...string[][]][])('a key of %s', async ([, ...parts]) => {
    const key = parts.map((_, i) => `k${i}`).join();
    const insert = (where: string) =>
      `INSERT INTO t SELECT ${parts.map(([, value]) => value)}, n, 0 FROM ${from.series(3000)} WHERE ${where}`;
    const source = await freshDatabase(
      from,
      `CREATE TABLE t (${parts.map(([type], i) => `k${i} ${type}`)}, id INT, v INT, PRIMARY KEY (${key})); ${insert('n > 10')}`,
    );
    const target = await freshDatabase(to);
    await load(source, target, { sourcetable: 't', loadmode: 'Create' });
    await source.run(
      `${insert('n <= 10')}; UPDATE t SET v = 1 WHERE id % 150 = 0; DELETE FROM t WHERE id % 100 = 33; ${analyze(from, 't')}`,
    );
    const run = await load(source, target, RELOAD);
    expect(changesOf(run)).toEqual([10, 20, 30]);
    expect(sentBy(run)).toBeLessThan(300);
    await expectAsFullLoad(source, target);
  });

  test('random nights end as a full load would', async () => {
    const scene = await nextNight({ from, to, rows: 3000, width: 3, flags: DELTA });
    const id = fc.integer({ min: -50, max: 3200 });
    const change = fc.oneof(
      fc
        .tuple(id, fc.nat(40))
        .map(([first, more]) => `DELETE FROM items WHERE id BETWEEN ${first} AND ${first + more}`),
      fc
        .tuple(id, fc.constantFrom('NULL', "''", "'x'"))
        .map(([at, pad]) => `UPDATE items SET pad = ${pad} WHERE id = ${at}`),
      id.map((at) => `DELETE FROM items WHERE id = ${at}; INSERT INTO items VALUES (${at}, 0, 'new')`),
    );
    const changes = fc.array(change, { minLength: 1, maxLength: 12 }).map((all) => all.join('; '));
    for (const [inSource, inTarget] of fc.sample(fc.tuple(changes, changes), { seed: 16, numRuns: 4 })) {
      await Promise.all([scene.source.run(inSource), scene.target.run(inTarget)]);
      expect(sentBy(await scene.run(0, inSource.length % 2 ? TWO_READERS : {}))).toBeLessThan(1000);
      await scene.expectNewRows();
    }
  });

  test('a merge with --deletemissing sends only what may differ, and counts all rows', async () => {
    const scene = await nextNight({ from, to, ...LARGE, flags: { ...MIRROR, minrows: 100_000, maxshrink: 1 } });
    const run = await scene.run(0);
    expect(changesOf(run)).toEqual(NIGHTS_CHANGES);
    // Each of the 15 changes marks one bucket at most, and the servers' buckets have up to 64 rows.
    expect(sentBy(run)).toBeLessThanOrEqual(15 * 64);
    expect(run.field('Total rows')).toBe(String(LARGE.rows - 4));
    await scene.expectNewRows();
    await scene.expectNoLeftovers();
  });

  test('a filter applies to the comparison too', async () => {
    const scene = await nextNight({ from, to, flags: { ...DELTA, where: 'id < 9000 OR id > 9990' } });
    expect(changesOf(await scene.run(0))).toEqual([3, 5, 7 + 991]);
    await scene.expectNewRows('items WHERE id < 9000 OR id > 9990');
  });

  test('a value that does not fit stops the run, and an allowed loss is counted in every row', async () => {
    const rows = (engine, type: string, value: string) =>
      `CREATE TABLE t (id INT PRIMARY KEY, v ${type}); INSERT INTO t SELECT n, ${value} FROM ${engine.series(50)}`;
    const source = await freshDatabase(from, rows(from, 'DECIMAL(6,3)', '1.234'));
    const target = await freshDatabase(to, rows(to, 'DECIMAL(6,2)', '1.23'));
    await expect(load(source, target, RELOAD)).rejects.toThrow('--allow round:v');
    const run = await load(source, target, { ...RELOAD, allow: 'round' });
    expect([sentBy(run), run.allowed]).toEqual([0, { 'round:v': 50 }]);
  });
});

describe.for(ENGINES)('$name', (engine) => {
  test('unchanged rows do not cross the link between two servers of the engine', async () => {
    const scene = await nextNight({ from: engine, to: engine, width: 1000, flags: DELTA });
    const via = { source: await Proxy.before(scene.source), target: await Proxy.before(scene.target) };
    expect((await scene.run(0, {}, via)).field('Compared')).toContain('by the servers');
    await scene.expectNewRows();
    for (const { links } of Object.values(via))
      expect(links.reduce((sum, { bytes }) => sum + bytes.up + bytes.down, 0)).toBeLessThan(500_000);
  });
});

test('a source without snapshots is read once', async () => {
  const scene = await nextNight({ from: mysql, to: postgres, flags: DELTA });
  await scene.source.run('ALTER TABLE items ENGINE = MyISAM');
  const run = await scene.run(0);
  expect([run.field('Compared'), changesOf(run)]).toEqual([undefined, NIGHTS_CHANGES]);
  expect(await contents(scene.target)).toBe(await contents(scene.source));
});
