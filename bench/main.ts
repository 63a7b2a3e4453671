import { availableParallelism, cpus, machine, totalmem } from 'node:os';
import { resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { baselineAt } from './contenders.js';
import { raceDeltas } from './deltas.js';
import { raceCsvImports, raceFiles } from './files.js';
import { flowOverhead } from './flow.js';
import { loads } from './loads.js';
import { raceMigrations, raceTableCounts } from './migrate.js';
import { raceMerge, raceRejects } from './nightly.js';
import { measureMainThread, raceCappedLinks } from './parallel.js';
import { measureLargeTransactions, raceBacklog } from './replicate.js';
import { routes } from './routes.js';
import { Tables } from './tables.js';
import { tdsRaces } from './tds/race.js';
import { measureAtScale, type Plan, raceRoute, timeTinyTransfer } from './transfers.js';
import { countRoundTrips } from './trips.js';

interface Options extends Plan {
  scale: number;
  tasks: number;
  routes: string[];
  loads: string[];
  parts: string[];
  peers?: string[];
}

const tables = new Tables();

async function raceRoutes(options: Options): Promise<void> {
  const chosen = loads.filter(({ id }) => options.loads.includes(id));
  for (const route of routes) if (options.routes.includes(route.id)) await raceRoute(tables, route, chosen, options);
}

/** These move one table, and run by default. */
const TRANSFER_PARTS: Record<string, (options: Options) => Promise<void>> = {
  tiny: (options) => timeTinyTransfer(tables, options),
  transfer: raceRoutes,
  files: (options) => raceFiles(tables, options),
  csv: (options) => raceCsvImports(tables, options),
  delta: (options) => raceDeltas(tables, options, options.routes),
  capped: (options) => raceCappedLinks(tables, options),
  threads: ({ rows, runs }) => measureMainThread(rows, runs),
  // It comes last, because its target pushes the other tables out of the cache.
  scale: ({ rows, scale }) => measureAtScale(tables, rows, scale),
};

const PARTS: typeof TRANSFER_PARTS = {
  ...TRANSFER_PARTS,
  flow: async ({ tasks, runs }) => console.log(await flowOverhead(tables, tasks, runs)),
  tds: async ({ rows, runs }) => console.log(await tdsRaces(rows, runs)),
  migrate: (options) => raceMigrations(tables, options),
  tables: ({ runs }) => raceTableCounts(tables, runs),
  trips: () => countRoundTrips(tables),
  merge: ({ rows, runs }) => raceMerge(tables, rows, runs),
  rejects: ({ runs }) => raceRejects(tables, runs),
  backlog: ({ runs }) => raceBacklog(runs),
  spill: () => measureLargeTransactions(),
};

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(text);
}

const someOf = (flag: string, names: string[], byDefault = names) =>
  new Option(`${flag} <names...>`).choices(names).default(byDefault);
const idsOf = (all: { id: string }[]) => all.map(({ id }) => id);

const given = new Command('npm run bench --')
  .description('Times rowferry beside its peers, on private servers. Progress goes to stderr, and Markdown to stdout.')
  .addOption(someOf('--parts', Object.keys(PARTS), Object.keys(TRANSFER_PARTS)))
  .addOption(someOf('--routes', idsOf(routes)))
  .addOption(someOf('--loads', idsOf(loads)))
  .option('--peers <words...>', 'only the peers whose names hold one of these, such as psql; "none" for none')
  .option('--baseline <path>', 'the dist/bin/rowferry.js of another build, to race in "tiny" and "transfer"', (path) =>
    baselineAt(resolve(path)),
  )
  .option('--rows <count>', 'rows in the largest table', count, 3_000_000)
  .option('--runs <count>', 'runs of each contender', count, 3)
  .option('--scale <factor>', 'the part "scale" moves this many times the rows', count, 10)
  .option('--tasks <count>', 'small tables in the flow', count, 50)
  .parse()
  .opts<Options>();
const options: Options = { ...given, admits: ({ name }) => given.peers?.some((word) => name.includes(word)) ?? true };

// An interrupt would otherwise skip the exit handlers that remove the servers.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

try {
  for (const [name, run] of Object.entries(PARTS)) if (options.parts.includes(name)) await run(options);
  const hardware = `${availableParallelism()} cores (${machine()}, ${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB`;
  console.log(`\n${[hardware, `Node ${process.version}`, ...tables.versions].join('; ')}.`);
  console.log("Servers have default settings and share the machine. Every timed load matched its source's checksum.");
} finally {
  await tables.close();
}
