import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { EDGE_VALUES } from '../support/edge-values.js';
import {
  atDegree,
  createEmpty,
  createFilled,
  type Database,
  expected,
  expectStop,
  freshDatabase,
  load,
  mysql,
  postgres,
  stored,
  transfer,
} from '../support/index.js';
import type { Server } from '../support/servers/sandbox.js';

/** A client in a zone that is neither UTC nor the servers'. */
const CLIENT = { env: { TZ: 'Pacific/Chatham' } };

const POSTGRES_DEFAULTS = [
  'extra_float_digits = 0',
  "datestyle = 'SQL, DMY'",
  "intervalstyle = 'sql_standard'",
  "bytea_output = 'escape'",
  "client_encoding = 'LATIN1'",
  'standard_conforming_strings = off',
  'array_nulls = off',
  "timezone = 'America/St_Johns'",
];

const MYSQL_DEFAULTS = [
  "sql_mode = 'NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH,EMPTY_STRING_IS_NULL,NO_ZERO_DATE'",
  'sql_notes = 0',
  'max_error_count = 0',
  'sql_select_limit = 3',
  'sql_safe_updates = 1',
  'autocommit = 0',
  "time_zone = '-03:30'",
];

// Global settings would disturb the other test files, so this one has a server to itself.
let mariadb: Server;
beforeAll(async () => void (mariadb = await mysql.startServer({ settings: mysql.testSettings })));
afterAll(() => mariadb?.stop());

// Defaults reach only later sessions, so the test's own keeps reading values as they are.
async function oddPostgres(): Promise<Database> {
  const database = await freshDatabase(postgres);
  for (const setting of POSTGRES_DEFAULTS) await database.run(`ALTER DATABASE ${database.name} SET ${setting}`);
  return database;
}

async function oddMysql(localInfile: number): Promise<Database> {
  const database = await freshDatabase(mysql, 'SET autocommit = 1, sql_select_limit = 1000', mariadb.url);
  for (const setting of [...MYSQL_DEFAULTS, `local_infile = ${localInfile}`])
    await database.run(`SET GLOBAL ${setting}`);
  return database;
}

describe.for([
  { way: 'LOAD DATA', localInfile: 1 },
  { way: 'INSERT', localInfile: 0 },
])('servers with unusual defaults, MySQL loading by $way', ({ localInfile }) => {
  test('edge values go there and back, replacing older rows', async () => {
    const [pg, my] = [await oddPostgres(), await oddMysql(localInfile)];
    await createFilled(pg, 'edges', EDGE_VALUES);
    await createEmpty(pg, 'back', EDGE_VALUES);
    await createEmpty(my, 'edges', EDGE_VALUES);
    await my.run('INSERT INTO edges (id) VALUES (1)');

    await load(pg, my, { sourcetable: 'edges', loadmode: 'Truncate', publish: 'delete', ...atDegree(4) }, CLIENT);
    expect(await stored(my, 'edges', EDGE_VALUES)).toEqual(expected(EDGE_VALUES));

    await load(my, pg, { sourcetable: 'edges', targettable: 'back' }, CLIENT);
    expect(await stored(pg, 'back', EDGE_VALUES)).toEqual(expected(EDGE_VALUES));
  });

  test('rounding and duplicate keys are caught though the server hides its notes and warnings', async () => {
    const [pg, my] = [await oddPostgres(), await oddMysql(localInfile)];
    await pg.run(`CREATE TABLE prices (id int PRIMARY KEY, price numeric); INSERT INTO prices VALUES (4711, 1.005);
      CREATE TABLE twins (id int); INSERT INTO twins VALUES (1), (1)`);
    await my.run('CREATE TABLE prices (id INT, price DECIMAL(5,2)); CREATE TABLE twins (id INT PRIMARY KEY)');

    const run = await transfer(pg, my, { sourcetable: 'prices' });
    expectStop(run, { table: 'prices', column: 'price', row: 4711, allow: 'round' });
    (await transfer(pg, my, { sourcetable: 'twins' })).expectExit(1);
    expect([await my.count('prices'), await my.count('twins')]).toEqual([0, 0]);
  });
});

test("values that travel as PostgreSQL's text do not follow the database's output settings", async () => {
  const [pg, my] = [await oddPostgres(), await freshDatabase(mysql)];
  await pg.run(`CREATE TABLE t (a float8[], b point, c daterange, d interval[], e bytea[], f text[], g tstzrange);
    CREATE TABLE back (LIKE t);
    INSERT INTO t VALUES ('{0.30000000000000004}', '(0.30000000000000004,1)', '[2024-02-03,2024-04-05)',
      '{"-1 day +02:00:00"}', ARRAY['\\x00ff'::bytea], '{NULL,日本語}', '[2024-02-03 04:05:06+00,)')`);

  await load(pg, my, { sourcetable: 't', loadmode: 'Create' }, CLIENT);
  expect(await my.rows('SELECT b, c FROM t')).toEqual([['(0.30000000000000004,1)', '[2024-02-03,2024-04-05)']]);

  await load(my, pg, { sourcetable: 't', targettable: 'back' }, CLIENT);
  expect(await pg.rows('SELECT * FROM back')).toEqual(await pg.rows('SELECT * FROM t'));
});
