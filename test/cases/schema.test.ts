import { describe, expect, test } from 'vitest';
import { engines, freshDatabase, load, mysql, pairsWithVariants, postgres } from '../support/index.js';

// https://github.com/dimitri/pgloader/issues/63
test.for(pairsWithVariants)('$name: reserved words and odd characters in names are kept', async ({ from, to }) => {
  const table = 'sales.group "by" `it`';
  const names = ['from', 'net.total', 'say "hi"', 'back`tick', "it's", 'a\\b', '? $1 %s', 'größe 日本'];
  const source = await freshDatabase(
    from,
    `CREATE TABLE ${from.quote(table)} (${names.map((name) => `${from.quote(name)} INT`)}, PRIMARY KEY (${from.quote('from')}));
     INSERT INTO ${from.quote(table)} VALUES (1, 2, 3, 4, 5, 6, 7, 8)`,
  );
  const target = await freshDatabase(to);
  const flags = { sourceschema: source.schema, sourcetable: table, loadmode: 'Create' };
  await load(source, target, flags);
  await load(source, target, {
    ...flags,
    method: 'RangeId',
    distributekeycolumn: 'net.total',
    degree: 2,
    useworktables: true,
  });

  expect((await target.columns(table)).map(({ name }) => name)).toEqual(names);
  expect(await target.rows(`SELECT * FROM ${to.quote(table)}`)).toEqual([['1', '2', '3', '4', '5', '6', '7', '8']]);
});

const COUNTED = [
  {
    from: mysql,
    sql: 'CREATE TABLE Tickets (ticketNo INT AUTO_INCREMENT PRIMARY KEY, n INT) AUTO_INCREMENT = 750',
  },
  {
    from: postgres,
    sql: `CREATE TABLE "Tickets" ("ticketNo" serial PRIMARY KEY, n int); SELECT setval('"Tickets_ticketNo_seq"', 749)`,
  },
];

// https://github.com/dimitri/pgloader/issues/1598
describe.for(COUNTED)("the next id is the $from.name source's counter, not its highest id", ({ from, sql }) => {
  test.for(engines)('in a created and in an existing $name table', async (to) => {
    const source = await freshDatabase(from, `${sql}; INSERT INTO ${from.quote('Tickets')} VALUES (2, 0), (31, 0)`);
    const target = await freshDatabase(
      to,
      `CREATE TABLE ${to.quote('Existing')} (${to.quote('ticketNo')} ${to.identity}, n INT)`,
    );
    for (const targettable of ['Tickets', 'Existing']) {
      await load(source, target, { sourcetable: 'Tickets', targettable, loadmode: 'Create' });
      await target.run(`INSERT INTO ${to.quote(targettable)} (n) VALUES (1)`);
      const ids = await target.column(`SELECT ${to.quote('ticketNo')} FROM ${to.quote(targettable)} ORDER BY 1`);
      expect(ids, targettable).toEqual(['2', '31', '750']);
    }
  });
});

// https://github.com/dimitri/pgcopydb/issues/496
test('a GENERATED ALWAYS identity keeps its value, and only a target that computes a column goes without it', async () => {
  const BOXES = `CREATE TABLE boxes (
    id int GENERATED ALWAYS AS IDENTITY, side int, area int GENERATED ALWAYS AS (side * side) STORED)`;
  const source = await freshDatabase(postgres, `${BOXES}; INSERT INTO boxes OVERRIDING SYSTEM VALUE VALUES (80, 3)`);
  const [computing, plain] = [await freshDatabase(postgres, BOXES), await freshDatabase(mysql)];

  await load(source, computing, { sourcetable: 'boxes' });
  await load(source, computing, { sourcetable: 'boxes', useworktables: true });
  await computing.run('INSERT INTO boxes (side) VALUES (4)');
  expect(await computing.rows('SELECT * FROM boxes ORDER BY id')).toEqual([
    ['80', '3', '9'],
    ['80', '3', '9'],
    ['81', '4', '16'],
  ]);

  await load(source, plain, { sourcetable: 'boxes', loadmode: 'Create' });
  expect(await plain.rows('SELECT * FROM boxes')).toEqual([['80', '3', '9']]);
});

test('dropped PostgreSQL columns take no position, in schemas off the search path', async () => {
  const table = (schema: string, columns: string) =>
    `CREATE SCHEMA ${schema}; CREATE TABLE ${schema}.t (${columns}); ALTER TABLE ${schema}.t DROP gone`;
  const source = await freshDatabase(
    postgres,
    `${table('shop', 'gone int, a int, b int')}; INSERT INTO shop.t VALUES (1, 2)`,
  );
  const target = await freshDatabase(postgres, table('store', 'a int, gone int, b int'));
  await load(source, target, { sourcetable: 'shop.t', targetschema: 'store' });
  expect(await target.rows('SELECT * FROM store.t')).toEqual([['1', '2']]);
});

test('invisible MySQL columns are copied', async () => {
  const source = await freshDatabase(
    mysql,
    'CREATE TABLE t (a INT, hidden INT INVISIBLE); INSERT INTO t (a, hidden) VALUES (1, 2)',
  );
  const target = await freshDatabase(postgres);
  await load(source, target, { sourcetable: 't', loadmode: 'Create' });
  expect(await target.rows('SELECT a, hidden FROM t')).toEqual([['1', '2']]);
});
