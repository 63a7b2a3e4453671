import { describe, expect, test } from 'vitest';
import {
  type Engine,
  freshDatabase,
  load,
  mysql,
  mysqlWithoutLoadData,
  postgres,
  targets,
  transfer,
} from '../support/index.js';

const CREATE = { sourcetable: 'scans', loadmode: 'Create' };
const HASHES = 'SELECT MD5(caption), MD5(image), OCTET_LENGTH(caption), OCTET_LENGTH(image) FROM scans';

const scans = (imageBytes: number) =>
  freshDatabase(
    postgres,
    `CREATE TABLE scans (id int PRIMARY KEY, caption text, image bytea);
     INSERT INTO scans VALUES (4711, repeat('ü', 2500000), decode(repeat('5c00fe0a', ${imageBytes / 4}), 'hex'))`,
  );

// https://github.com/dimitri/pgloader/issues/1351
describe.for(targets)('into $name', (to) => {
  test('values of megabytes arrive whole, and return', async () => {
    const [source, target, back] = [await scans(4_000_000), await freshDatabase(to), await freshDatabase(postgres)];
    await load(source, target, CREATE);
    await load(target, back, CREATE);
    expect(await target.rows(HASHES)).toEqual(await source.rows(HASHES));
    expect(await back.rows(HASHES)).toEqual(await source.rows(HASHES));
  });

  test("a value past MariaDB's default packet limit arrives whole, or the error names that limit", async () => {
    const [source, target] = [await scans(20_000_000), await freshDatabase(to)];
    const run = await transfer(source, target, CREATE);
    if (run.code === 0 || to === postgres) {
      expect(await target.rows(HASHES)).toEqual(await source.rows(HASHES));
    } else {
      expect(run.expectExit(1).error).toContain('max_allowed_packet');
      expect(await target.tables()).not.toContain('scans');
    }
  });
});

test('rows that each fit in a packet arrive by INSERT, though their batch does not fit', async () => {
  const target = await freshDatabase(mysqlWithoutLoadData);
  const [[packet]] = await target.rows('SELECT @@max_allowed_packet');
  const source = await freshDatabase(
    postgres,
    `CREATE TABLE scans AS SELECT n AS id, repeat($$'),(\\$$, 200) AS caption,
       repeat('x', CASE n WHEN 100 THEN ${Number(packet) - 10_000} ELSE 1 END)::bytea AS image FROM generate_series(1, 101) n`,
  );
  await load(source, target, CREATE);
  expect(await target.rows(`${HASHES} ORDER BY id`)).toEqual(await source.rows(`${HASHES} ORDER BY id`));
});

const REPORT_PEAK = "process.on('exit', () => console.error('peak kB', process.resourceUsage().maxRSS))";
const [PAGES, PAGE_BYTES, PEAK_KB] = [400, 1_000_000, 300_000];

// https://github.com/dimitri/pgloader/issues/16
test.for<{ from: Engine; to: Engine }>([
  { from: mysql, to: postgres },
  { from: postgres, to: mysql },
])('wide rows from $from.name to $to.name need less memory than they fill', async ({ from, to }) => {
  const source = await freshDatabase(
    from,
    `CREATE TABLE numbers (id INT PRIMARY KEY); INSERT INTO numbers SELECT n FROM ${from.series(PAGES)};
     CREATE VIEW pages AS SELECT id, REPEAT('0123456789', ${PAGE_BYTES / 10}) AS body FROM numbers`,
  );
  const target = await freshDatabase(to);
  const nodeArgs = ['--import', `data:text/javascript,${encodeURIComponent(REPORT_PEAK)}`];
  const run = await load(source, target, { sourcetable: 'pages', loadmode: 'Create' }, { nodeArgs });

  expect(await target.count(`pages WHERE OCTET_LENGTH(body) = ${PAGE_BYTES}`)).toBe(PAGES);
  expect(Number(run.stderr.match(/peak kB (\d+)\s*$/)?.[1])).toBeLessThan(PEAK_KB);
});
