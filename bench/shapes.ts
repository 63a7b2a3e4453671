import { createHash } from 'node:crypto';
import type { Engine } from '../test/support/engines/engine.js';

export interface ShapeColumn {
  name: string;
  type: string;
  /** SQL over the row number `n`, which gives the same value on every engine. */
  value: string;
}

/** A kind of table to move. */
export interface Shape {
  table: string;
  key: string;
  columns(engine: Engine): ShapeColumn[];
  /** What the checksum is taken of, if not of the columns themselves. */
  compared?: string[];
  /** The column that holds bytes, which a pipe of text has to spell out. */
  blob?: string;
}

const WORDS =
  'furiously special foxes haggle above the blithely ironic deposits. carefully final packages nag quickly along ' +
  'the pending requests; slyly regular accounts sleep among even theodolites. bold pinto beans wake fluffily across ' +
  'express instructions, and silent dependencies cajole after unusual platelets. daring asymptotes boost idly';

const isPostgres = (engine: Engine) => engine.dialect === 'postgres';
const int = (engine: Engine, sql: string) => (isPostgres(engine) ? `(${sql})::int` : sql);
const named = (columns: string[][]) => columns.map(([name, type, value]) => ({ name, type, value }));

/** A number below `limit` that looks random. Squaring breaks up the stride that a product alone would leave. */
const scatter = (seed: number, limit: number) =>
  `((n * ${seed} % 2147483647) * (n * 48271 % 2147483647) % 2147483647 % ${limit})`;

const oneOf = (index: string, choices: string[]) =>
  `CASE ${index} ${choices.map((choice, at) => `WHEN ${at} THEN '${choice}'`).join(' ')} END`;

function excerpt(engine: Engine, text: string, seed: number, [shortest, longest]: number[]): string {
  const start = `1 + ${scatter(seed, [...text].length - longest)}`;
  const length = `${shortest} + ${scatter(seed + 678, longest - shortest + 1)}`;
  return `SUBSTR('${text}', ${int(engine, start)}, ${int(engine, length)})`;
}

function day(engine: Engine, seed: number): string {
  const days = scatter(seed, 2406);
  return `DATE '1992-01-01' + ${isPostgres(engine) ? int(engine, days) : `INTERVAL ${days} DAY`}`;
}

/** The same bytes on every run, with nothing in them to compress. */
const noise = (length: number) => createHash('shake256', { outputLength: length }).update('rowferry').digest();

function ordersKeyedBy(key: string): Shape {
  const priorities = ['1-URGENT', '2-HIGH', '3-MEDIUM', '4-NOT SPECIFIED', '5-LOW'];
  return {
    table: 'orders',
    key: 'o_orderkey',
    columns: (engine) =>
      named([
        ['o_orderkey', 'BIGINT', key],
        ['o_custkey', 'INT', `1 + ${scatter(16807, 1_500_000)}`],
        ['o_orderstatus', 'CHAR(1)', oneOf(scatter(39373, 3), ['F', 'O', 'P'])],
        ['o_totalprice', 'DECIMAL(15,2)', `(85000 + ${scatter(742938, 55_000_000)}) * 0.01`],
        ['o_orderdate', 'DATE', day(engine, 69621)],
        ['o_orderpriority', 'VARCHAR(15)', oneOf(scatter(950706, 5), priorities)],
        ['o_clerk', 'VARCHAR(15)', `CONCAT('Clerk#', LPAD(CONCAT(1 + ${scatter(630360, 10_000)}), 9, '0'))`],
        ['o_shippriority', 'INT', '0'],
        ['o_comment', 'VARCHAR(79)', excerpt(engine, WORDS, 40692, [19, 78])],
      ]),
  };
}

/** As in TPC-H, the first 8 of every 32 keys are used. */
export const orders = ordersKeyedBy('(n - n % 8) * 4 + n % 8');

/** 99 of every 100 keys lie in a millionth of the keys' span. */
export const skewed = ordersKeyedBy('CASE WHEN n % 100 = 0 THEN n * 1000000 + 1000000000 ELSE n END');

const WIDE_KINDS: ((engine: Engine, seed: number) => string[])[] = [
  (_, seed) => ['INT', scatter(seed, 1_000_000)],
  (_, seed) => ['DECIMAL(12,2)', `${scatter(seed, 100_000_000)} * 0.01`],
  (engine, seed) => ['VARCHAR(24)', excerpt(engine, WORDS, seed, [4, 24])],
  (engine, seed) => ['DATE', day(engine, seed)],
  (engine, seed) =>
    isPostgres(engine)
      ? ['timestamp', `TIMESTAMP '2020-01-01' + ${scatter(seed, 1e8)} * INTERVAL '1 second'`]
      : ['DATETIME', `TIMESTAMP '2020-01-01 00:00:00' + INTERVAL ${scatter(seed, 1e8)} SECOND`],
];
const WIDE_NAMES = Array.from({ length: 100 }, (_, i) => `c${i}`);

export const wide: Shape = {
  table: 'wide',
  key: 'c0',
  columns: (engine) =>
    named(WIDE_NAMES.map((name, i) => [name, ...(i === 0 ? ['BIGINT', 'n'] : WIDE_KINDS[i % 5](engine, 7919 * i))])),
  // A function of PostgreSQL's takes at most 100 arguments.
  compared: [0, 50].map((first) => `CONCAT_WS('|', ${WIDE_NAMES.slice(first, first + 50).join(', ')})`),
};

/** Letters of two, three and four bytes: accented Latin, Cyrillic, Chinese and emoji. */
const SCRIPTS = [0xe0, 0x430, 0x4e00, 0x1f600];
const PROSE = Array.from(noise(900), (byte, i) =>
  i % 6 === 5 ? ' ' : String.fromCodePoint(SCRIPTS[Math.floor(i / 6) % 4] + (byte % 23)),
).join('');

export const texts: Shape = {
  table: 'texts',
  key: 'id',
  columns: (engine) =>
    named([
      ['id', 'BIGINT', 'n'],
      ['title', 'VARCHAR(40)', `TRIM(${excerpt(engine, PROSE, 16807, [20, 40])})`],
      ['body', 'TEXT', `TRIM(${excerpt(engine, PROSE, 39373, [500, 700])})`],
    ]),
};

export const blobs: Shape = {
  table: 'blobs',
  key: 'id',
  blob: 'body',
  columns(engine) {
    // It repeats at a distance that PostgreSQL's compression does not reach.
    const hex = `REPEAT(CONCAT(MD5(CONCAT(n)), '${noise(8176).toString('hex')}'), 128)`;
    return named([
      ['id', 'BIGINT', 'n'],
      isPostgres(engine) ? ['body', 'bytea', `decode(${hex}, 'hex')`] : ['body', 'LONGBLOB', `UNHEX(${hex})`],
    ]);
  },
  compared: ['id', 'MD5(body)'],
};
