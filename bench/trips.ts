import { pairs } from '../test/support/engines/index.js';
import { trafficPerTable, WORKLOADS } from '../test/support/round-trips.js';
import { markdownTable, verdict } from './report.js';
import type { Tables } from './tables.js';

const COUNT = 25;
const GOAL = 20;

export async function countRoundTrips(tables: Tables): Promise<void> {
  const lines = [['Route', 'Job', 'Round trips', 'Connections', 'Goal']];
  for (const { name, from, to } of pairs) {
    console.error(`Counting round trips, ${name}.`);
    await tables.using(from, (source) =>
      tables.using(to, async (target) => {
        for (const workload of WORKLOADS) {
          const { trips, connections } = await trafficPerTable(source, target, workload, COUNT);
          const goal = verdict(`at most ${GOAL}`, trips <= GOAL);
          lines.push([name, workload, trips.toFixed(2), connections.toFixed(1), goal]);
        }
      }),
    );
  }
  console.log(`\n## For each small table, from runs of ${COUNT} and ${2 * COUNT} tables\n\n${markdownTable(lines)}`);
}
