import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { parts } from '../cli/support.js';
import { loggingServer } from '../replicate/support.js';
import { askDuckdb } from '../support/duckdb-reader.js';
import { clickhouse } from '../support/engines/clickhouse.js';
import { duckdb } from '../support/engines/duckdb.js';
import { DRIVER, needOdbc } from '../support/engines/odbc.js';
import { type Database, freshDatabase, mysql, postgres, rowferry, type Running } from '../support/index.js';
import { startRedis } from '../support/servers/redis.js';
import { Example } from './example.js';
import { PAGES, pageOf } from './manual.js';
import { expectShown, shownUnder } from './shown-output.js';

const SHOP = 'mysql://app@db1/shop';
const POSTGRES_SHOP = 'postgres://app@db1/shop';
const DW = 'postgres://etl@db2/dw';
const MIGRATED = 'postgres://etl@db2/shop';

const orders = (timestamp: string) => `CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT NOT NULL,
  total DECIMAL(10,2) NOT NULL, note VARCHAR(20), ordered_at DATE NOT NULL, updated_at ${timestamp} NOT NULL)`;
const ORDERS = orders('TIMESTAMP(0)');
const ROWS = Array.from(
  { length: 100 },
  (_, i) => `(${i + 1}, ${(i % 2) + 1}, ${i}.00, NULL, '2024-0${(i % 2) + 1}-15', '2024-03-01 09:30:00')`,
);
const shop = (timestamp: string) => `CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(20) UNIQUE);
  ${orders(timestamp)}; CREATE TABLE order_lines (id INT PRIMARY KEY, product VARCHAR(20));
  INSERT INTO customers VALUES (1, 'North'), (2, 'South'); INSERT INTO orders VALUES ${ROWS};
  INSERT INTO order_lines VALUES (1, 'rope')`;
const COLUMNS = {
  customers: ['id', 'name'],
  orders: ['id', 'customer_id', 'total', 'ordered_at'],
  order_lines: ['id', 'product'],
};
const CHANGE = "UPDATE orders SET total = 7.25, updated_at = '2024-03-02 10:00:00' WHERE id = 5";

const SALES = 'CREATE TABLE orders (id INT, total DECIMAL(10,2))';
const SOLD = [
  ['1', '19.99'],
  ['2', '250.10'],
];
const csv = (...rows: string[][]) => ['id,total', ...rows, ''].join('\n');

const loggedMysql = loggingServer(mysql);

function makeDatabase(url: string): Promise<Database> | undefined {
  if (url === SHOP) return loggedMysql(shop('DATETIME'));
  if (url === POSTGRES_SHOP) return freshDatabase(postgres, shop('TIMESTAMP(0)'));
  if (url === 'mysql://etl@db2/dw') return freshDatabase(mysql);
  if (url === 'clickhouse://etl@ch1/dw') return freshDatabase(clickhouse);
  return url.startsWith('postgres://etl@db2/') ? freshDatabase(postgres) : undefined;
}

async function expectCopied(example: Example, to: string, tables: (keyof typeof COLUMNS)[] = ['orders'], from = SHOP) {
  const [source, target] = [await example.database(from), await example.database(to)];
  for (const table of tables)
    expect(await target.checksum(table, COLUMNS[table])).toBe(await source.checksum(table, COLUMNS[table]));
}

async function expectSold(example: Example, url = DW) {
  expect(await (await example.database(url)).rows('SELECT id, total FROM orders ORDER BY id')).toEqual(SOLD);
}

/** DuckDB reads the files, and the server its table. */
async function expectExported(example: Example, from: string, files: string) {
  const select = 'SELECT id, total::DECIMAL(10,2), ordered_at';
  expect(await askDuckdb(`${select} FROM '${example.path(files)}' ORDER BY id`)).toEqual(
    await (await example.database(from)).rows(`${select} FROM orders ORDER BY id`),
  );
}

async function writeParquet(example: Example, name: string, [id, total]: string[]) {
  example.write(name, '');
  const memory = await duckdb.connect('duckdb::memory:');
  await memory.query(`COPY (SELECT ${id} AS id, ${total}::DECIMAL(10,2) AS total) TO '${example.path(name)}'`);
}

const inDuckdb = async (example: Example, file: string, sql: string) =>
  (await duckdb.connect(`duckdb:${example.path(file)}`)).query(sql);

/** Lets a pipeline apply a change, and then stops it. */
async function followChange(example: Example, running: Running, total: () => Promise<string | null>) {
  await running.waitFor(/Following : /);
  await example.database(SHOP, CHANGE);
  await expect.poll(total, { timeout: 100_000 }).toBe('7.25');
  running.kill('SIGTERM');
  (await running.done).expectExit(0);
}

const START = 'docs/getting-started.md';
const IN_ONE_GO = 'The entry of the first copy runs it, since each step builds on the last';

/** The steps of the first page that need no server, in one folder. */
async function followGettingStarted(example: Example) {
  const steps = pageOf(START).calls();
  const later = steps.filter(({ section }) => EXAMPLES[section] === IN_ONE_GO);
  example.calls.push(...later);
  const [made, copied] = shownUnder(`${START}#copy-a-table`);
  expectShown(await example.next(), made);
  expectShown(await example.next(), copied);

  const [counted, sample, compared] = shownUnder(`${START}#look-at-the-result`);
  expectShown(await example.next(), counted);
  await example.next();
  expect(readFileSync(example.path('sample.csv'), 'utf8').replaceAll('\r', '')).toBe(sample);
  expectShown(await example.next(), compared);

  const [firstMerge, secondMerge] = shownUnder(`${START}#merge-only-what-changed`);
  expectShown(await example.next(), firstMerge);
  await example.next();
  const merged = await example.next();
  expectShown(merged, secondMerge);
  const workedExample = [...pageOf('docs/concepts.md').prose.matchAll(/`([^`\n]+ : [^`\n]+)`/g)];
  expect(workedExample).not.toEqual([]);
  expectShown(merged, workedExample.map(([, message]) => message).join('\n'));

  await example.next();
  await example.next();
  expectShown(await example.next(), shownUnder(`${START}#put-the-merge-in-a-flow`)[0]);
  expect(readFileSync(example.path('run.html'), 'utf8')).toContain('SUCCESS');

  const schedule = await example.start();
  await schedule.waitFor(/Next run/);
  schedule.kill('SIGTERM');
  expectShown((await schedule.done).expectExit(0), shownUnder(`${START}#run-it-every-night`)[0]);

  expect((await example.next()).stdout).toMatch(/^Run .*\n.* SUCCESS .* 2 +1 +1 loaded\n$/);
  expect((await example.next()).stdout).toContain('merge: 2 read, 1 inserted\n');
  expect(JSON.parse((await example.next()).field('Mark')!)).toMatchObject({
    mark: '2024-04-02 08:00:00',
    published: expect.any(String),
  });

  await example.next();
  expectShown(await example.next(), shownUnder(`${START}#catch-up-with-deleted-rows`)[0]);
  expectShown(await example.next(), 'Stored Watermark : 2024-04-02 08:00:00\nTotal rows : 1001');
  const all = 'SELECT id, status, total, updated_at FROM orders ORDER BY id';
  const rows = await inDuckdb(example, 'warehouse.duckdb', all);
  expect(rows).toHaveLength(1001);
  expect(rows).toEqual(await inDuckdb(example, 'shop.duckdb', all));
}

/**
 * Every section of the manual that calls rowferry. Text says why it is not run here. test/docs/unit has the real
 * command line parse all of them.
 */
const EXAMPLES: Record<string, string | ((example: Example) => Promise<void>)> = {
  async 'README.md#rowferry'(example) {
    const [copied, refused] = shownUnder(example.section);
    example.calls.push(example.calls[0]);
    expectShown(await example.next(), copied);
    await expectCopied(example, DW);
    const source = await example.database(SHOP, CHANGE);
    const target = await example.database(DW, 'ALTER TABLE orders ALTER total TYPE numeric(10,1)');
    expectShown(await example.next(1), refused.replace('shop', parts(source).database));
    expect(await target.value('SELECT total FROM orders WHERE id = 5')).toBe('4.0');
  },
  async 'README.md#commands'(example) {
    await example.next();
    await expectCopied(example, DW);
    await example.next();
    await expectCopied(example, MIGRATED, ['customers', 'orders', 'order_lines']);
    await example.database(SHOP, CHANGE);
    expect((await example.next()).field('Updated rows')).toBe('1');
    await expectCopied(example, DW);
    await example.next();
    await expectCopied(example, 'postgres://etl@db2/live', ['customers', 'orders', 'order_lines']);
    await example.next();
    await expectExported(example, DW, 'orders.parquet');
    SOLD.forEach((row, i) => example.write(`sales/${i}.csv`, csv(row)));
    await example.next();
    expect(await inDuckdb(example, 'dw.duckdb', 'SELECT id, total FROM sales ORDER BY id')).toEqual(SOLD);
  },
  'README.md#a-flow': 'test/package.test.ts runs it, from the installed package',

  [`${START}#copy-a-table`]: followGettingStarted,
  [`${START}#look-at-the-result`]: IN_ONE_GO,
  [`${START}#merge-only-what-changed`]: IN_ONE_GO,
  [`${START}#put-the-merge-in-a-flow`]: IN_ONE_GO,
  [`${START}#run-it-every-night`]: IN_ONE_GO,
  [`${START}#see-whether-last-nights-run-failed`]: IN_ONE_GO,
  [`${START}#catch-up-with-deleted-rows`]: IN_ONE_GO,
  async [`${START}#move-to-real-servers`](example: Example) {
    const [source, target] = [await example.database(SHOP), await example.database(DW)];
    await example.next();
    expect(await target.tables()).toEqual([]);
    await example.next();
    await source.run(CHANGE);
    example.write('.env', `SHOP_URL=${source.url}\nWAREHOUSE_URL=${target.url}\n`);
    expect((await example.next()).field('Updated rows')).toBe('1');
    await expectCopied(example, DW);
  },

  async 'docs/transfer.md#transfer'(example) {
    await example.next();
    await expectCopied(example, DW);
  },
  async 'docs/transfer.md#choosing-types'(example) {
    await example.next();
    const target = await example.database(DW);
    const types = 'SELECT pg_typeof(id)::text, total::text FROM orders WHERE id = 5';
    expect(await target.rows(types)).toEqual([['bigint', '4.0000']]);
  },
  async 'docs/transfer.md#several-tables'(example) {
    await example.next();
    await example.database(SHOP, 'DELETE FROM orders WHERE total = 0');
    await expectCopied(example, DW, ['orders', 'order_lines']);
    expect(await (await example.database(DW)).tables()).not.toContain('customers');
  },
  async 'docs/nightly.md#nightly-loads'(example) {
    const target = await example.database(DW, `${ORDERS}; ALTER TABLE orders DROP note, ADD CHECK (total >= 0)`);
    await example.database(SHOP, 'UPDATE orders SET total = -1 WHERE id = 7');
    await example.next();
    await example.database(SHOP, 'DELETE FROM orders WHERE id = 7');
    await expectCopied(example, DW);
    expect(await target.count('orders WHERE note IS NULL')).toBe(99);
    const shown = JSON.parse(pageOf(example.section).blocks.find(({ language }) => language === 'json')!.text);
    const rejected = JSON.parse(readFileSync(example.path('rejects.jsonl'), 'utf8'));
    expect(Object.keys(rejected)).toEqual(Object.keys(shown));
    expect(rejected.row).toMatchObject(shown.row);
  },
  async 'docs/scaling.md#shards'(example) {
    const target = await example.database(DW, ORDERS);
    await example.next();
    await example.next();
    await example.next();
    expect(await target.count('orders')).toBe(0);
    await example.next();
    await expectCopied(example, DW);
  },
  async 'docs/scaling.md#unfinished-runs'(example) {
    const [source, target] = [await example.database(SHOP), await example.database(DW, ORDERS)];
    const job = ['--source', source.url, '--target', target.url, '--sourcetable', 'orders', '--runid', 'night-42'];
    (await rowferry(['plan', ...job, '--shards', '2'])).expectExit(0);
    const workTables = async () => (await target.tables()).filter((name) => name.startsWith('_rowferry_work_'));
    expect(JSON.parse((await example.next()).field('Run')!)).toMatchObject({ runId: 'night-42', state: 'sharded' });
    expect(await workTables()).toHaveLength(1);
    await example.next();
    expect(await workTables()).toEqual([]);
  },
  async 'docs/query.md#query'(example) {
    const target = await example.database(DW, `${SALES}; INSERT INTO orders VALUES (1, 0), (2, 5)`);
    expect((await example.next()).field('First row')).toBe('{"kept":"1"}');
    expect(await target.column('SELECT id FROM orders')).toEqual(['2']);
  },

  async 'docs/migrate.md#migrate'(example) {
    await example.next();
    await expectCopied(example, MIGRATED, ['customers', 'orders', 'order_lines']);
    await expect(example.database(MIGRATED, "INSERT INTO customers VALUES (3, 'North')")).rejects.toThrow(/unique/);
  },
  async 'docs/migrate.md#resuming'(example) {
    const source = await example.database(SHOP);
    const target = await example.database(MIGRATED, `${ORDERS}; ALTER TABLE orders ADD CONSTRAINT few CHECK (id < 9)`);
    const failed = await rowferry(['migrate', '--source', source.url, '--target', target.url], { cwd: example.folder });
    example.standIns.set('RUN_ID', /--resume (\S+)/.exec(failed.expectExit(40).output)![1]);
    await target.run('ALTER TABLE orders DROP CONSTRAINT few');
    await example.next();
    await expectCopied(example, MIGRATED, ['customers', 'orders', 'order_lines']);
  },
  async 'docs/diff.md#diff'(example) {
    await example.database(MIGRATED, shop('TIMESTAMP(0)'));
    await example.database(DW, `${shop('TIMESTAMP(0)')}; UPDATE orders SET note = 'late' WHERE id = 30`);
    expect((await example.next()).field('Compared tables')).toBe('3');
    const { output } = await example.next(3);
    const shown = pageOf(example.section).blocks.find(({ language }) => language === 'text')!.text;
    for (const line of shown.trim().split('\n')) expect(output).toContain(line.replace(/^shop/, ''));
  },
  async 'docs/replicate.md#replicate'(example) {
    const target = await example.database(DW);
    await followChange(example, await example.start(), () => target.value('SELECT total FROM orders WHERE id = 5'));
    await expectCopied(example, DW, ['customers', 'orders']);
  },
  'docs/cut-over.md#from-postgresql-mysql-or-mariadb': 'test/replicate/runbook.test.ts runs it',
  'docs/cut-over.md#from-sql-server-or-oracle': 'test/replicate/runbook.test.ts runs it',

  async 'docs/export.md#export'(example) {
    await example.next();
    await expectExported(example, POSTGRES_SHOP, 'orders.parquet');
    // A folder is the stand-in for the bucket.
    example.standIns.set('s3://lake/orders', 'lake');
    await example.next();
    await expectExported(example, POSTGRES_SHOP, 'lake/month=2024-0[12]-01/*.csv.gz');
  },
  async 'docs/import.md#importing-files'(example) {
    await example.database(DW, SALES);
    example.write('orders.csv', csv(...SOLD));
    await example.next();
    await expectSold(example);
    for (const row of SOLD) await writeParquet(example, `orders/${row[0]}.parquet`, row);
    // A folder is the stand-in for the bucket.
    example.standIns.set('s3://lake/orders/*.parquet', 'orders/*.parquet');
    await example.next();
    await expectSold(example, 'mysql://etl@db2/dw');
  },
  async 'docs/import.md#through-a-duckdb-query'(example) {
    await example.database(DW, SALES);
    SOLD.forEach((row, i) => example.write(`orders/${i}.csv`, csv(row)));
    await example.next();
    await expectSold(example);
  },

  async 'docs/flows.md#flows'(example) {
    const [source, target] = [await example.database(SHOP), await example.database(DW, ORDERS)];
    example.write('.env', `SHOP_URL=${source.url}\nWAREHOUSE_URL=${target.url}\n`);
    expect((await example.next()).messages).toContain('moved 100 rows');
    await expectCopied(example, DW);
    expect(readFileSync(example.path('run.html'), 'utf8')).toContain('SUCCESS');
  },
  async 'docs/history.md#history'(example) {
    // The flow writes its files beside itself, so it runs from a copy.
    example.write('duckdb.yaml', readFileSync(example.path('flows/duckdb.yaml'), 'utf8'));
    example.standIns.set('flows/duckdb.yaml', 'duckdb.yaml');
    const id = (await example.next()).field('Execution')!;
    expect((await example.next()).stdout).toContain(shownUnder(example.section)[0].replace(/^[^]* s {2}/, ''));
    expect((await example.next()).stdout).toMatch(new RegExp(`^Run ${id} [^]*order_lines +loaded .* 400,000 rows`));
    await example.next();
    expect(readFileSync(example.path('history.html'), 'utf8')).toContain('SUCCESS: 601,000');
  },
  'docs/flows.md#containers': 'It needs Docker and the image',
  async 'docs/kestra.md#kestra'(example) {
    const { tasks } = parse((await example.next()).stdout);
    expect(tasks[1].tasks).toMatchObject([{ id: 'orders', type: 'io.kestra.plugin.docker.Run' }]);
    example.skip('deploy');
  },
  'docs/kestra.md#a-first-try': 'It needs Kestra',
  async 'docs/airflow-flows.md#flows-on-airflow'(example) {
    expect((await example.next()).stdout).toMatch(/dag_id="[\w.]+\.nightly"/);
  },

  async 'docs/fasttransfer.md#fasttransfer'(example) {
    const from = parts(await example.database(SHOP));
    const to = parts(await example.database(DW, ORDERS));
    const standIns = {
      ...{ 'db1:3306': `${from.host}:${from.port}`, shop: from.database, app: from.user },
      ...{ 'db2:5432': `${to.host}:${to.port}`, dw: to.database, etl: to.user },
    };
    for (const [word, standIn] of Object.entries(standIns)) example.standIns.set(word, standIn);
    const run = await example.next(0, { ROWFERRY_SOURCEPASSWORD: from.password, ROWFERRY_TARGETPASSWORD: to.password });
    expect(run.field('Total rows')).toBe('100');
    await expectCopied(example, DW);
  },
  'docs/fasttransfer.md#migratorxpress': 'It needs Oracle',

  async 'docs/engines/postgres.md#postgresql'(example) {
    await example.next();
    await expectCopied(example, DW, ['orders'], POSTGRES_SHOP);
  },
  async 'docs/engines/mysql.md#mysql-and-mariadb'(example) {
    await example.next();
    await expectCopied(example, 'mysql://etl@db2/dw', ['orders'], POSTGRES_SHOP);
  },
  async 'docs/engines/duckdb.md#duckdb'(example) {
    await example.next();
    const select = 'SELECT id, total, ordered_at FROM orders ORDER BY id';
    expect(await inDuckdb(example, 'dw.duckdb', select)).toEqual(await (await example.database(SHOP)).rows(select));
  },
  async 'docs/engines/clickhouse.md#clickhouse'(example) {
    await example.next();
    const select = 'SELECT id, customer_id, ordered_at FROM orders ORDER BY id';
    expect(await (await example.database('clickhouse://etl@ch1/dw')).rows(select)).toEqual(
      await (await example.database(POSTGRES_SHOP)).rows(select),
    );
  },
  async 'docs/engines/duckdb.md#reading'(example) {
    await example.database(DW, SALES);
    for (const row of SOLD) await writeParquet(example, `orders_${row[0]}.parquet`, row);
    await example.next();
    await expectSold(example);
  },
  async 'docs/engines/odbc.md#odbc-netezza-teradata-db2-and-others'(example) {
    needOdbc();
    const sales = 'CREATE SCHEMA sales; CREATE TABLE sales.orders AS TABLE orders';
    const { host, port, database, user, password } = parts(await example.database(POSTGRES_SHOP, sales));
    example.write(
      'odbc.ini',
      `[warehouse]\nDriver=${DRIVER}\nServername=${host}\nPort=${port}\nDatabase=${database}\n`,
    );
    const login = { ROWFERRY_SOURCEUSER: user, ROWFERRY_SOURCEPASSWORD: password };
    await example.next(0, { ODBCINI: example.path('odbc.ini'), ...login });
    await expectCopied(example, DW, ['orders'], POSTGRES_SHOP);
  },
  async 'docs/engines/redis.md#redis'(example) {
    const { url, client, stop } = await startRedis();
    onTestFinished(stop);
    example.standIns.set('rediss://cache:6379/0', url);
    await followChange(example, await example.start(), () => client.hget('orders:5', 'total'));
    expect(await client.hgetall('customers:2')).toEqual({ id: '2', name: 'South' });
  },
  'docs/engines/sqlserver.md#sql-server': 'It needs SQL Server',
  'docs/engines/hana.md#sap-hana': 'It needs HANA',
  'docs/engines/oracle.md#oracle': 'It needs Oracle',
  'docs/engines/opensearch.md#opensearch-and-elasticsearch': 'It needs OpenSearch',
};

const calls = PAGES.flatMap((page) => page.calls());

test('each section that calls rowferry is accounted for', () => {
  expect([...new Set(calls.map(({ section }) => section))].sort()).toEqual(Object.keys(EXAMPLES).sort());
});

for (const [section, follow] of Object.entries(EXAMPLES)) {
  if (typeof follow === 'string') continue;
  test(section, async () => {
    const own = calls.filter((call) => call.section === section);
    const example = new Example(section, own, makeDatabase);
    await follow(example);
    expect(example.calls, 'commands that were not run').toEqual([]);
  });
}
