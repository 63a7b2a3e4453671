import type { Engine } from '../test/support/engines/engine.js';

export interface ShapeColumn {
  name: string;
  type: string;
  /** SQL over the row number `n`, which gives the same value on every engine. */
  value: string;
}

/** A kind of table to move. The source has the primary key, and the target has no index. */
export interface Shape {
  table: string;
  key: string;
  columns(engine: Engine): ShapeColumn[];
}

const WORDS =
  'furiously special foxes haggle above the blithely ironic deposits. carefully final packages nag quickly along ' +
  'the pending requests; slyly regular accounts sleep among even theodolites. bold pinto beans wake fluffily across ' +
  'express instructions, and silent dependencies cajole after unusual platelets. daring asymptotes boost idly';

/** A number below `limit` that looks random. Squaring breaks up the stride that a product alone would leave. */
const scatter = (seed: number, limit: number) =>
  `((n * ${seed} % 2147483647) * (n * 48271 % 2147483647) % 2147483647 % ${limit})`;

const oneOf = (index: string, choices: string[]) =>
  `CASE ${index} ${choices.map((choice, at) => `WHEN ${at} THEN '${choice}'`).join(' ')} END`;

const orders: Shape = {
  table: 'orders',
  key: 'o_orderkey',
  columns(engine) {
    const isPostgres = engine.dialect === 'postgres';
    const int = (sql: string) => (isPostgres ? `(${sql})::int` : sql);
    const days = scatter(69621, 2406);
    const priorities = ['1-URGENT', '2-HIGH', '3-MEDIUM', '4-NOT SPECIFIED', '5-LOW'];
    const comment = `SUBSTR('${WORDS}', ${int(`1 + ${scatter(40692, 230)}`)}, ${int(`19 + ${scatter(40014, 60)}`)})`;
    return [
      // As in TPC-H, the first 8 of every 32 keys are used.
      ['o_orderkey', 'BIGINT', '(n - n % 8) * 4 + n % 8'],
      ['o_custkey', 'INT', `1 + ${scatter(16807, 1_500_000)}`],
      ['o_orderstatus', 'CHAR(1)', oneOf(scatter(39373, 3), ['F', 'O', 'P'])],
      ['o_totalprice', 'DECIMAL(15,2)', `(85000 + ${scatter(742938, 55_000_000)}) * 0.01`],
      ['o_orderdate', 'DATE', `DATE '1992-01-01' + ${isPostgres ? int(days) : `INTERVAL ${days} DAY`}`],
      ['o_orderpriority', 'VARCHAR(15)', oneOf(scatter(950706, 5), priorities)],
      ['o_clerk', 'VARCHAR(15)', `CONCAT('Clerk#', LPAD(CONCAT(1 + ${scatter(630360, 10_000)}), 9, '0'))`],
      ['o_shippriority', 'INT', '0'],
      ['o_comment', 'VARCHAR(79)', comment],
    ].map(([name, type, value]) => ({ name, type, value }));
  },
};

export const shapes: Shape[] = [orders];
