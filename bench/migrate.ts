import type { Database } from '../test/support/database.js';
import type { Engine } from '../test/support/engines/engine.js';
import { mysql, postgres } from '../test/support/engines/index.js';
import { type Contender, type Job, rowferryCommand } from './contenders.js';
import { time } from './measure.js';
import { pgloaderCommand } from './peers.js';
import { pipe } from './pipes.js';
import { type Entrant, race } from './race.js';
import { raceTable, whole } from './report.js';
import { type Shape, orders } from './shapes.js';
import { checksum, type Tables } from './tables.js';
import type { Plan } from './transfers.js';

const SMALL = { tables: 30, rows: 2000 };
const TINY_ROWS = 100;

interface Schema {
  database: Database;
  checksums: Map<Shape, string>;
  rows: number;
}

type Migration = Omit<Job, 'load'>;

const migrating = (name: string, ...flags: string[]): Contender<Migration> => ({
  name,
  command: (job) => rowferryCommand('migrate', job, '--logdir', 'none', ...flags),
});

const pgloader: Contender<Migration> = {
  name: 'pgloader',
  needs: ['pgloader'],
  command: (job) => pgloaderCommand(job, 'prefetch rows = 10000'),
};

const dumpToPsql = pipe<Migration>('pg_dump | psql', ['pg_dump', 'psql'], ({ source, target }) => [
  ['pg_dump', source.url],
  ['psql', '--no-psqlrc', '--quiet', '--set', 'ON_ERROR_STOP=1', target.url],
]);

/** Each table has a primary key and one more index. */
async function generate(tables: Tables, engine: Engine, sizes: number[]): Promise<Schema> {
  console.error(`Generating ${sizes.length} tables in ${engine.name}.`);
  const database = await tables.empty(engine);
  const checksums = new Map<Shape, string>();
  for (const [i, rows] of sizes.entries()) {
    const shape = { ...orders, table: `orders_${i}` };
    await tables.fill(database, shape, rows, [`CREATE INDEX by_customer_${i} ON ${shape.table} (o_custkey)`]);
    checksums.set(shape, await checksum(database, shape));
  }
  return { database, checksums, rows: sizes.reduce((sum, rows) => sum + rows) };
}

function entrant(
  tables: Tables,
  { database: source, checksums }: Schema,
  contender: Contender<Migration>,
  goal?: number,
): Entrant {
  return {
    ...contender,
    goal,
    run: (scratch) =>
      tables.using(postgres, async (target) => {
        const sample = await time(contender.command({ source, target, scratch }), scratch);
        for (const [shape, expected] of checksums)
          if ((await checksum(target, shape)) !== expected) throw new Error(`${shape.table} has another checksum`);
        const indexes = await target.count(`pg_indexes WHERE schemaname = 'public'`);
        if (indexes !== checksums.size * 2) throw new Error(`the target has ${indexes} indexes`);
        return sample;
      }),
  };
}

export async function raceMigrations(tables: Tables, { rows, runs, admits }: Plan): Promise<void> {
  const sizes = [Math.round(rows * 0.75), Math.round(rows * 0.25), ...Array<number>(SMALL.tables).fill(SMALL.rows)];
  const unchecked = 'translate create transfer copy_pk copy_ak copy_index copy_default copy_fk';
  const courses = [
    { title: 'MariaDB', from: mysql, peer: pgloader, goal: 1 / 3 },
    { title: 'PostgreSQL', from: postgres, peer: dumpToPsql, goal: 1 },
  ];
  for (const { title, from, peer, goal } of courses) {
    const schema = await generate(tables, from, sizes);
    const entrants = [
      entrant(tables, schema, migrating('rowferry')),
      entrant(tables, schema, migrating('rowferry without its diff', '--tasklist', unchecked)),
      ...(admits(peer) ? [entrant(tables, schema, peer, goal)] : []),
    ];
    const heading = `Migrating ${title} to PostgreSQL: ${sizes.length} tables, ${whole(schema.rows)} rows`;
    console.log(raceTable(heading, schema.rows, await race(heading, entrants, runs)));
    await schema.database.drop();
  }
}

export async function raceTableCounts(tables: Tables, runs: number): Promise<void> {
  for (const from of [mysql, postgres]) {
    const many = await generate(tables, from, Array<number>(1000).fill(TINY_ROWS));
    const few = await generate(tables, from, Array<number>(100).fill(TINY_ROWS));
    const entrants = [
      entrant(tables, many, migrating('1,000 tables')),
      entrant(tables, few, migrating('100 tables'), 10),
    ];
    const heading = `Migrating tables of ${TINY_ROWS} rows from ${from.name} to postgres`;
    console.log(raceTable(heading, undefined, await race(heading, entrants, runs)));
    for (const { database } of [many, few]) await database.drop();
  }
}
