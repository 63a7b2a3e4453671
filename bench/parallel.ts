import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { mysql, postgres } from '../test/support/engines/index.js';
import { overLink } from './capped-proxy.js';
import { rowferryCommand } from './contenders.js';
import { type Load, loads } from './loads.js';
import { time } from './measure.js';
import { type Entrant, race } from './race.js';
import { markdownTable, median, seconds, verdict, whole } from './report.js';
import { type Route, routes } from './routes.js';
import type { Tables } from './tables.js';
import { Targets } from './targets.js';

const STREAMS = 4;
const LEAST_GAIN = 3;
const MEGABYTES_PER_SECOND = 4;
const CAPPED_ROWS = 1_000_000;

const pick = <T extends { id: string }>(all: T[], wanted: string) => all.find(({ id }) => id === wanted)!;

const flagsOf = ({ shape, replaces }: Load, degree: number) => [
  ...['--sourcetable', shape.table, '--degree', String(degree)],
  ...(replaces ? ['--loadmode', 'Truncate'] : []),
];

async function raceStreams(tables: Tables, route: Route, load: Load, runs: number): Promise<string[]> {
  const source = await tables.source(route.from, load.shape, CAPPED_ROWS);
  const targets = new Targets(tables, route.to, source, load);
  const entrant = (degree: number): Entrant => ({
    name: `--degree ${degree}`,
    // The cap alone sets its time.
    once: degree === 1,
    run: (scratch) =>
      targets.measure(async (target) => {
        const links = [source.database, target].map(({ url }) =>
          overLink(url, { bytesPerSecond: MEGABYTES_PER_SECOND * 1e6, roundTripMs: 0 }),
        );
        const [from, to] = await Promise.all(links);
        const command = rowferryCommand('transfer', { source: from, target: to }, ...flagsOf(load, degree));
        return time(command, scratch).finally(() => [from, to].forEach((link) => link.close()));
      }),
  });
  const [many, one] = await race(`${route.title}, capped: ${load.title}`, [entrant(STREAMS), entrant(1)], runs);
  await targets.close();
  const gain = seconds(one) / seconds(many);
  const figures = [seconds(one), seconds(many), gain].map((figure) => figure.toFixed(2));
  return [route.title, load.title, ...figures, verdict(`at least ${LEAST_GAIN}`, gain >= LEAST_GAIN)];
}

/** Few cores cannot show what several streams gain on the processor, but can where each connection is the limit. */
export async function raceCappedLinks(tables: Tables, runs: number): Promise<void> {
  const lines = [['Route', 'Load', 'One stream, s', `${STREAMS} streams, s`, 'Gain', 'Goal']];
  for (const [route, load] of [
    ['my-pg', 'orders'],
    ['my-pg', 'skewed'],
    ['pg-pg', 'orders'],
    ['pg-my', 'reload'],
  ]) {
    lines.push(await raceStreams(tables, pick(routes, route), pick(loads, load), runs));
  }
  console.log(`\n## ${whole(CAPPED_ROWS)} rows, each connection capped at ${MEGABYTES_PER_SECOND} MB/s\n`);
  console.log(markdownTable(lines));
}

interface ThreadTimes {
  main: [user: number, system: number];
  all: [user: number, system: number];
}

/** With one stream the main thread converts the rows itself. With two, more rows should cost it next to nothing. */
export async function measureMainThread(tables: Tables, rows: number, runs: number): Promise<void> {
  const preload = fileURLToPath(new URL('thread-times.cjs', import.meta.url));
  const lines = [['Rows', 'Streams', 'Main thread, user s', 'Main thread, system s', 'Other threads, s']];
  for (const [count, degree] of [
    [rows / 3, 1],
    [rows, 1],
    [rows / 3, 2],
    [rows, 2],
  ]) {
    const [load] = loads;
    const source = await tables.source(mysql, load.shape, Math.ceil(count));
    const targets = new Targets(tables, postgres, source, load);
    const times: ThreadTimes[] = [];
    const run: Entrant['run'] = (scratch) =>
      targets.measure(async (target) => {
        const [node, ...rest] = rowferryCommand(
          'transfer',
          { source: source.database, target },
          ...flagsOf(load, degree),
        );
        const sample = await time([node, '--require', preload, ...rest], scratch);
        times.push(JSON.parse(readFileSync(join(scratch, 'threads'), 'utf8')));
        return sample;
      });
    await race(`Threads, ${whole(count)} rows`, [{ name: `--degree ${degree}`, run }], runs);
    const figures = [
      times.map(({ main }) => main[0]),
      times.map(({ main }) => main[1]),
      times.map(({ main, all }) => all[0] + all[1] - main[0] - main[1]),
    ];
    lines.push([whole(count), String(degree), ...figures.map((values) => median(values).toFixed(2))]);
  }
  console.log(`\n## CPU time by thread: MariaDB to PostgreSQL\n\n${markdownTable(lines)}`);
}
