import { describe, expect, test } from 'vitest';
import { engines, expectStop, freshDatabase, load, mysql, postgres, transfer } from '../support/index.js';

const CREATE = { sourcetable: 'figures', loadmode: 'Create' };

describe.for(engines)('from PostgreSQL to $name', (to) => {
  // https://github.com/slingdata-io/sling-cli/issues/636
  test('a fraction keeps its digits after thousands of whole numbers', async () => {
    const source = await freshDatabase(
      postgres,
      `CREATE TABLE figures (id int, amount numeric); INSERT INTO figures SELECT n, n FROM ${postgres.series(20_000)};
       INSERT INTO figures VALUES (0, 0.000000000987654321)`,
    );
    const target = await freshDatabase(to);
    await load(source, target, CREATE);
    expect(await target.value('SELECT amount FROM figures WHERE id = 0')).toMatch(/^0\.0000000009876543210*$/);
  });

  // https://github.com/sidorares/node-mysql2/issues/1624
  test('JSON keeps long integers, and its null stays apart from NULL', async () => {
    const source = await freshDatabase(
      postgres,
      `CREATE TABLE figures (id int, doc jsonb);
       INSERT INTO figures VALUES (1, '{"order": 9007199254740995}'), (2, 'null'), (3, NULL)`,
    );
    const target = await freshDatabase(to);
    await load(source, target, CREATE);
    expect(await target.column('SELECT doc FROM figures ORDER BY id')).toEqual([
      '{"order": 9007199254740995}',
      'null',
      null,
    ]);
  });

  // https://github.com/dimitri/pgcopydb/pull/968
  test('keys and small differences pass through no double, and infinity and NaN never become numbers', async () => {
    const source = await freshDatabase(
      postgres,
      `CREATE TABLE figures (id bigint PRIMARY KEY, ratio float8 NOT NULL, amount numeric NOT NULL);
       INSERT INTO figures VALUES (9007199254740995, 2.00000000075, 3e-27), (4711, '-Infinity', 'NaN')`,
    );
    const target = await freshDatabase(to);
    if (to !== postgres) {
      expectStop(await transfer(source, target, CREATE), { table: 'figures', column: 'ratio', row: 4711 });
    }
    await load(source, target, { ...CREATE, allow: 'outofrange' });
    expect(await target.rows('SELECT * FROM figures ORDER BY id')).toEqual([
      to === postgres ? ['4711', '-Infinity', 'NaN'] : ['4711', null, null],
      ['9007199254740995', '2.00000000075', expect.stringMatching(/^0\.0{26}30*$/)],
    ]);
  });
});

describe('from MySQL to PostgreSQL', () => {
  async function created(columns: string, rows: string, flags = {}) {
    const source = await freshDatabase(mysql, `CREATE TABLE figures (${columns}); INSERT INTO figures VALUES ${rows}`);
    const target = await freshDatabase(postgres);
    await load(source, target, { ...CREATE, ...flags });
    const types = (await target.columns('figures')).map(({ type }) => type);
    return { types, rows: await target.rows('SELECT * FROM figures ORDER BY 1') };
  }

  // https://github.com/sidorares/node-mysql2/issues/2811
  test.for(['RangeId', 'Ntile'])('unsigned keys past 2^53 are exact, also as the bounds of %s', async (method) => {
    const ids = ['9007199254740995', '18446744073709551613', '18446744073709551614', '18446744073709551615'];
    const split = { method, distributekeycolumn: 'id', degree: 4 };
    expect(await created('id BIGINT UNSIGNED PRIMARY KEY', ids.map((id) => `(${id})`).join(), split)).toEqual({
      types: ['numeric(20,0)'],
      rows: ids.map((id) => [id]),
    });
  });

  // https://github.com/sidorares/node-mysql2/pull/4135
  test('extreme doubles and long decimals keep their last digit', async () => {
    const { rows } = await created(
      'a DOUBLE, b DECIMAL(40,20)',
      '(-1.7976931348623155e308, 90000.00000000000000000003)',
    );
    expect(rows).toEqual([['-1.7976931348623155e+308', '90000.00000000000000000003']]);
  });

  // https://github.com/dimitri/pgloader/issues/678
  test('unsigned columns get the next wider type', async () => {
    expect(
      await created('a TINYINT UNSIGNED, b SMALLINT UNSIGNED, c INT UNSIGNED', '(128, 32768, 2147483648)'),
    ).toEqual({
      types: ['smallint', 'integer', 'bigint'],
      rows: [['128', '32768', '2147483648']],
    });
  });

  // https://github.com/dimitri/pgloader/issues/65
  test('TINYINT(1) stays a number, and enters a boolean column only as 0, 1 or NULL', async () => {
    const [columns, rows] = ['id INT PRIMARY KEY, active TINYINT(1)', '(1, NULL), (2, 1), (4711, 3)'];
    expect((await created(columns, rows)).rows).toEqual([
      ['1', null],
      ['2', '1'],
      ['4711', '3'],
    ]);

    const source = await freshDatabase(mysql, `CREATE TABLE figures (${columns}); INSERT INTO figures VALUES ${rows}`);
    const target = await freshDatabase(postgres, 'CREATE TABLE figures (id int, active boolean)');
    const run = await transfer(source, target, { sourcetable: 'figures' });
    expectStop(run, { table: 'figures', column: 'active', row: 4711 });
    await load(source, target, { sourcetable: 'figures', where: 'id < 3' });
    expect(await target.column('SELECT active FROM figures ORDER BY id')).toEqual([null, 't']);
  });

  // https://github.com/dimitri/pgloader/issues/943
  test('BIT(1) becomes a boolean, and longer bit strings keep their leading zeros', async () => {
    expect(await created('a BIT(1), b BIT(12)', "(b'0', b'000000000101'), (b'1', b'100000000000')")).toEqual({
      types: ['boolean', 'bit(12)'],
      rows: [
        ['f', '000000000101'],
        ['t', '100000000000'],
      ],
    });
  });
});
