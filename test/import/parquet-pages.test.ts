import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { Parser } from '../../runner/engines/files/parser.js';
import { load, startTransfer } from '../support/index.js';
import { past, Proxy } from '../support/proxy.js';
import { failure, run, workbench } from './support.js';

const bench = workbench();
const readByDuckdb = vi.spyOn(Parser.prototype, 'read');
afterEach(() => readByDuckdb.mockClear());

async function written(select: string, options: string): Promise<string> {
  const path = join(bench.folder(), 'items.parquet');
  const instance = await DuckDBInstance.create(':memory:', { threads: '1' });
  const connection = await instance.connect();
  await connection.run(`COPY (${select}) TO '${path}' (${options})`);
  connection.closeSync();
  instance.closeSync();
  return path;
}

/** Imports the file, and has the server compare its rows with those of a query. */
async function expectRows(source: string, select: string): Promise<void> {
  const { database } = bench;
  await database.run(`DROP TABLE IF EXISTS items; CREATE TABLE items AS ${select} LIMIT 0`);
  await run({ source, target: database.url, targettable: 'items' });
  const differing = `((${select}) EXCEPT ALL TABLE items) UNION ALL (TABLE items EXCEPT ALL (${select}))`;
  expect(await database.rows(`${differing} LIMIT 3`)).toEqual([]);
}

/** DuckDB and PostgreSQL both take this query. */
function typed(distinct: number): string {
  const values = [
    ...['k % 3 = 0', '(k % 30000)::smallint', '(k * 9973)::int', 'k * 123456789012345'],
    ...['k::real / 4::real', 'k::float8 / 7', '(k % 99 * 0.01)::decimal(4,2)', '(k * 1234567.891)::decimal(18,3)'],
    ...['(k * 12345678901234567890.12345)::decimal(38,5)', "DATE '1970-01-01' + k::int"],
    "TIMESTAMP '1970-01-01' + k * INTERVAL '1 day 1.000001 seconds'",
    "TIMESTAMPTZ '1970-01-01 00:00:00+00' + k * INTERVAL '1.000001 seconds'",
    "TIME '12:00:00' + k * INTERVAL '1.000001 seconds'",
    ...['md5(k::text)::uuid', "repeat('é', abs(k % 130)::int) || k::text", 'md5(k::text)::bytea'],
  ].map((value, i) => `CASE WHEN n % ${i + 2} > 0 OR n BETWEEN 4000 AND 9000 THEN ${value} END AS c${i}`);
  return `SELECT n, ${values} FROM (
    SELECT n, n::bigint * 7919 % ${distinct} - ${distinct / 2} AS k FROM generate_series(1, 12000) s (n)) numbers`;
}

test.for([
  ['dictionaries', 50, "compression 'snappy'"],
  ['plain values', 20_000, "compression 'uncompressed', dictionary_size_limit 1"],
  ['several row groups', 2000, "compression 'gzip', row_group_size 4096"],
] as const)("DuckDB's %s are decoded without DuckDB", async ([, distinct, options]) => {
  await expectRows(await written(typed(distinct), `${options}, parquet_version v1`), typed(distinct));
  expect(readByDuckdb).not.toHaveBeenCalled();
});

test.for([1, 2])("PyArrow's pages of version %i are decoded without DuckDB", async (version) => {
  await expectRows(
    join(import.meta.dirname, `pages-v${version}.parquet`),
    `SELECT id, k % 5 = 0 AS flag, k * 99 AS small, k * 1234.57 AS price, k * 123456789012345678.9012 AS amount,
      TIMESTAMP '1970-01-01' + k * INTERVAL '98765432.101 seconds' AS seen, repeat('é😀', abs(k)) AS note
    FROM generate_series(0, 119) id LEFT JOIN LATERAL (SELECT id / 3 - 20 AS k) value ON id % 7 > 0`,
  );
  expect(readByDuckdb).not.toHaveBeenCalled();
});

test.for(["compression 'zstd'", 'parquet_version v2'])('DuckDB reads a file written with %s', async (options) => {
  await expectRows(await written(typed(20_000), options), typed(20_000));
  expect(readByDuckdb).toHaveBeenCalledOnce();
});

test('where DuckDB takes over in the middle of a file, each row arrives once', async () => {
  // Only the row groups with many different values get the delta encoding.
  const select = 'SELECT CASE WHEN n <= 4096 THEN n % 5 ELSE n END AS v FROM generate_series(1, 9000) s (n)';
  await expectRows(await written(select, 'parquet_version v2, row_group_size 2048'), select);
  expect(readByDuckdb.mock.calls.map(([sql]) => /OFFSET \d+$/.exec(sql)?.[0])).toEqual(['OFFSET 4096']);
});

const PLAIN = "compression 'uncompressed', parquet_version v1, dictionary_size_limit 1";

/** Replaces the last occurrence of some bytes in a file. */
function patch(path: string, bytes: string, replacement: string): void {
  const content = readFileSync(path);
  content.write(replacement, content.lastIndexOf(bytes, undefined, 'latin1'), 'latin1');
  writeFileSync(path, content);
}

test('an unsigned byte that is stored with a sign keeps its value, in the middle of a row group', async () => {
  const select = 'SELECT n, CASE n WHEN 5000 THEN 200 ELSE n % 100 END AS v FROM generate_series(1, 9000) s (n)';
  const path = await written(`SELECT n, v::utinyint AS v FROM (${select})`, PLAIN);
  patch(path, 'c\0\0\0\xc8\0\0\0', 'c\0\0\0\xc8\xff\xff\xff');
  await expectRows(path, select);
  expect(readByDuckdb.mock.calls.map(([sql]) => /OFFSET \d+$/.exec(sql)?.[0])).toEqual(['OFFSET 4096']);
});

test('a row group that counts fewer rows than its columns hold stops the import', async () => {
  const path = await written('SELECT n FROM generate_series(1, 50) s (n)', PLAIN);
  // Thrift writes a field that holds 50 as these two bytes, and the row group's count is the last such field.
  patch(path, '\x16\x64', '\x16\x50');
  expect(await failure(bench.load(path, 'n int'))).toMatch(/items\.parquet.*metadata is corrupt/);
  expect(await bench.database.count('items')).toBe(0);
});

test('a long page of booleans is not widened all at once', async () => {
  const select = 'SELECT CASE WHEN n % 1001 > 0 THEN n % 3 = 0 END AS v FROM generate_series(1, 1001000) s (n)';
  const path = await written(select, `${PLAIN}, row_group_size 2000000`);
  const allocate = vi.spyOn(Buffer, 'allocUnsafeSlow');
  onTestFinished(() => allocate.mockRestore());
  await bench.database.run('DROP TABLE IF EXISTS items; CREATE TABLE items (v boolean)');
  await run({ source: path, target: bench.database.url, targettable: 'items' });
  const counts = (from: string) => bench.database.rows(`SELECT v, count(*) FROM ${from} GROUP BY v ORDER BY v`);
  expect(await counts('items')).toEqual(await counts(`(${select}) expected`));
  expect(readByDuckdb).not.toHaveBeenCalled();
  expect(Math.max(...allocate.mock.calls.map(([size]) => size))).toBeLessThan(3_000_000);
});

/** Starts to import 100,000 rows into a table of one, and holds the connection to the target partway. */
async function startHeld(loadmode: string) {
  const { database } = bench;
  const select = "SELECT id::int AS id, id || repeat(' note', 20) AS note FROM generate_series(1, 100000) s (id)";
  const file = { url: await written(select, 'parquet_version v1') };
  await database.run(`DROP TABLE IF EXISTS items; CREATE TABLE items (id int PRIMARY KEY, note text);
    INSERT INTO items VALUES (-1, 'old')`);
  const flags = { targettable: 'items', loadmode };
  const TMPDIR = bench.folder();
  const proxy = await Proxy.before(database);
  const held = proxy.hold(past(1 << 20, 'up'));
  const running = startTransfer(file, proxy, flags, { env: { TMPDIR } });
  await Promise.race([held, running.done]);
  const others = async () => {
    expect(await database.count(`((${select}) INTERSECT TABLE items) common`)).toBe(100_000);
    return database.rows(`TABLE items EXCEPT ALL (${select}) ORDER BY id`);
  };
  return { proxy, running, TMPDIR, others, again: () => load(file, database, flags) };
}

test('an import that is killed leaves the old rows and no temporary file', async () => {
  const { proxy, running, TMPDIR, others, again } = await startHeld('Truncate');
  running.kill('SIGKILL');
  expect((await running.done).signal).toBe('SIGKILL');
  proxy.release();
  expect(await bench.database.rows('TABLE items')).toEqual([['-1', 'old']]);
  // Only DuckDB's empty folder for spilled rows remains.
  expect(readdirSync(TMPDIR, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())).toEqual([]);
  await again();
  expect(await others()).toEqual([]);
});

test('an append keeps what another session writes meanwhile', async () => {
  const { proxy, running, others } = await startHeld('Append');
  await bench.database.run("INSERT INTO items VALUES (-2, 'theirs'); UPDATE items SET note = 'changed' WHERE id = -1");
  expect(await bench.database.count('items')).toBe(2);
  proxy.release();
  (await running.done).expectExit(0);
  expect(await others()).toEqual([
    ['-2', 'theirs'],
    ['-1', 'changed'],
  ]);
});

test('an append adds no row if another session takes one of its keys meanwhile', async () => {
  const { proxy, running } = await startHeld('Append');
  await bench.database.run("INSERT INTO items VALUES (100000, 'theirs')");
  proxy.release();
  expect((await running.done).expectExit(1).error).toMatch(/duplicate key/i);
  expect(await bench.database.column('SELECT note FROM items ORDER BY id')).toEqual(['old', 'theirs']);
});

test.for([
  ['a byte that UTF-8 never has', 'ab\xff\x02\0\0\0cd'],
  ['a character cut between two values', 'ab\xc3\x02\0\0\0\xa9d'],
  ['a length past the end of the page', 'abc\x02\0\0\x01cd'],
])('text with %s stops the import', async ([, damaged]) => {
  const path = await written(
    "FROM (VALUES ('abc'), ('cd')) v (note)",
    "compression 'uncompressed', parquet_version v1",
  );
  writeFileSync(path, readFileSync(path, 'latin1').replace('abc\x02\0\0\0cd', damaged), 'latin1');
  expect(await failure(bench.load(path, 'note text'))).toMatch(/^Cannot read column "note" of .*items\.parquet/);
  expect(await bench.database.count('items')).toBe(0);
});
