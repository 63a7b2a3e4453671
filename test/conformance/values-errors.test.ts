import { describe, expect, test } from 'vitest';
import {
  allPairs,
  createFilled,
  declare,
  EVERY_LOSS,
  expectStop,
  FIRST_ID,
  freshDatabase,
  has,
  holds,
  literal,
  load,
  mixedPairs,
  naming,
  type PortableType,
  transfer,
} from '../support/index.js';

const NEVER_ALLOWED: { title: string; from: PortableType; to: PortableType; value: string | null }[] = [
  { title: 'NULL into NOT NULL', from: 'int32', to: 'int32', value: null },
  { title: 'a number with a tail', from: 'text', to: 'int32', value: '12abc' },
  { title: 'empty text as a number', from: 'text', to: 'decimal(5,2)', value: '' },
  { title: 'a word as a date', from: 'text', to: 'date', value: 'today' },
  { title: 'an overflow that NOT NULL leaves no room for', from: 'int32', to: 'int16', value: '40000' },
];

describe.for(allPairs)('$name', (pair) => {
  const refused = NEVER_ALLOWED.filter(
    ({ from, to, value }) => holds(pair.from, from, value) && (to !== 'int16' || has(pair.to, 'integer widths')),
  );

  test.for(refused)('no flag allows $title', async ({ from, to, value }) => {
    const source = await freshDatabase(pair.from);
    await createFilled(source, 'refused', { payload: { type: from, values: [value] } });
    const target = await freshDatabase(
      pair.to,
      `CREATE TABLE refused (id INT, payload ${declare(pair.to, to)} NOT NULL)`,
    );

    const run = await transfer(source, target, { sourcetable: 'refused', allow: EVERY_LOSS });
    expectStop(run, { table: 'refused', column: 'payload', row: FIRST_ID });
    expect(await target.count('refused')).toBe(0);
  });
});

describe.for(mixedPairs)('$name', ({ from, to }) => {
  const renamed = async () => ({
    source: await freshDatabase(from, 'CREATE TABLE t (cost DECIMAL(5,2)); INSERT INTO t VALUES (1.25)'),
    target: await freshDatabase(to, 'CREATE TABLE t (price DECIMAL(5,1))'),
  });

  test.for(['cost', 'price'])('--allow takes either name of a column: %s', async (name) => {
    const { source, target } = await renamed();
    await load(source, target, { sourcetable: 't', allow: `round:${name}` });
    expect(await target.count('t')).toBe(1);
    expect(await target.count('t WHERE price * 10 = 13')).toBe(1);
  });

  test('a row without a key is named by its position, far into the table', async () => {
    const source = await freshDatabase(
      from,
      // ClickHouse stores each INSERT as a part, and reads the parts in any order.
      `CREATE TABLE keyless (amount INT); INSERT INTO keyless
       SELECT CASE WHEN n = 54321 THEN 999999 ELSE 1 END FROM ${from.series(54_321)} ORDER BY n`,
    );
    const target = await freshDatabase(to, `CREATE TABLE keyless (amount ${declare(to, 'int16')})`);
    const run = await transfer(source, target, { sourcetable: 'keyless', method: 'None' });
    expectStop(run, { table: 'keyless', column: 'amount', row: 54_321, allow: 'outofrange' });
    expect(await target.count('keyless')).toBe(0);
  });

  test('a row is named by every column of its key, and its value is cut short and escaped', async ({ skip }) => {
    skip(!has(to, 'text lengths'), 'the engine has no text lengths');
    const source = await freshDatabase(
      from,
      `CREATE TABLE notes (region VARCHAR(9), n INT, body ${declare(from, 'text')}, PRIMARY KEY (region, n));
       INSERT INTO notes VALUES ('north', 4711, ${literal(from, 'text', `one\nforged${'x'.repeat(5000)}`)})`,
    );
    const target = await freshDatabase(to, 'CREATE TABLE notes (region VARCHAR(9), n INT, body VARCHAR(5))');
    const run = await transfer(source, target, { sourcetable: 'notes' });
    expectStop(run, { table: 'notes', column: 'body', row: 4711, allow: 'truncate' });
    expect(run.error).toContain('north');
    expect(run.error.length).toBeLessThan(1000);
    expect(run.output).not.toMatch(/^forged/m);
  });

  test('--check fails on a value that no flag allows', async () => {
    const source = await freshDatabase(
      from,
      "CREATE TABLE t (id INT PRIMARY KEY, amount VARCHAR(9)); INSERT INTO t VALUES (4711, 'many')",
    );
    const target = await freshDatabase(to, 'CREATE TABLE t (id INT, amount INT)');
    const run = await transfer(source, target, { sourcetable: 't', check: true, allow: EVERY_LOSS });
    expect(run.expectExit(1).messages).toContainEqual(
      expect.stringMatching(naming(/amount.*4711|4711.*amount/, from, to)),
    );
  });

  test('--check with Create makes no table', async () => {
    const { source } = await renamed();
    const target = await freshDatabase(to);
    await load(source, target, { sourcetable: 't', loadmode: 'Create', check: true });
    expect(await target.tables()).toEqual([]);
  });
});
