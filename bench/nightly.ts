import type { Database } from '../test/support/database.js';
import { mysql, postgres } from '../test/support/engines/index.js';
import { rowferryCommand } from './contenders.js';
import { outputOf, time } from './measure.js';
import { type Entrant, race } from './race.js';
import { raceTable, whole } from './report.js';
import { type Shape, orders } from './shapes.js';
import { checksum, createTable, insertRows, type Tables } from './tables.js';

const REJECT_ROWS = 1_000_000;
const BAD_ROWS = 10;

/** Each row was last changed a second after the one before. */
const stamped: Shape = {
  ...orders,
  columns: (engine) => [
    ...orders.columns(engine),
    {
      name: 'o_changed',
      type: engine === mysql ? 'DATETIME' : 'timestamp',
      value: "TIMESTAMP '2020-01-01 00:00:00' + INTERVAL n SECOND",
    },
  ],
};

async function expectSame(source: Database, target: Database, shape: Shape): Promise<void> {
  const [wanted, found] = await Promise.all([checksum(source, shape), checksum(target, shape)]);
  if (found !== wanted) throw new Error(`the target's checksum is ${found}, not ${wanted}`);
}

export async function raceMerge(tables: Tables, rows: number, runs: number): Promise<void> {
  const source = await tables.empty(mysql);
  await tables.fill(source, stamped, rows, ['CREATE INDEX by_change ON orders (o_changed)']);
  const indexed = `${createTable(postgres, stamped, ['PRIMARY KEY (o_orderkey)'])};
    CREATE INDEX ON orders (o_custkey); CREATE INDEX ON orders (o_orderdate)`;
  const command = (target: Database, ...flags: string[]) =>
    rowferryCommand('transfer', { source, target }, '--sourcetable', 'orders', '--loadmode', ...flags);
  const merged = await tables.empty(postgres);
  const merge = command(merged, 'Merge', '--watermark', 'o_changed');
  await merged.run(indexed);
  await outputOf(merge, '.');

  const half = Math.round(rows / 200);
  let night = 0;
  const entrants: Entrant[] = [
    {
      name: 'Merge with a watermark',
      async run(scratch) {
        // Half of the changes are new rows. The others update every 200th row, all over the table.
        await source.run(insertRows(mysql, stamped, rows + night * half, half));
        await source.run(`UPDATE orders SET o_totalprice = o_totalprice + 1, o_changed = TIMESTAMP '2020-01-01 00:00:00' +
          INTERVAL ${rows + night * half} + o_orderkey DIV 800 SECOND WHERE o_orderkey % 800 = ${++night % 8} AND o_orderkey < ${rows * 4}`);
        await merged.run('VACUUM ANALYZE orders');
        await tables.settle(merged);
        const sample = await time(merge, scratch);
        await expectSame(source, merged, stamped);
        return sample;
      },
    },
    {
      name: 'A full load into the empty table',
      goal: 1 / 5,
      run: (scratch) =>
        tables.using(postgres, async (target) => {
          await target.run(indexed);
          const sample = await time(command(target, 'Truncate'), scratch);
          await expectSame(source, target, stamped);
          return sample;
        }),
    },
  ];
  const title = `MariaDB to PostgreSQL: a change of 1% to ${whole(rows)} rows with three indexes`;
  console.log(raceTable(title, undefined, await race(title, entrants, runs)));
  for (const database of [source, merged]) await database.drop();
}

export async function raceRejects(tables: Tables, runs: number): Promise<void> {
  const { database: source } = await tables.source(mysql, orders, REJECT_ROWS);
  const step = (REJECT_ROWS * 4) / BAD_ROWS;
  const columns = orders.columns(postgres).map(({ name }) => name);
  const entrant = (name: string, isGood: string, flags: (scratch: string) => string[], goal?: number): Entrant => ({
    name,
    goal,
    run: (scratch) =>
      tables.using(postgres, async (target) => {
        await target.run(createTable(postgres, orders, ['PRIMARY KEY (o_orderkey)', `CHECK (${isGood})`]));
        const sample = await time(
          rowferryCommand('transfer', { source, target }, '--sourcetable', 'orders', ...flags(scratch)),
          scratch,
        );
        const [wanted, found] = await Promise.all([
          source.checksum(`orders WHERE ${isGood}`, columns),
          checksum(target, orders),
        ]);
        if (found !== wanted) throw new Error(`the target's checksum is ${found}, not ${wanted}`);
        return sample;
      }),
  });
  const setAside = (scratch: string) => ['--maxerrors', String(BAD_ROWS), '--rejects', `${scratch}/rejects.jsonl`];
  const entrants = [
    entrant(`${BAD_ROWS} rows that the server refuses`, `o_orderkey % ${step} <> ${step / 2 + 1}`, setAside),
    entrant('A clean load, without --maxerrors', `o_orderkey % ${step} <> -1`, () => [], 2),
  ];
  const title = `MariaDB to PostgreSQL: bad rows among ${whole(REJECT_ROWS)}`;
  console.log(raceTable(title, REJECT_ROWS, await race(title, entrants, runs)));
}
