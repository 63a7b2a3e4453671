import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Database, type Engine, engines, pairs } from '../support/index.js';
import { FEWEST_TO_MIGRATE, trafficPerTable, type Workload, WORKLOADS } from '../support/round-trips.js';
import type { Server } from '../support/servers/sandbox.js';

/** The round trips for each further table. Lower a figure when a change saves one. */
const MOST_TRIPS: Record<string, Record<Workload, number>> = {
  'postgres to postgres': { Truncate: 38, Append: 18, Create: 20, migrate: 18 },
  'postgres to mysql': { Truncate: 43, Append: 19, Create: 23, migrate: 17 },
  'mysql to postgres': { Truncate: 39, Append: 19, Create: 21, migrate: 19 },
  'mysql to mysql': { Truncate: 45, Append: 21, Create: 25, migrate: 19 },
};

// A swap on MariaDB polls until every older transaction on the server has ended, so these tests have their own servers.
const servers = new Map<Engine, Server>();
beforeAll(async () => {
  for (const engine of engines) servers.set(engine, await engine.startServer({ settings: engine.testSettings }));
});
afterAll(() => Promise.all([...servers.values()].map((server) => server.stop())));

async function emptyDatabase(engine: Engine): Promise<Database> {
  const database = await Database.create(engine, servers.get(engine)!.url);
  onTestFinished(() => database.drop());
  return database;
}

describe.each(pairs)('$name', ({ name, from, to }) => {
  test.each(WORKLOADS)('%s takes few round trips and no connection for each further table', async (workload) => {
    const [source, target] = [await emptyDatabase(from), await emptyDatabase(to)];
    const count = workload === 'migrate' ? FEWEST_TO_MIGRATE : 3;
    const { trips, trackingTrips, connections } = await trafficPerTable(source, target, workload, count, {
      concurrency: 1,
    });
    expect(connections).toBe(0);
    // A request that is too long for one read of the proxy may count twice, which adds a fraction.
    expect(Math.round(trips - trackingTrips)).toBeLessThanOrEqual(MOST_TRIPS[name][workload]);
  });
});
