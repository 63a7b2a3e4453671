import { strictEqual } from 'node:assert';
import { spawnSync } from 'node:child_process';
import { Database } from './support/database.js';
import { postgres } from './support/engines/postgres.js';
import { MAIN } from './support/rowferry.js';

const ROWS = 500_000;
const COLUMNS = ['id', 'customer', 'total', 'placed_at'];
const ARGS = ['--sourcetable', 'orders', '--loadmode', 'Create', '--degree', '2'];

async function demonstrate(serverUrl: string): Promise<void> {
  const shop = await Database.create(postgres, serverUrl);
  const warehouse = await Database.create(postgres, serverUrl);
  console.log(`Making a table of ${ROWS} orders.`);
  await shop.run(`
    CREATE TABLE orders (id bigint PRIMARY KEY, customer text NOT NULL, total numeric(12,2), placed_at timestamptz);
    INSERT INTO orders
    SELECT n, 'Customer ' || n % 1000, n * 37 % 100000 / 100.0, timestamptz '2024-01-01' + n * interval '1.000001 s'
    FROM ${postgres.series(ROWS)};
    ANALYZE orders`);

  console.log(`\n$ rowferry --source postgres://…/${shop.name} --target postgres://…/${warehouse.name}`, ...ARGS);
  const env = { ...process.env, ROWFERRY_SOURCE: shop.url, ROWFERRY_TARGET: warehouse.url };
  const { status } = spawnSync(process.execPath, [MAIN, ...ARGS], { env, stdio: 'inherit' });
  strictEqual(status, 0, 'The transfer failed.');

  const checksum = await warehouse.checksum('orders', COLUMNS);
  strictEqual(checksum, await shop.checksum('orders', COLUMNS), 'The copy differs from the source.');
  console.log(`\nPostgreSQL gives the same row count and checksum for both tables: ${checksum}`);
  await Promise.all([shop.close(), warehouse.close()]);
}

// An interrupt would otherwise skip the exit handler that removes the server.
process.on('SIGINT', () => process.exit(130));

try {
  console.log('Starting a throwaway PostgreSQL.');
  const server = await postgres.startServer();
  await demonstrate(server.url).finally(server.stop);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
