import { expect, test } from 'vitest';
import { chinook } from '../support/chinook.js';
import { contents } from '../support/contents.js';
import { clickhouse } from '../support/engines/clickhouse.js';
import { duckdb } from '../support/engines/duckdb.js';
import { odbc } from '../support/engines/odbc.js';
import { type Database, type Run, freshDatabase, load, migrate, mysql, postgres, transfer } from '../support/index.js';

/** By dialect: the foreign keys as `table.column parent.column`, and the indexes beside the keys as `table(columns)`. */
const CATALOGS: Record<string, { keys: string; indexes: string }> = {
  postgres: {
    keys: `SELECT format('%s.%s %s.%s', conrelid::regclass, c.attname, confrelid::regclass, p.attname) FROM pg_constraint
      JOIN pg_attribute c ON (c.attrelid, c.attnum) = (conrelid, conkey[1])
      JOIN pg_attribute p ON (p.attrelid, p.attnum) = (confrelid, confkey[1]) WHERE contype = 'f' AND convalidated`,
    indexes: `SELECT tablename || substring(indexdef FROM '\\(.*') FROM pg_indexes
      WHERE schemaname = 'public' AND indexdef !~ 'UNIQUE'`,
  },
  mysql: {
    keys: `SELECT CONCAT(table_name, '.', column_name, ' ', referenced_table_name, '.', referenced_column_name)
      FROM information_schema.key_column_usage WHERE table_schema = DATABASE() AND referenced_table_name IS NOT NULL`,
    indexes: `SELECT CONCAT(table_name, '(', GROUP_CONCAT(column_name), ')') FROM information_schema.statistics
      WHERE table_schema = DATABASE() AND non_unique GROUP BY table_name, index_name`,
  },
  duckdb: {
    keys: `SELECT format('{}.{} {}.{}', table_name, constraint_column_names[1], referenced_table, referenced_column_names[1])
      FROM duckdb_constraints() WHERE constraint_type = 'FOREIGN KEY'`,
    indexes: `SELECT table_name || regexp_extract(sql, '\\(.*\\)') FROM duckdb_indexes()`,
  },
};

const listed = async (database: Database, what: 'keys' | 'indexes') =>
  (await database.column(CATALOGS[database.engine.dialect][what])).sort();

async function schemaOf(database: Database) {
  const tables: Record<string, object> = {};
  for (const table of await database.tables())
    tables[table] = { key: await database.primaryKey(table), values: await contents(database, table) };
  return { tables, keys: await listed(database, 'keys'), indexes: await listed(database, 'indexes') };
}

const leftBehind = ({ messages }: Run) => messages.flatMap((line) => /^Not migrated : (.*)/.exec(line)?.[1] ?? []);

test.skipIf(!process.env.ROWFERRY_TEST_DATA)(
  'Chinook migrates in each direction among PostgreSQL, MySQL and DuckDB',
  { timeout: 600_000 },
  async () => {
    let source = await chinook(postgres);
    const original = await schemaOf(source);
    expect([original.keys.length, original.indexes.length, Object.keys(original.tables).length]).toEqual([11, 11, 11]);
    for (const engine of [mysql, duckdb, postgres, duckdb, mysql, postgres]) {
      const target = await freshDatabase(engine);
      // Each of the fixture's databases starts with one.
      if (engine === duckdb) await target.run('DROP SEQUENCE ids');
      const run = (await migrate(source, target)).expectExit(0);
      const direction = `${source.engine.name} to ${engine.name}`;
      expect([run.field('Total rows'), leftBehind(run)], direction).toEqual(['15607', []]);
      expect(await schemaOf(target), direction).toEqual(original);
      source = target;
    }
  },
);

test('DuckDB gets all that it can hold, keeps it through a second run, and gives it back', async () => {
  const source = await freshDatabase(
    postgres,
    `CREATE TYPE mood AS ENUM ('sad', 'it''s ok'); CREATE SEQUENCE ticket START 100 INCREMENT 5;
    CREATE TABLE team (id SERIAL PRIMARY KEY, code TEXT NOT NULL CHECK (length(code) < 4), mood mood DEFAULT 'sad',
      ticket INT DEFAULT nextval('ticket'), size INT DEFAULT -1 CHECK (size < 9), head INT, UNIQUE (code, size));
    CREATE TABLE worker (id INT PRIMARY KEY, boss INT REFERENCES worker, team INT REFERENCES team ON DELETE CASCADE,
      code TEXT, size INT, FOREIGN KEY (size, code) REFERENCES team (size, code));
    CREATE INDEX ON worker (team); CREATE VIEW teams AS TABLE team;
    INSERT INTO team (code) VALUES ('a'), ('b'); SELECT setval('team_id_seq', 49);
    INSERT INTO worker VALUES (1, 2, 1, 'a', -1), (2, 3, 2, NULL, NULL), (3, NULL, 1, NULL, NULL);
    CREATE TABLE egg (id INT PRIMARY KEY, hen INT); CREATE TABLE hen (id INT PRIMARY KEY, egg INT REFERENCES egg);
    ALTER TABLE egg ADD FOREIGN KEY (hen) REFERENCES hen;
    CREATE TABLE own (id INT PRIMARY KEY, own INT REFERENCES own); INSERT INTO own VALUES (1, 1)`,
  );
  const target = await freshDatabase(duckdb, 'DROP SEQUENCE ids');
  const definitions = () =>
    target.column(
      `SELECT sql FROM duckdb_tables() WHERE schema_name = 'main' UNION ALL SELECT sql FROM duckdb_indexes() ORDER BY 1`,
    );

  expect(leftBehind((await migrate(source, target)).expectExit(0))).toEqual([
    'view teams',
    'foreign key hen_egg_fkey of public.hen, as it would close a cycle, which DuckDB cannot have',
    'foreign key own_own_fkey of public.own, as DuckDB takes no row that is its own ancestor',
    'foreign key worker_team_fkey of public.worker differs: it has no ON DELETE CASCADE',
  ]);
  const keys = ['egg.hen hen.id', 'worker.boss worker.id', 'worker.code team.code', 'worker.team team.id'];
  expect(await listed(target, 'keys')).toEqual(keys);
  const first = await definitions();

  await source.run('DELETE FROM worker WHERE id = 1; INSERT INTO worker (id, boss) VALUES (4, 5), (5, 2)');
  (await migrate(source, target)).expectExit(0);
  expect(await definitions()).toEqual(first);
  expect(await contents(target, 'worker')).toEqual(await contents(source, 'worker'));

  const back = await freshDatabase(postgres);
  expect(leftBehind((await migrate(target, back)).expectExit(0))).toEqual([]);
  expect([await listed(back, 'keys'), await listed(back, 'indexes')]).toEqual([keys, ['worker(team)']]);
  for (const database of [target, back]) {
    await database.run(`INSERT INTO team (code) VALUES ('c')`);
    expect(await database.rows(`SELECT id, mood, ticket, size FROM team WHERE code = 'c'`)).toEqual([
      ['50', 'sad', '110', '-1'],
    ]);
    for (const [values, fault] of [
      [`'long', 1, 'sad'`, /check/i],
      [`'d', 9, 'sad'`, /check/i],
      [`'a', -1, 'sad'`, /duplicate key/i],
      [`'d', 1, 'glad'`, /glad/],
    ] as const)
      await expect(database.run(`INSERT INTO team (code, size, mood) VALUES (${values})`)).rejects.toThrow(fault);
  }
});

test('linked tables are replaced in DuckDB together or not at all, and keep what hangs on them', async () => {
  const source = await freshDatabase(
    postgres,
    `CREATE TABLE shop (id INT); CREATE TABLE sale (id INT, shop INT);
    INSERT INTO shop VALUES (1), (2); INSERT INTO sale VALUES (20, 2), (30, 3)`,
  );
  const target = await freshDatabase(
    duckdb,
    `CREATE TABLE shop (id INT PRIMARY KEY); CREATE TABLE sale (id INT PRIMARY KEY, shop INT REFERENCES shop (id), twice AS (id * 2));
    CREATE INDEX by_shop ON sale (shop); COMMENT ON COLUMN sale.shop IS 'where'; CREATE VIEW sales AS FROM sale;
    INSERT INTO shop VALUES (1); INSERT INTO sale VALUES (10, 1); CREATE TABLE loads (n INT);
    CREATE TRIGGER counted AFTER INSERT ON sale FOR EACH STATEMENT INSERT INTO loads VALUES (1)`,
  );
  const state = async () => [
    String(
      await target.column(
        'SELECT id FROM shop UNION ALL SELECT twice FROM sales UNION ALL SELECT -n FROM loads ORDER BY 1',
      ),
    ),
    ...(await listed(target, 'keys')),
    ...(await listed(target, 'indexes')),
    await target.value('SELECT comment FROM duckdb_columns() WHERE NOT internal AND comment IS NOT NULL'),
  ];
  const attached = ['sale.shop shop.id', 'sale(shop)', 'where'];
  const flags = { tables: 'sale,shop', loadmode: 'Truncate' };

  expect((await transfer(source, target, flags)).expectExit(41).output).toContain('Violates foreign key');
  expect(await state()).toEqual(['1,20', ...attached]);

  await source.run('DELETE FROM sale WHERE shop = 3');
  await load(source, target, flags);
  expect(await state()).toEqual(['-1,1,2,40', ...attached]);
  await expect(target.run('DELETE FROM shop WHERE id = 2')).rejects.toThrow(/still referenced/);
});

test.for([clickhouse, odbc])('$name takes and gives tables and rows, and the rest is reported', async (engine) => {
  const source = await freshDatabase(
    postgres,
    `CREATE TABLE worker (id INT PRIMARY KEY, boss INT REFERENCES worker); INSERT INTO worker VALUES (1, NULL), (2, 1);
     CREATE TABLE team (id INT PRIMARY KEY)`,
  );
  const [target, back] = [await freshDatabase(engine), await freshDatabase(postgres)];
  const [there, again] = [(await migrate(source, target)).expectExit(0), (await migrate(target, back)).expectExit(0)];
  expect(leftBehind(there)).toEqual([
    'foreign key worker_boss_fkey of public.worker, as rowferry writes no such DDL for this engine',
  ]);
  if (engine === clickhouse) {
    const sides = [there, again].map(({ output }) => output.match(/The \w+ gives no snapshot/g));
    expect(sides).toEqual([['The target gives no snapshot'], ['The source gives no snapshot']]);
  }
  expect(await back.tables()).toEqual(['team', 'worker']);
  expect(await back.rows('SELECT * FROM worker ORDER BY 1')).toEqual([
    ['1', null],
    ['2', '1'],
  ]);
});
