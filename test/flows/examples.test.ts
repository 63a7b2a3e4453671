import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { withUrl } from '../cli/support.js';
import { type Database, freshDatabase, mysql, postgres, type Run, rowferry } from '../support/index.js';
import { duckdb } from '../support/engines/duckdb.js';
import { promptly } from '../support/scene.js';
import { startWebhook } from './meaning/webhook.js';
import { folderWith, secrets, startFlow } from './support.js';

const FLOWS = fileURLToPath(new URL('../../flows', import.meta.url));
const COLUMNS = {
  customers: ['id', 'name'],
  orders: ['id', 'customer_id', 'total', 'placed', 'changed'],
  order_lines: ['order_id', 'line', 'product'],
};

class Example {
  constructor(
    readonly file: string,
    readonly shop: Database,
    readonly warehouse: Database,
  ) {}

  /** With a limit, since a failure of the nightly flow is tried again after minutes. */
  async run(
    args: string[] = [],
    values: Record<string, string> = { SHOP_URL: this.shop.url, WAREHOUSE_URL: this.warehouse.url },
  ): Promise<Run> {
    return (await promptly(startFlow(join(FLOWS, this.file), args, secrets(values)), 60_000)).expectExit(0);
  }

  async expectCopied(table: keyof typeof COLUMNS, where = ''): Promise<void> {
    expect(await this.warehouse.checksum(table, COLUMNS[table])).toBe(
      await this.shop.checksum(`${table} ${where}`, COLUMNS[table]),
    );
  }
}

const CHECKS: Record<string, (example: Example) => Promise<void>> = {
  async 'failures.yaml'(example) {
    const run = await example.run();
    expect(run.messages).toContain('not loaded: ["returns"]');
    expect(run.word('Flow State')).toBe('WARNING');
    await example.expectCopied('customers');
    await example.expectCopied('orders');
    expect(await example.warehouse.count('load_runs')).toBe(1);
  },
  async 'many-tables.yaml'(example) {
    expect((await example.run()).messages).toContain('6 rows in 2 tables, worth 269.99');
    await example.expectCopied('customers');
    await example.expectCopied('order_lines');
    await example.expectCopied('orders', 'WHERE total > 0');
  },
  async 'nightly.yaml'(example) {
    expect((await example.run()).output).toMatch(/3 new and 0 changed on \d{4}-\d\d-\d\d\n/);
    await example.shop.run('UPDATE orders SET total = 5 WHERE id = 3');
    const second = await example.run(['--only', 'orders,report']);
    expect(second.output).toContain('0 new and 1 changed');
    expect(second.field('Total rows')).toBe('1');
    await example.expectCopied('orders');
  },
  async 'sharded.yaml'(example) {
    expect((await example.run()).messages).toContain('published 3 rows');
    await example.expectCopied('orders');
  },
  async 'unattended.yaml'(example) {
    const { url, calls, stop } = await startWebhook();
    onTestFinished(stop);
    const values = { SHOP_URL: example.shop.url, WAREHOUSE_URL: example.warehouse.url, ALERT_URL: `${url}/take/alert` };
    await example.run([], values);
    await example.expectCopied('orders', 'WHERE total > 0');
    expect(calls).toEqual([]);
    (await startFlow(join(FLOWS, example.file), ['--input', 'fewest_orders=10'], secrets(values)).done).expectExit(1);
    expect(calls.map(({ body }) => JSON.parse(body))).toEqual([
      { text: 'unattended failed in enough: only 2 orders arrived' },
    ]);
  },
  async 'secrets.yaml'(example) {
    const account = await example.shop.account({ customers: 'SELECT' }, 'p@ss:/#word');
    const inputs = Object.entries({ shop: account, warehouse: example.warehouse });
    await example.run(
      inputs.flatMap(([name, endpoint]) => ['--input', `${name}=${withUrl(endpoint, { password: '' }).url}`]),
      {
        SHOP_PASSWORD: account.password,
        WAREHOUSE_PASSWORD: decodeURIComponent(new URL(example.warehouse.url).password),
      },
    );
    await example.expectCopied('customers');
  },
};

const files = readdirSync(FLOWS).filter((name) => name.endsWith('.yaml'));

test('duckdb.yaml needs no server, and can be run again', async () => {
  const folder = folderWith({ 'duckdb.yaml': readFileSync(join(FLOWS, 'duckdb.yaml')) });
  const run = async () => (await rowferry(['flow', 'run', 'duckdb.yaml'], { cwd: folder })).expectExit(0).messages;
  expect(await run()).toContain('501000 rows in 3 tables, worth 49999500.00');
  expect(await run()).toContain('501000 rows in 3 tables, worth 49999500.00');

  const warehouse = await duckdb.connect(`duckdb:${join(folder, 'demo-warehouse.duckdb')}`);
  const copies = [
    ...Object.keys(COLUMNS).map((table) => [table, table]),
    ['orders', `'${folder}/demo-orders.parquet'`],
  ];
  const missing = copies.map(([table, copy]) => `(SELECT count(*) FROM (FROM shop.${table} EXCEPT ALL FROM ${copy}))`);
  const sql = `ATTACH '${folder}/demo-shop.duckdb' AS shop (READ_ONLY); SELECT ${missing.join(' + ')}`;
  expect(await warehouse.query(sql)).toEqual([['0']]);
});

test.for(files.filter((file) => file !== 'duckdb.yaml'))('%s does what it says', async (file) => {
  const shop = await freshDatabase(mysql, readFileSync(join(FLOWS, 'shop.sql'), 'utf8'));
  await CHECKS[file](new Example(file, shop, await freshDatabase(postgres)));
});

test('validate passes the examples without a warning, and goes on past a bad file', async () => {
  const run = await rowferry(['flow', 'validate', 'shop.sql', ...files], { cwd: FLOWS });
  expect(run.expectExit(10).error).toBe('Not valid: shop.sql');
  expect(run.messages.filter((message) => message.endsWith(' is valid'))).toHaveLength(files.length);
  expect(run.log.filter(({ level }) => level === 'WARNING')).toEqual([]);
});
