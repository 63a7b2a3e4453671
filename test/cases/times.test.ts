import { expect, test } from 'vitest';
import { engines, expectStop, freshDatabase, load, mysql, postgres, transfer } from '../support/index.js';

const CREATE = { sourcetable: 'visits', loadmode: 'Create' };

// https://github.com/dimitri/pgloader/issues/792
test('a zero date in a NOT NULL column stops the run, or becomes NULL in a nullable one', async () => {
  const source = await freshDatabase(
    mysql,
    `CREATE TABLE visits (id INT PRIMARY KEY, arrived DATETIME NOT NULL, guests INT NOT NULL);
     INSERT INTO visits VALUES (1, '2019-11-05 17:45:00', 2), (4711, '0000-00-00 00:00:00', 3)`,
  );
  const target = await freshDatabase(postgres);
  expectStop(await transfer(source, target, CREATE), {
    table: 'visits',
    column: 'arrived',
    row: 4711,
    allow: 'zerodate',
  });
  expect(await target.tables()).toEqual([]);

  await load(source, target, { ...CREATE, allow: 'zerodate' });
  expect(await target.column('SELECT arrived FROM visits ORDER BY id')).toEqual(['2019-11-05 17:45:00', null]);
  expect((await target.columns('visits')).map(({ nullable }) => nullable)).toEqual([false, true, false]);
});

// https://github.com/dimitri/pgloader/issues/1439
test("wall-clock times and instants survive the gap and the overlap of Berlin's summer time", async () => {
  const source = await freshDatabase(
    mysql,
    `CREATE TABLE visits (wall DATETIME, instant TIMESTAMP NULL);
     INSERT INTO visits VALUES ('2021-03-28 02:15:00', '2021-10-31 00:15:00'), ('2021-10-31 02:15:00', '2021-10-31 01:15:00')`,
  );
  const target = await freshDatabase(postgres);
  await load(source, target, CREATE);
  expect(await target.rows('SELECT * FROM visits ORDER BY wall')).toEqual([
    ['2021-03-28 02:15:00', '2021-10-31 00:15:00+00'],
    ['2021-10-31 02:15:00', '2021-10-31 01:15:00+00'],
  ]);
});

// https://github.com/brianc/node-postgres/issues/1200
test.for(engines)('keys a microsecond apart stay distinct in $name, also as split bounds', async (to) => {
  const source = await freshDatabase(
    postgres,
    `CREATE TABLE visits (arrived timestamptz PRIMARY KEY);
     INSERT INTO visits SELECT timestamptz '2022-08-09 06:00:00.0003+00' + n * interval '1 us' FROM ${postgres.series(8)}`,
  );
  const target = await freshDatabase(to);
  const run = await load(source, target, { ...CREATE, method: 'Ntile', distributekeycolumn: 'arrived', degree: 4 });
  expect(await target.column('SELECT arrived FROM visits ORDER BY 1')).toEqual(
    [1, 2, 3, 4, 5, 6, 7, 8].map((n) => expect.stringContaining(`2022-08-09 06:00:00.00030${n}`)),
  );
  expect(run.chunks.filter((rows) => rows > 0)).toHaveLength(4);
});

// https://github.com/PeerDB-io/peerdb/pull/3578
test.for(['-infinity', '0753-04-21 09:00:00 BC'])(
  '%s is exact in PostgreSQL and never another date in MySQL',
  async (value) => {
    const source = await freshDatabase(
      postgres,
      `CREATE TABLE visits (id int PRIMARY KEY, arrived timestamp NOT NULL); INSERT INTO visits VALUES (4711, '${value}')`,
    );
    const [pg, my] = [await freshDatabase(postgres), await freshDatabase(mysql)];
    await load(source, pg, CREATE);
    expect(await pg.column('SELECT arrived FROM visits')).toEqual([value]);

    expectStop(await transfer(source, my, CREATE), {
      table: 'visits',
      column: 'arrived',
      row: 4711,
      allow: 'outofrange',
    });
    await load(source, my, { ...CREATE, allow: 'outofrange' });
    expect(await my.column('SELECT arrived FROM visits')).toEqual([null]);
  },
);
