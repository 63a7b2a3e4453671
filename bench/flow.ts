import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Database } from '../test/support/database.js';
import { mysql, postgres } from '../test/support/engines/index.js';
import { MAIN } from '../test/support/rowferry.js';
import { rowferryCommand } from './contenders.js';
import { outputOf } from './measure.js';
import { markdownTable, median, verdict } from './report.js';
import { GOALS } from './routes.js';
import { type Shape, orders } from './shapes.js';
import { checksum, createTable, insertRows, type Tables } from './tables.js';

const ROWS = 100;

interface Batch {
  source: Database;
  target: Database;
  names: string[];
  scratch: string;
}

/** Each loads one table at a time, so that the times add up. */
interface Way {
  name: string;
  commands(batch: Batch): string[][];
  /** Finds each table's own transfer time in the log. */
  transferMs: RegExp;
  goal?: number;
}

function flow({ source, target, scratch }: Batch, tasks: object[]): string[][] {
  const [file, type] = [join(scratch, 'flow.yaml'), 'rowferry.Transfer'];
  const pluginDefaults = [{ type, values: { source: source.url, target: target.url } }];
  const typed = tasks.map((task) => ({ type, ...task }));
  writeFileSync(file, stringify({ id: 'overhead', namespace: 'bench', pluginDefaults, tasks: typed }));
  return [['env', `XDG_STATE_HOME=${scratch}`, process.execPath, MAIN, 'flow', 'run', file]];
}

const SUMMARY = /Transfert time : Elapsed=(\d+) ms/g;

const WAYS: Way[] = [
  {
    name: 'A flow with a task for each',
    commands: (batch) =>
      flow(
        batch,
        batch.names.map((name) => ({ id: name, sourceTable: name })),
      ),
    transferMs: SUMMARY,
    goal: GOALS.overheadSeconds,
  },
  {
    name: 'A command for each',
    commands: (batch) => batch.names.map((table) => rowferryCommand('transfer', batch, '--sourcetable', table)),
    transferMs: SUMMARY,
  },
  {
    name: 'A flow with one `tables` task',
    commands: (batch) => flow(batch, [{ id: 'all', tables: batch.names, concurrency: 1 }]),
    transferMs: /Table \w+ loaded : \d+ rows in (\d+) ms/g,
  },
];

/** Seconds for each table. Throws unless the rows arrived unchanged. */
async function measure(way: Way, source: Database, target: Database, small: Shape[]) {
  const scratch = mkdtempSync(join(tmpdir(), 'rowferry-bench-'));
  try {
    for (const shape of small) await target.run(createTable(target.engine, shape));
    const commands = way.commands({ source, target, names: small.map(({ table }) => table), scratch });
    let log = '';
    const start = performance.now();
    for (const command of commands) log += await outputOf(command, scratch);
    const wallMs = performance.now() - start;

    for (const shape of small) {
      if ((await checksum(target, shape)) !== (await checksum(source, shape)))
        throw new Error(`${shape.table} differs`);
    }
    const times = [...log.matchAll(way.transferMs)].map(([, ms]) => Number(ms));
    if (times.length !== small.length) throw new Error(`The log holds ${times.length} transfer times`);
    const overheadMs = times.reduce((rest, ms) => rest - ms, wallMs);
    return { wall: wallMs / 1000 / small.length, overhead: overheadMs / 1000 / small.length };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
    await target.drop();
  }
}

/** What a task costs beyond moving its rows, as one section of Markdown. */
export async function flowOverhead(tables: Tables, count: number, runs: number): Promise<string> {
  const small = Array.from({ length: count }, (_, i) => ({ ...orders, table: `small_${i + 1}` }));
  const source = await tables.empty(mysql);
  const results = WAYS.map((way) => ({ way, walls: [] as number[], overheads: [] as number[] }));
  try {
    for (const [i, shape] of small.entries()) {
      await source.run(createTable(mysql, shape, [`PRIMARY KEY (${shape.key})`]));
      await source.run(insertRows(mysql, shape, i * ROWS, ROWS));
    }
    for (let round = 0; round < runs; round++) {
      for (const { way, walls, overheads } of results.map((_, turn) => results[(round + turn) % results.length])) {
        const { wall, overhead } = await measure(way, source, await tables.empty(postgres), small);
        walls.push(wall);
        overheads.push(overhead);
        console.error(`${way.name}, run ${round + 1} of ${runs}: ${wall.toFixed(3)} s a table`);
      }
    }
  } finally {
    await source.drop();
  }
  const rows = results.map(({ way: { name, goal }, walls, overheads }) => [
    name,
    median(walls).toFixed(3),
    median(overheads).toFixed(3),
    `${Math.min(...overheads).toFixed(3)} to ${Math.max(...overheads).toFixed(3)}`,
    goal ? verdict(`under ${goal}`, median(overheads) < goal) : '',
  ]);
  return [
    `\n## Flow overhead: ${count} tables of ${ROWS} rows, MariaDB to PostgreSQL\n`,
    markdownTable([['Way', 'Wall, s a table', 'Overhead, s a table', 'Its range', 'Goal'], ...rows]),
    '\nMedians. Overhead is the wall time less the reported transfer times: starting, connecting and planning.',
  ].join('\n');
}
