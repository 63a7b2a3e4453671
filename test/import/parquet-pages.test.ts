import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { afterEach, expect, test, vi } from 'vitest';
import { Parser } from '../../runner/engines/files/parser.js';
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
