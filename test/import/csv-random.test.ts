import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Endpoint } from '../../runner/connection/endpoint.js';
import { openRowSource } from '../../runner/engines/files/index.js';
import { fileReadingOf } from '../../runner/job/files.js';
import { type Flags, load, startTransfer } from '../support/index.js';
import { past, Proxy } from '../support/proxy.js';
import { postgresPrograms } from '../support/servers/postgres.js';
import { failure, quietLog, run, workbench } from './support.js';

const SEED = Number(process.env.ROWFERRY_TEST_SEED ?? 16);
const bench = workbench();

const literal = (text: string | null) => (text === null ? 'NULL' : `'${text.replaceAll("'", "''")}'`);

function psql(command: string): void {
  const args = ['--no-psqlrc', '--quiet', bench.database.url, '--command', command];
  execFileSync(join(postgresPrograms(), 'psql'), args, { env: { PGCLIENTENCODING: 'UTF8' } });
}

/** The server writes `written` to a file, which is imported, and then the server compares the two tables. */
async function expectRoundTrip(options: string, flags: Flags): Promise<void> {
  const { database } = bench;
  const source = join(bench.folder(), 'items.csv');
  psql(`\\copy written TO '${source}' (FORMAT csv, HEADER, ${options})`);
  await database.run('DROP TABLE IF EXISTS items; CREATE TABLE items (LIKE written)');
  await run({ source, target: database.url, quotedfields: true, skiprows: 0, skipfooter: 0, ...flags });
  const differing = '(TABLE written EXCEPT ALL TABLE items) UNION ALL (TABLE items EXCEPT ALL TABLE written)';
  expect(await database.rows(`${differing} LIMIT 3`)).toEqual([]);
}

const PIECES = ['"', '""', '\\', '\\N', ',', ';', '\t', '|', ' ', '\n', '\r', '\r\n', '\x01', '\x7f', '\ufeff', '#'];
const text = fc.option(
  fc.string({ unit: fc.constantFrom(...PIECES, 'a', 'é', '😀', 'some plain words of text'), maxLength: 6 }),
  { freq: 6 },
);
const rows = fc.array(fc.tuple(text, text, text), { minLength: 20, maxLength: 40 });
const style = fc.record({
  delimiter: fc.constantFrom(',', ';', '\t', '|', ' '),
  escape: fc.constantFrom(undefined, '\\'),
  nullstring: fc.constantFrom(undefined, '\\N'),
  batchsize: fc.constantFrom(undefined, 1, 7),
  where: fc.constantFrom(undefined, undefined, "id <> ''"),
  quotesAll: fc.boolean(),
});

/** `copies` of each row get ids of differing lengths, which moves each byte across the edges of the reader's window. */
async function write(values: (string | null)[][], copies: number): Promise<void> {
  const list = values.map((row) => `(${row.map((value) => `${literal(value)}::text`)})`);
  await bench.database.run(`DROP TABLE IF EXISTS written; CREATE TABLE written AS
    SELECT a, row_number() OVER () AS id, b, c FROM generate_series(1, ${copies}), (VALUES ${list}) v (a, b, c)`);
}

test.for([
  { size: 'small files', copies: 1, numRuns: 25 },
  { size: 'files of several windows', copies: 3000, numRuns: 2 },
])("any text that the server's COPY writes is read back, in $size", async ({ copies, numRuns }) => {
  const property = fc.asyncProperty(rows, style, async (values, { quotesAll, batchsize, ...flags }) => {
    await write(values, copies);
    const { delimiter, escape = '"', nullstring = '' } = flags;
    const options = `DELIMITER ${literal(delimiter)}, ESCAPE ${literal(escape)}, NULL ${literal(nullstring)}`;
    await expectRoundTrip(options + (quotesAll ? ', FORCE_QUOTE *' : ''), {
      ...flags,
      batchsize: copies === 1 ? batchsize : undefined,
    });
  });
  await fc.assert(property, { seed: SEED, numRuns, endOnFailure: true });
});

test('numbers, dates and times that the server writes are read back, into a table that exists or a new one', async () => {
  const { database } = bench;
  const someNull = (value: string) => `CASE WHEN random() > 0.05 THEN ${value} END`;
  const moment = "timestamp '0001-01-01' + random() * 3652058 * interval '1 day'";
  await database.run(`SELECT setseed(1.0 / ${SEED + 1}); DROP TABLE IF EXISTS written; CREATE TABLE written AS SELECT id::bigint,
    ${someNull('((random() - 0.5) * 10 ^ (random() * 18))::bigint')} AS whole,
    ${someNull('((random() - 0.5) * 10 ^ (random() * 12))::numeric(18,4)')} AS amount,
    ${someNull(`(${moment})::date`)} AS day,
    ${someNull(`date_trunc((ARRAY['second', 'millisecond', 'microsecond'])[id % 3 + 1], ${moment})`)} AS seen
    FROM generate_series(1, 20000) id`);
  await expectRoundTrip("DELIMITER ','", {});
  const source = join(bench.folder(), 'items.csv');
  psql(`\\copy written TO '${source}' CSV HEADER`);
  await bench.load(source);
  expect(await bench.types()).toEqual({
    id: 'bigint',
    whole: 'bigint',
    amount: 'numeric(18,4)',
    day: 'date',
    seen: 'timestamp(6) without time zone',
  });
  expect(await database.count('(TABLE written INTERSECT ALL TABLE items) common')).toBe(20_000);
});

test('a quote that is not closed stops a file of one column too', async () => {
  expect(await failure(bench.csv('v\na\n"open\nb\n', 'v text'))).toMatch(/line 3 opens a quote that is never closed/);
});

test('an import that is killed leaves the old rows and no temporary file', async () => {
  const { database } = bench;
  await bench.csv('id,note\n-1,old\n', 'id int, note text');
  const lines = Array.from({ length: 100_000 }, (_, id) => `${id},${'note '.repeat(20)}\n`);
  const file = { url: bench.file(`id,note\n${lines.join('')}`) };
  const flags = { targettable: 'items', loadmode: 'Truncate' };
  const TMPDIR = bench.folder();
  const proxy = await Proxy.before(database);
  const held = proxy.hold(past(1 << 20, 'up'));
  const running = startTransfer(file, proxy, flags, { env: { TMPDIR } });
  await Promise.race([held, running.done]);
  running.kill('SIGKILL');
  expect((await running.done).signal).toBe('SIGKILL');
  proxy.release();
  expect(await database.rows('TABLE items')).toEqual([['-1', 'old']]);
  expect(readdirSync(TMPDIR)).toEqual([]);
  await load(file, database, flags);
  expect(await database.rows('SELECT count(DISTINCT id), min(id) FROM items')).toEqual([['100000', '0']]);
});

test('a run that is stopped does not go on to find the types of a whole file', async () => {
  const stop = new AbortController();
  const endpoint = { location: bench.file('id\n1\n'), reading: fileReadingOf({}) } as Endpoint;
  const source = await openRowSource(endpoint, stop);
  const pick = <T>(columns: T): T => (stop.abort(new Error('stopped')), columns);
  await expect(source.plan({ infersTypes: true, pick }, quietLog())).rejects.toThrow('stopped');
  await source.close();
});
