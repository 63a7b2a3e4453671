import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { withUrl } from '../cli/support.js';
import { startWebhook } from '../flows/meaning/webhook.js';
import { type Database, freshDatabase, mysql, postgres } from '../support/index.js';
import { DOCKER_HOST } from './support/docker.js';
import { scratchFolder } from './support/flows.js';
import {
  type Execution,
  freshNamespace,
  type Kestra,
  kestraWithPlugin,
  NO_KESTRA,
} from './support/kestra-engine/index.js';
import type { RunOptions } from './support/kestra-engine/index.js';
import { compileFor } from './support/on-kestra.js';

const FLOWS = fileURLToPath(new URL('../../flows', import.meta.url));
const FILES = readdirSync(FLOWS).filter((name) => name.endsWith('.yaml'));

class Examples {
  readonly #folder: string;

  /** The flows get a namespace of their own, and their schedules are off. */
  constructor(
    readonly kestra: Kestra,
    readonly shop: Database,
    readonly warehouse: Database,
  ) {
    const namespace = freshNamespace();
    const own = (name: string) =>
      readFileSync(join(FLOWS, name), 'utf8')
        .replaceAll('company.data', namespace)
        .replace(/^( +)cron: /m, '$1disabled: true\n$&');
    this.#folder = scratchFolder(Object.fromEntries(FILES.map((name) => [name, own(name)])));
  }

  compile(name: string): Promise<string> {
    return compileFor(this.kestra, join(this.#folder, name), { native: true });
  }

  async run(name: string, state: string, { secrets, ...options }: RunOptions = {}): Promise<Execution> {
    const all = { SHOP_URL: this.shop.url, WAREHOUSE_URL: this.warehouse.url, ...secrets };
    const execution = await this.kestra.run(await this.compile(name), { secrets: all, ...options });
    expect(execution.state, execution.log).toBe(state);
    return execution;
  }

  async expectCopied(table: string, where = ''): Promise<void> {
    const named = `SELECT column_name FROM information_schema.columns WHERE table_name = '${table}'`;
    const columns = (await this.warehouse.rows(named)).map(([name]) => name!);
    expect(await this.warehouse.checksum(table, columns)).toBe(await this.shop.checksum(`${table} ${where}`, columns));
  }
}

const CHECKS: Record<string, (examples: Examples, name: string) => Promise<void>> = {
  async 'duckdb.yaml'(examples, name) {
    await expect(examples.compile(name)).rejects.toThrow('no folder outlives a task');
  },
  async 'failures.yaml'(examples, name) {
    expect((await examples.run(name, 'WARNING')).log).toContain('WARN warn not loaded: ["returns"]');
    await examples.expectCopied('customers');
    await examples.expectCopied('orders');
    expect(await examples.warehouse.count('load_runs')).toBe(1);
  },
  async 'many-tables.yaml'(examples, name) {
    expect((await examples.run(name, 'SUCCESS')).log).toContain('6 rows in 2 tables, worth 269.99');
    await examples.expectCopied('customers');
    await examples.expectCopied('order_lines');
    await examples.expectCopied('orders', 'WHERE total > 0');
  },
  async 'nightly.yaml'(examples, name) {
    expect((await examples.run(name, 'SUCCESS')).log).toMatch(/3 new and 0 changed on \d{4}-\d\d-\d\d$/m);
    await examples.shop.run('UPDATE orders SET total = 5 WHERE id = 3');
    const scheduled = await examples.run(name, 'SUCCESS', { triggerDate: '2024-03-02T00:30:00+01:00' });
    expect(scheduled.log).toMatch(/0 new and 1 changed on 2024-03-01$/m);
    await examples.expectCopied('orders');
  },
  async 'secrets.yaml'(examples, name) {
    const { shop, warehouse } = examples;
    const account = await shop.account({ customers: 'SELECT' }, 'p@ss:/#word{{');
    const { stored } = await examples.run(name, 'SUCCESS', {
      inputs: { shop: withUrl(account, { password: '' }).url, warehouse: withUrl(warehouse, { password: '' }).url },
      secrets: {
        SHOP_PASSWORD: account.password,
        WAREHOUSE_PASSWORD: decodeURIComponent(new URL(warehouse.url).password),
      },
    });
    expect(JSON.stringify(stored)).not.toContain('p@ss');
    await examples.expectCopied('customers');
  },
  async 'sharded.yaml'(examples, name) {
    const { log, metrics } = await examples.run(name, 'SUCCESS');
    expect(log).toContain('published 3 rows');
    expect(metrics.filter((metric) => metric.name === 'rows').reduce((sum, { value }) => sum + value, 0)).toBe(3);
    await examples.expectCopied('orders');
  },
  async 'unattended.yaml'(examples, name) {
    const { url, calls, stop } = await startWebhook();
    onTestFinished(stop);
    await examples.kestra.save(await examples.compile('many-tables.yaml'));
    const execution = await examples.run(name, 'FAILED', {
      secrets: { ALERT_URL: `${url}/take/alert` },
      inputs: { fewest_orders: '10' },
    });
    await examples.expectCopied('orders', 'WHERE total > 0');
    expect(calls.map(({ body }) => JSON.parse(body))).toEqual([
      { text: 'unattended failed in enough: only 2 orders arrived' },
    ]);
    expect(execution.task('alert').outputs).toMatchObject({ code: 200, uri: url });
    expect(JSON.stringify(execution.stored)).not.toContain('take/alert');

    await examples.shop.run('ALTER TABLE customers RENAME TO clients');
    await examples.run(name, 'FAILED', { secrets: { ALERT_URL: `${url}/take/alert` } });
    expect(JSON.parse(calls[1].body).text).toMatch(/^unattended failed in customers: .*customers/);
  },
};

describe.skipIf(NO_KESTRA || !DOCKER_HOST)("on the native plugin and Kestra's engine, which needs Docker,", () => {
  test.for(FILES)('%s does what it says, or is refused', async (name) => {
    const shop = await freshDatabase(mysql, readFileSync(join(FLOWS, 'shop.sql'), 'utf8'));
    await CHECKS[name](new Examples(await kestraWithPlugin(), shop, await freshDatabase(postgres)), name);
  });
});
