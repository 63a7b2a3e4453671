import { describe, expect, test } from 'vitest';
import { freshDatabase, pairs } from '../support/index.js';
import { FEWEST_TO_MIGRATE, trafficPerTable, type Workload, WORKLOADS } from '../support/round-trips.js';

/** The round trips for each further table. Lower a figure when a change saves one. */
const MOST_TRIPS: Record<string, Record<Workload, number>> = {
  'postgres to postgres': { Truncate: 18, Append: 16, Create: 18, migrate: 16 },
  'postgres to mysql': { Truncate: 19, Append: 17, Create: 18, migrate: 15 },
  'mysql to postgres': { Truncate: 18, Append: 16, Create: 18, migrate: 16 },
  'mysql to mysql': { Truncate: 19, Append: 17, Create: 19, migrate: 15 },
};

describe.each(pairs)('$name', ({ name, from, to }) => {
  test.each(WORKLOADS)('%s takes few round trips and no connection for each further table', async (workload) => {
    const [source, target] = [await freshDatabase(from), await freshDatabase(to)];
    const count = workload === 'migrate' ? FEWEST_TO_MIGRATE : 3;
    const { trips, trackingTrips, connections } = await trafficPerTable(source, target, workload, count, {
      concurrency: 1,
    });
    expect(connections).toBe(0);
    // A request that is too long for one read of the proxy may count twice, which adds a fraction.
    expect(Math.round(trips - trackingTrips)).toBeLessThanOrEqual(MOST_TRIPS[name][workload]);
  });
});
