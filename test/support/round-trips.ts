import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import type { Database } from './database.js';
import { type Flags, rowferry, transferArgs } from './rowferry.js';

export interface Traffic {
  trips: number;
  /** Those of the trips that write a migration's tracking table. It is written on a timer, so their number varies. */
  trackingTrips: number;
  connections: number;
}

interface CountedLink {
  trips: number;
  isTracking: boolean;
}

const tripsOf = (links: CountedLink[]): number => links.reduce((sum, { trips }) => sum + trips, 0);

/**
 * Forwards connections to a server, and adds each to `links`. Opening a connection is one round trip. Another begins
 * whenever a client sends for the first time, or after it has received something.
 */
async function countingProxy(url: string, links: CountedLink[]): Promise<{ url: string; close(): void }> {
  const address = new URL(url);
  const options = { allowHalfOpen: true, noDelay: true };
  const upstream = { host: address.hostname, port: Number(address.port), ...options };
  const listener = createServer(options, (client) => {
    const server = connect(upstream);
    let isAnswered = true;
    const link = { trips: 1, isTracking: false };
    links.push(link);
    client.on('data', (bytes: Buffer) => {
      if (isAnswered) link.trips++;
      link.isTracking ||= /INSERT INTO \S*_rowferry_migrations/.test(bytes.toString('latin1'));
      isAnswered = false;
    });
    server.on('data', () => (isAnswered = true));
    client.on('error', () => server.destroy()).pipe(server);
    server.on('error', () => client.destroy()).pipe(client);
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  address.host = `127.0.0.1:${(listener.address() as AddressInfo).port}`;
  return { url: address.href, close: () => void listener.close() };
}

export const WORKLOADS = ['Truncate', 'Append', 'Create', 'migrate'] as const;
export type Workload = (typeof WORKLOADS)[number];

/** A migration from MySQL locks each of up to 16 tables from a connection of its own, and any more from those. */
export const FEWEST_TO_MIGRATE = 16;

const ROWS = 100;
const COLUMNS = ['id', 'name', 'amount', 'day'];
const DEFINITION = '(id INT PRIMARY KEY, name VARCHAR(40) NOT NULL, amount DECIMAL(10,2), day DATE)';

async function fill(database: Database, table: string, id: string): Promise<void> {
  await database.run(`CREATE TABLE ${table} ${DEFINITION};
    INSERT INTO ${table} SELECT ${id}, CONCAT('${table} ', n), n * 0.25, DATE '2025-04-07' FROM ${database.engine.series(ROWS)}`);
}

/** Makes that many small tables, moves them in one run, checks the target's rows, and drops the tables. */
async function trafficOf(
  source: Database,
  target: Database,
  workload: Workload,
  count: number,
  flags: Flags,
): Promise<Traffic> {
  const tables = Array.from({ length: count }, (_, i) => `small_${i}`);
  for (const table of tables) {
    await fill(source, table, 'n');
    if (workload === 'Truncate' || workload === 'Append') await fill(target, table, '-n');
  }

  const links: CountedLink[] = [];
  const [from, to] = await Promise.all([source, target].map(({ url }) => countingProxy(url, links)));
  const args =
    workload === 'migrate'
      ? ['migrate', ...transferArgs(from, to, { logdir: 'none', ...flags })]
      : transferArgs(from, to, { tables: 'small_*', loadmode: workload, ...flags });
  const run = await rowferry(args).finally(() => [from, to].forEach((proxy) => proxy.close()));
  run.expectExit(0);

  for (const table of tables) {
    const loaded = await target.checksum(workload === 'Append' ? `${table} WHERE id > 0` : table, COLUMNS);
    if (loaded !== (await source.checksum(table, COLUMNS))) throw new Error(`${table} has another checksum.\n${run}`);
  }
  for (const database of [source, target])
    for (const table of await database.tables()) await database.run(`DROP TABLE ${table}`);
  const tracking = links.filter(({ isTracking }) => isTracking);
  return { trips: tripsOf(links), trackingTrips: tripsOf(tracking), connections: links.length };
}

/**
 * What each further small table costs, on both sides together. It is the difference between a run of `count` tables and
 * one of twice as many, divided by `count`, which leaves out what a run costs once. Both databases must be empty.
 */
export async function trafficPerTable(
  source: Database,
  target: Database,
  workload: Workload,
  count: number,
  flags: Flags = {},
): Promise<Traffic> {
  const few = await trafficOf(source, target, workload, count, flags);
  const many = await trafficOf(source, target, workload, 2 * count, flags);
  const each = (figure: keyof Traffic): number => (many[figure] - few[figure]) / count;
  return { trips: each('trips'), trackingTrips: each('trackingTrips'), connections: each('connections') };
}
