import { mysql, postgres } from '../test/support/engines/index.js';
import { withAnalyze } from './analyze.js';
import { type Contender, rowferry } from './contenders.js';
import { type Load, loads } from './loads.js';
import { time } from './measure.js';
import { type Entrant, type Result, race } from './race.js';
import { type Heat, cpuSeconds, overview, peak, raceTable, seconds, verdict, whole } from './report.js';
import { GOALS, type Route } from './routes.js';
import type { Source, Tables } from './tables.js';
import { Targets } from './targets.js';

const [ORDERS] = loads;
const TINY = { rows: 10, runs: 15 };

export interface Plan {
  rows: number;
  runs: number;

  /** Another build of rowferry to race against. */
  baseline?: Contender;
  admits(peer: Contender<never>): boolean;
}

export function asPeer({ name, needs, problem }: Contender<never>, goal?: number): Omit<Entrant, 'run'> {
  return { name, needs, problem, goal: goal ?? 1, mayBeCutShort: goal === undefined };
}

async function raceLoad(
  tables: Tables,
  route: Pick<Route, 'title' | 'to' | 'peers' | 'goal'>,
  load: Load,
  source: Source,
  { runs, baseline }: Pick<Plan, 'runs' | 'baseline'>,
): Promise<Result[]> {
  const targets = new Targets(tables, route.to, source, load);
  const running =
    (contender: Contender): Entrant['run'] =>
    (scratch, limit) =>
      targets.measure(async (target) => {
        const sample = await time(
          contender.command({ source: source.database, target, load, scratch }),
          scratch,
          limit,
        );
        return withAnalyze(sample, contender, target, load.shape.table);
      });
  const entrants = [
    { name: rowferry.name, run: running(rowferry) },
    ...(baseline ? [{ name: baseline.name, run: running(baseline) }] : []),
    ...route.peers.map((peer) => ({ ...asPeer(peer, route.goal?.(peer, load) ?? peer.goal), run: running(peer) })),
  ];
  const title = `${route.title}: ${load.title}, ${whole(source.rows)} rows`;
  const results = await race(title, entrants, runs);
  await targets.close();
  console.log(raceTable(title, source.rows, results));
  return results;
}

export async function raceRoute(tables: Tables, route: Route, chosen: Load[], plan: Plan): Promise<void> {
  const heats: Heat[] = [];
  for (const load of chosen.filter(({ only = route.id }) => only === route.id)) {
    const rows = Math.ceil(plan.rows * route.share * load.share);
    const source = await tables.source(route.from, load.shape, rows);
    const results = await raceLoad(tables, { ...route, peers: route.peers.filter(plan.admits) }, load, source, plan);
    heats.push({ title: load.title, rows, results });
    if (load !== ORDERS) continue;
    const [rate, goal] = [rows / cpuSeconds(results[0]), route.rowsPerCpuSecond];
    console.log(
      `- rowferry's rows per CPU-second: ${whole(rate)} (${verdict(`at least ${whole(goal)}`, rate >= goal)})`,
    );
  }
  if (heats.length > 0) console.log(overview(route.title, heats));
}

const ALONE = { title: 'MariaDB to PostgreSQL', to: postgres, peers: [] };

export async function timeTinyTransfer(tables: Tables, { baseline }: Plan): Promise<void> {
  const [ours] = await raceLoad(tables, ALONE, ORDERS, await tables.source(mysql, ORDERS.shape, TINY.rows), {
    runs: TINY.runs,
    baseline,
  });
  console.log(`- ${verdict(`Under ${GOALS.tinySeconds} s`, seconds(ours) < GOALS.tinySeconds)}`);
}

/** The source repeats each row, in a table of the kind that is quickest to fill. */
export async function measureAtScale(tables: Tables, rows: number, factor: number): Promise<void> {
  const source = await tables.source(mysql, ORDERS.shape, rows);
  const database = await tables.empty(mysql);
  const table = `${source.database.name}.orders`;
  await database.run(
    `CREATE TABLE orders ENGINE = MyISAM AS SELECT o.* FROM ${table} AS o CROSS JOIN seq_1_to_${factor}`,
  );
  const checksum = source.checksum.replace(/\d+/g, (sum) => String(BigInt(sum) * BigInt(factor)));
  const [ours] = await raceLoad(tables, ALONE, ORDERS, { database, rows: rows * factor, checksum }, { runs: 1 });
  console.log(`- ${verdict(`At most ${GOALS.peakMegabytes} MB`, peak(ours) <= GOALS.peakMegabytes)}`);
  await database.drop();
}
