import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { between, folderWith, runFlow, transferTask } from '../flows/support.js';
import { startCommand } from '../support/commands.js';
import {
  type Database,
  engines,
  type Flags,
  freshDatabase,
  load,
  mysql,
  postgres,
  transfer,
} from '../support/index.js';

const ORDERS = `CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, paid TINYINT(1), total DECIMAL(10,4), note VARCHAR(20));
  INSERT INTO orders VALUES (1, 1, 1.25, 'first'), (2, 0, 2.5, NULL);
  CREATE TABLE lines_ (id INT, total DECIMAL(10,4)); INSERT INTO lines_ VALUES (1, 3)`;
const CREATE = { sourcetable: 'orders', loadmode: 'Create' };
const NO_EFFECT = '--columntype and --typemap have no effect';

const typesOf = (target: Database, table: string) =>
  target.column(`SELECT format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = '${table}'::regclass AND attnum > 0 ORDER BY attnum`);

const shop = async (targetSql?: string) =>
  [await freshDatabase(mysql, ORDERS), await freshDatabase(postgres, targetSql)] as const;

test('a created table gets the chosen types, and a column wins over its type', async () => {
  const [source, target] = await shop();
  const run = await load(source, target, {
    ...CREATE,
    typemap: 'tinyint(1)=boolean,decimal=text,varchar=text',
    columntype: 'orders.total=numeric(12,2),id=bigint',
  });
  expect(await typesOf(target, 'orders')).toEqual(['bigint', 'boolean', 'numeric(12,2)', 'text']);
  await target.run("INSERT INTO orders (note) VALUES ('next')");
  expect(await target.rows('SELECT id, paid::text, total, note FROM orders ORDER BY id')).toEqual([
    ['1', 'true', '1.25', 'first'],
    ['2', 'false', '2.50', null],
    ['3', null, null, 'next'],
  ]);
  expect([await target.primaryKey('orders'), await target.tables()]).toEqual([['id'], ['orders']]);
  expect(run.output).not.toContain(NO_EFFECT);
});

test.for(['bigserial', 'int default 5'])('%s is refused, as the table would get only its type', async (type) => {
  const [source, target] = await shop();
  const run = await transfer(source, target, { ...CREATE, columntype: `paid=${type}` });
  expect(run.expectExit(2).error).toMatch(/is more than a type.*create the table first/);
  expect(await target.tables()).toEqual([]);
});

describe.for(engines)('into $name', (engine) => {
  const narrow = { ...CREATE, columntype: 'total=decimal(5,1)' };
  const pair = async () => [await freshDatabase(mysql, ORDERS), await freshDatabase(engine)] as const;

  test('a value that the chosen type would round stops the run, until that is allowed', async () => {
    const [source, target] = await pair();
    expect((await transfer(source, target, narrow)).expectExit(1).error).toMatch(/total.*--allow round/is);
    expect(await target.tables()).toEqual([]);
    expect((await load(source, target, { ...narrow, allow: 'round' })).allowed).toEqual({ 'round:total': 1 });
    expect((await target.column('SELECT total FROM orders ORDER BY id')).map(Number)).toEqual([1.3, 2.5]);
    expect(await target.tables()).toEqual(['orders']);
  });

  test('a dry run shows the chosen type, and makes no table', async () => {
    const [source, target] = await pair();
    const run = await load(source, target, { ...narrow, 'dry-run': true });
    expect(run.output).toMatch(/Column : total decimal\(10,4\) -> total decimal\(5,1\)/i);
    expect(await target.tables()).toEqual([]);
  });

  test('a type that the server does not know is blamed on its flag', async () => {
    const [source, target] = await pair();
    const run = await transfer(source, target, { ...CREATE, typemap: 'decimal=no_such_type' });
    expect(run.expectExit(1).error).toMatch(/--typemap \(no_such_type\)/);
    expect(await target.tables()).toEqual([]);
  });
});

test('--check judges values by the chosen type, or says that it cannot', async () => {
  const [source, target] = await shop();
  const flags = { ...CREATE, columntype: 'total=decimal(5,1)', check: true };
  expect((await transfer(source, target, flags)).expectExit(1).output).toContain('Needs --allow round:total');
  const other = await freshDatabase(mysql);
  expect((await transfer(source, other, flags)).expectExit(1).error).toContain('Create the table first');
  expect([await target.tables(), await other.tables()]).toEqual([[], []]);
});

test('a DuckDB file takes them, also in a dry run', async () => {
  const source = await freshDatabase(mysql, ORDERS);
  const file = { url: `duckdb:${join(folderWith(), 'dw.duckdb')}` };
  const flags = { ...CREATE, columntype: 'total=decimal(5,2)' };
  await load(source, file, { sourcetable: 'lines_', loadmode: 'Create' });
  expect((await load(source, file, { ...flags, 'dry-run': true })).output).toMatch(/-> total decimal\(5,2\)/i);
  expect((await transfer(source, file, { ...flags, check: true })).expectExit(1).error).toContain(
    'Create the table first',
  );
  await load(source, file, flags);
  const back = await freshDatabase(postgres);
  await load(file, back, {
    query: 'SELECT typeof(total) AS t, total FROM orders',
    targettable: 't',
    loadmode: 'Create',
  });
  expect(await back.rows('SELECT * FROM t ORDER BY total')).toEqual([
    ['DECIMAL(5,2)', '1.25'],
    ['DECIMAL(5,2)', '2.50'],
  ]);
});

test('an account that may not create the table is told its GRANT', async () => {
  const [source, target] = await shop('REVOKE CREATE ON SCHEMA public FROM PUBLIC');
  const run = await transfer(source, await target.account(), { ...CREATE, columntype: 'total=text' });
  expect(run.expectExit(1).error).toMatch(/GRANT .*CREATE/);
});

test('a name that is no column is refused, and types for an existing table get a warning', async () => {
  const [source, target] = await shop();
  const refused = await transfer(source, target, { ...CREATE, columntype: 'orders.totl=text' });
  expect(refused.expectExit(2).error).toContain('--columntype names "orders.totl", which is no column');
  await load(source, target, CREATE);
  expect((await load(source, target, { ...CREATE, typemap: 'decimal=text' })).output).toContain(NO_EFFECT);
  expect(await typesOf(target, 'orders')).toContain('numeric(10,4)');
});

test('--addcolumns adds a column with its chosen type', async () => {
  const [source, target] = await shop('CREATE TABLE orders (id int, note text)');
  const flags = {
    sourcetable: 'orders',
    addcolumns: true,
    columntype: 'total=numeric(8,2)',
    typemap: 'tinyint=boolean',
  };
  const planned = await load(source, target, { ...flags, 'dry-run': true });
  expect(planned.output).toMatch(/Would add a column : .*"total" numeric\(8,2\)/);
  expect((await load(source, target, flags)).output).not.toContain(NO_EFFECT);
  expect(await typesOf(target, 'orders')).toEqual(['integer', 'text', 'boolean', 'numeric(8,2)']);
  expect(await target.column('SELECT total FROM orders ORDER BY id')).toEqual(['1.25', '2.50']);
});

test('the columns of a CSV file take them, and keep their text if that is chosen', async () => {
  const source = {
    url: join(folderWith({ 'towns.csv': 'zip;price;day;name\n1234;1,50;31.12.2024;Ulm\n' }), 'towns.csv'),
  };
  const target = await freshDatabase(postgres);
  const flags = { loadmode: 'Create', columntype: 'zip=text,towns.price=numeric(9,3),day=timestamp' };
  expect((await load(source, target, { ...flags, 'dry-run': true })).output).toContain('-> price numeric(9,3)');
  await load(source, target, flags);
  expect(await typesOf(target, 'towns')).toEqual(['text', 'numeric(9,3)', 'timestamp without time zone', 'text']);
  expect(await target.rows('SELECT zip, price, day::text FROM towns')).toEqual([
    ['1234', '1.500', '2024-12-31 00:00:00'],
  ]);
  await load(source, target, { loadmode: 'Create', targettable: 'mapped', typemap: 'text=varchar(30)' });
  expect((await typesOf(target, 'mapped')).at(-1)).toBe('character varying(30)');
});

test('each step of a sharded run finds the same types', async () => {
  const [source, target] = [await freshDatabase(mysql, ORDERS), await freshDatabase(mysql)];
  const step = async (name: string, flags?: Flags) =>
    (
      await startCommand(name, source, target, { ...CREATE, runid: 'r', columntype: 'total=decimal(7,2)', ...flags })
        .done
    ).expectExit(0);
  await step('plan', { shards: 2 });
  await Promise.all([0, 1].map((shard) => step('load', { shard })));
  await step('publish');
  expect(await target.column('SELECT total FROM orders ORDER BY id')).toEqual(['1.25', '2.50']);
});

describe('with --tables', () => {
  const both = { tables: 'orders,lines_', loadmode: 'Create' };

  test('an entry names its table, and a wrong one is refused before any table is loaded', async () => {
    const [source, target] = await shop();
    for (const columntype of ['order.total=text', '*.totl=text', 'total=text'])
      expect((await transfer(source, target, { ...both, columntype })).expectExit(2).error).toContain('no column');
    expect(await target.tables()).toEqual([]);
    const flags = { ...both, columntype: 'orders.total=text' };
    await load(source, target, { ...flags, onlytables: 'lines_' });
    expect((await load(source, target, flags)).output).not.toContain(NO_EFFECT);
    expect([(await typesOf(target, 'orders'))[2], (await typesOf(target, 'lines_'))[1]]).toEqual([
      'text',
      'numeric(10,4)',
    ]);
    const again = await load(source, target, flags);
    expect(again.messages.filter((message) => message.startsWith(NO_EFFECT))).toHaveLength(1);
  });

  test("a flow's task and each of its tables take them as properties", async () => {
    const [source, target] = await shop();
    const tables = ['orders', { name: 'lines_', columnType: ['total=numeric(3,1)'], typeMap: 'int=smallint' }];
    const task = transferTask('copy', { tables, loadMode: 'Create', typeMap: ['decimal=text'] });
    (await runFlow({ ...between(source, target), tasks: [task] })).expectExit(0);
    expect((await typesOf(target, 'orders'))[2]).toBe('text');
    expect(await typesOf(target, 'lines_')).toEqual(['smallint', 'numeric(3,1)']);
  });
});
