import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Certificates } from '../test/support/certificates.js';
import type { Database } from '../test/support/database.js';
import type { Engine } from '../test/support/engines/engine.js';
import { postgres } from '../test/support/engines/index.js';
import type { ServerOptions } from '../test/support/servers/sandbox.js';
import { withAnalyze } from './analyze.js';
import { DISTANT, overLink } from './capped-proxy.js';
import { type Contender, rowferry } from './contenders.js';
import { type Load, loads } from './loads.js';
import { time } from './measure.js';
import { type Entrant, race } from './race.js';
import { markdownTable, median, raceTable, verdict, whole } from './report.js';
import { type Route, routes } from './routes.js';
import { Tables } from './tables.js';
import { Targets } from './targets.js';
import type { Plan } from './transfers.js';

const LEAST_GAIN_ON_PEERS = 3;
const MAIN_THREAD_SECONDS_PER_MILLION = 0.03;

const pick = <T extends { id: string }>(all: T[], wanted: string) => all.find(({ id }) => id === wanted)!;

function rowferryWith(...flags: string[]): Contender {
  return { ...rowferry, name: `rowferry ${flags.join(' ')}`, command: (job) => [...rowferry.command(job), ...flags] };
}

type Side = 'source' | 'target';

interface Case {
  route: string;
  load: string;
  /** The sides that are behind the link. */
  distant: Side[];
  /** The peers and `--degree 8` race too. One stream's time is set by the cap, so each peer runs once. */
  hasPeers?: boolean;
}

const BOTH: Side[] = ['source', 'target'];
const CASES: Case[] = [
  { route: 'my-pg', load: 'orders', distant: BOTH, hasPeers: true },
  { route: 'pg-pg', load: 'orders', distant: BOTH, hasPeers: true },
  { route: 'my-pg', load: 'orders', distant: ['source'] },
  { route: 'my-pg', load: 'orders', distant: ['target'] },
  { route: 'my-pg', load: 'skewed', distant: BOTH },
  { route: 'pg-my', load: 'reload', distant: BOTH },
];

async function raceOverLink(tables: Tables, route: Route, load: Load, { distant, hasPeers }: Case, plan: Plan) {
  const source = await tables.source(route.from, load.shape, Math.ceil(plan.rows / 3));
  const targets = new Targets(tables, route.to, source, load);
  const entrant = (contender: Contender, rest: Partial<Entrant> = {}): Entrant => ({
    ...{ name: contender.name, needs: contender.needs, problem: contender.problem, ...rest },
    run: (scratch) =>
      targets.measure(async (target) => {
        const ends = { source: source.database, target };
        const links = await Promise.all(distant.map((side) => overLink(ends[side].url)));
        distant.forEach(
          (side, i) => (ends[side] = Object.create(ends[side], { url: { value: links[i].url } }) as Database),
        );
        const sample = await time(contender.command({ ...ends, load, scratch }), scratch).finally(() =>
          links.forEach((link) => link.close()),
        );
        return withAnalyze(sample, contender, target, load.shape.table);
      }),
  });
  const entrants = [entrant(rowferry), entrant(rowferryWith('--degree', '4'), { goal: 1 })];
  if (hasPeers) {
    const peers = route.peers.filter(plan.admits);
    entrants.push(entrant(rowferryWith('--degree', '8')), entrant(rowferryWith('--degree', '1'), { once: true }));
    entrants.push(...peers.map((peer) => entrant(peer, { once: true, goal: 1 / LEAST_GAIN_ON_PEERS })));
  }
  const link = `${DISTANT.roundTripMs} ms away at ${DISTANT.bytesPerSecond / 1e6} MB/s a connection`;
  const title = `${route.title}: ${load.title}, ${whole(source.rows)} rows, the ${distant.join(' and the ')} ${link}`;
  console.log(raceTable(title, source.rows, await race(title, entrants, plan.runs)));
  await targets.close();
}

/** Few cores cannot show what several streams gain on the processor, but can where each connection is the limit. */
export async function raceCappedLinks(tables: Tables, plan: Plan & { routes: string[]; loads: string[] }) {
  for (const one of CASES.filter(({ route, load }) => plan.routes.includes(route) && plan.loads.includes(load)))
    await raceOverLink(tables, pick(routes, one.route), pick(loads, one.load), one, plan);
}

interface ThreadTimes {
  main: [user: number, system: number];
  all: [user: number, system: number];
}

/** Gives the medians of the main thread's user and system seconds, and of all other threads' together. */
async function timeThreads(tables: Tables, route: Route, rows: number, contender: Contender, runs: number) {
  const preload = fileURLToPath(new URL('thread-times.cjs', import.meta.url));
  const [load] = loads;
  const source = await tables.source(route.from, load.shape, rows);
  const targets = new Targets(tables, route.to, source, load);
  const times: ThreadTimes[] = [];
  const run: Entrant['run'] = (scratch) =>
    targets.measure(async (target) => {
      const [node, ...rest] = contender.command({ source: source.database, target, load, scratch });
      const sample = await time([node, '--require', preload, ...rest], scratch);
      times.push(JSON.parse(readFileSync(join(scratch, 'threads'), 'utf8')));
      return sample;
    });
  await race(`Threads, ${route.title}, ${whole(rows)} rows`, [{ name: contender.name, run }], runs);
  return [
    times.map(({ main }) => main[0]),
    times.map(({ main }) => main[1]),
    times.map(({ main, all }) => all[0] + all[1] - main[0] - main[1]),
  ].map(median);
}

function offeringTls(certificates: Certificates, engine: Engine): ServerOptions {
  return {
    settings: engine === postgres ? { ssl: 'on' } : { ssl_cert: 'server.crt', ssl_key: 'server.key' },
    files: Object.fromEntries(['server.crt', 'server.key'].map((name) => [name, certificates.text(name)])),
  };
}

/** With one stream the main thread moves the rows itself. With two, more rows should cost it next to nothing. */
export async function measureMainThread(rows: number, runs: number): Promise<void> {
  const certificates = new Certificates();
  certificates.authority('ca');
  certificates.issue('server', 'ca', 'localhost', 'IP:127.0.0.1');
  const tables = new Tables((engine) => offeringTls(certificates, engine));
  const ca = certificates.path('ca.crt');
  const verified = ['source', 'target'].flatMap((side) => [`--${side}tls`, 'verify', `--${side}ca`, ca]);
  const counts = [Math.ceil(rows / 3), rows];
  const seconds = ['Main thread, user s', 'Main thread, system s', 'Other threads, s'];
  const lines = [['Route', 'Streams', 'Rows', ...seconds, 'Main thread for each further million, s', 'Goal']];
  try {
    for (const [id, degree] of [
      ['my-pg', 1],
      ['my-pg', 2],
      ['pg-pg', 2],
    ] as const) {
      const route = pick(routes, id);
      const contender = { ...rowferryWith('--degree', String(degree), ...verified), name: `--degree ${degree}` };
      const few = await timeThreads(tables, route, counts[0], contender, runs);
      const many = await timeThreads(tables, route, counts[1], contender, runs);
      const further = (1e6 * (many[0] + many[1] - few[0] - few[1])) / (counts[1] - counts[0]);
      const goal = verdict(`at most ${MAIN_THREAD_SECONDS_PER_MILLION}`, further <= MAIN_THREAD_SECONDS_PER_MILLION);
      const line = (count: number, times: number[]) => [
        route.title,
        String(degree),
        whole(count),
        ...times.map((figure) => figure.toFixed(2)),
      ];
      lines.push(line(counts[0], few), [...line(counts[1], many), further.toFixed(3), degree > 1 ? goal : '']);
    }
  } finally {
    await tables.close();
    certificates.remove();
  }
  console.log(`\n## CPU time by thread, with verified TLS on both sides\n\n${markdownTable(lines)}`);
}
