import { expect, test } from 'vitest';
import { freshDatabase, load, mysql, postgres, refusal } from '../support/index.js';
import { TINY } from '../support/scene.js';
import { analyze, changesOf, DELTA, LARGE, MIRROR, nextNight, NIGHTS_CHANGES } from './support.js';

/* The servers' rules that could make a delta end otherwise than a full reload. */

const RELOAD = { sourcetable: 't', loadmode: 'Truncate' };
const ALL = 'SELECT * FROM t ORDER BY 1';
const REFERRING = 'CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id))';
const STAMP = 'TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP';

test.for([
  [
    'a stamp in the key',
    mysql,
    `id INT, at ${STAMP}, v INT, PRIMARY KEY (id, at)`,
    "1, '2020-01-01', 2",
    "1, '2020-01-01', 1",
  ],
  ["a document's last space", mysql, 'id INT PRIMARY KEY, u INT UNIQUE, j JSON', "1, 1, '{} '", "1, 1, '{}'"],
  ["a bpchar's last space", postgres, 'id INT PRIMARY KEY, u INT UNIQUE, j bpchar', "1, 1, 'a '", "1, 1, 'a'"],
] as const)('%s', async ([, engine, columns, fresh, old]) => {
  const holding = (row: string) => freshDatabase(engine, `CREATE TABLE t (${columns}); INSERT INTO t VALUES (${row})`);
  const [source, target] = [await holding(fresh), await holding(old)];
  await load(source, target, { ...RELOAD, ...DELTA });
  expect(await target.rows(ALL)).toEqual(await source.rows(ALL));
});

test.for([
  [postgres, 'jsonb', `'{"p":1.50}'`, `'{"p":1.5}'`, '{"p": 1.50}'],
  [mysql, 'LONGTEXT CHARSET latin1 CHECK (json_valid(j))', `'"é"'`, "x'22c3a922'", '"é"'],
] as const)('a document of MariaDB differs from its near miss in $1', async ([engine, type, fresh, old, wanted]) => {
  const source = await freshDatabase(
    mysql,
    `CREATE TABLE t (id INT PRIMARY KEY, j JSON); INSERT INTO t VALUES (1, ${fresh})`,
  );
  const target = await freshDatabase(
    engine,
    `CREATE TABLE t (id INT PRIMARY KEY, j ${type}); INSERT INTO t VALUES (1, ${old})`,
  );
  await load(source, target, { ...RELOAD, ...DELTA });
  expect(await target.value('SELECT j FROM t')).toBe(wanted);
});

test('a cascade within the table stops a delta, and a merge puts right what it changed', async () => {
  const rows = (first: string, second: string) =>
    `INSERT INTO t VALUES (1, '${first}', NULL), (2, '${second}', NULL), (3, 'x', 'A')`;
  const source = await freshDatabase(
    postgres,
    `CREATE TABLE t (id INT PRIMARY KEY, code text, up text); ${rows('B', 'A')}`,
  );
  const target = await freshDatabase(
    postgres,
    `CREATE TABLE t (id INT PRIMARY KEY, code text UNIQUE, up text REFERENCES t (code) ON UPDATE CASCADE); ${rows('A', 'C')}; ${REFERRING}`,
  );
  const before = await target.rows(ALL);
  expect(await refusal(source, target, RELOAD)).toContain('The delta changes code');
  expect(await target.rows(ALL)).toEqual(before);
  await load(source, target, { ...RELOAD, ...MIRROR });
  expect(await target.rows(ALL)).toEqual(await source.rows(ALL));
});

test.for([
  ['from a plain index', 't (code) ON UPDATE CASCADE', REFERRING, '(1, 1), (2, 9)', 'would also change'],
  [
    'beside a trigger',
    't (id) ON DELETE CASCADE',
    `${REFERRING}; CREATE TRIGGER noting AFTER DELETE ON t FOR EACH ROW SET @x = 1`,
    '(1, 1)',
    'without PROCESS',
  ],
])('a cascade that the account cannot see, %s, stops it', async ([, key, more, fresh, words]) => {
  const source = await freshDatabase(
    postgres,
    `CREATE TABLE t (id INT PRIMARY KEY, code INT); INSERT INTO t VALUES ${fresh}`,
  );
  const target = await freshDatabase(
    mysql,
    `CREATE TABLE t (id INT PRIMARY KEY, code INT, KEY (code)); INSERT INTO t VALUES (1, 1), (2, 2);
    CREATE TABLE secret (x INT, FOREIGN KEY (x) REFERENCES ${key}); INSERT INTO secret VALUES (2); ${more}`,
  );
  const [work, account] = [
    await freshDatabase(mysql),
    await target.account({ t: 'SELECT, INSERT, UPDATE, DELETE', child: 'SELECT' }),
  ];
  await target.run(`GRANT ALL ON ${work.name}.* TO ${account.user}`);
  expect(await refusal(source, account, { ...RELOAD, ...DELTA, workschema: work.name })).toContain(words);
  expect(await target.column('SELECT x FROM secret')).toEqual(['2']);
});

test("MariaDB's UPDATE trigger does not fire for a staged row that stays as it was", async () => {
  const scene = await nextNight({ from: postgres, to: mysql, ...TINY, flags: { ...DELTA, verify: true } });
  await scene.target.run(
    'CREATE TABLE notes (n INT); CREATE TRIGGER noting AFTER UPDATE ON items FOR EACH ROW INSERT INTO notes VALUES (1)',
  );
  await scene.run(0);
  expect(await scene.target.count('notes')).toBe(5);
});

test('a unique value that passes between rows which others refer to is explained', async () => {
  const table = 'CREATE TABLE t (id INT PRIMARY KEY, place INT UNIQUE); INSERT INTO t VALUES';
  const source = await freshDatabase(postgres, `${table} (1, 2), (2, 3)`);
  const target = await freshDatabase(postgres, `${table} (1, 1), (2, 2); ${REFERRING}`);
  expect(await refusal(source, target, RELOAD)).toContain('it has passed from one row to another');
});

test('a key whose operator is off the search path rules it out', async () => {
  const table =
    "CREATE SCHEMA ext; CREATE EXTENSION ltree SCHEMA ext; CREATE TABLE t (id ext.ltree PRIMARY KEY); INSERT INTO t VALUES ('a')";
  const [source, target] = [await freshDatabase(postgres, table), await freshDatabase(postgres, table)];
  expect(await refusal(source, target, { ...RELOAD, ...DELTA })).toContain('search path');
});

test('under a filtered publication that would refuse an UPDATE, changed rows are replaced', async () => {
  const scene = await nextNight({ from: postgres, to: postgres, ...TINY, flags: DELTA });
  await scene.target.run("CREATE PUBLICATION feed FOR TABLE items WHERE (code > 0) WITH (publish = 'insert, update')");
  expect(changesOf(await scene.run(0))).toEqual(NIGHTS_CHANGES);
  await scene.expectNewRows();
});

test('a filter may keep fewer rows the second time', async () => {
  const source = await freshDatabase(
    mysql,
    `CREATE TABLE t (id VARCHAR(32) PRIMARY KEY, at DATETIME(6));
    INSERT INTO t SELECT MD5(n), NOW(6) + INTERVAL n * 2000 MICROSECOND FROM ${mysql.series(30_000)}`,
  );
  const target = await freshDatabase(
    postgres,
    "CREATE TABLE t (id VARCHAR(32) PRIMARY KEY, at timestamp); INSERT INTO t VALUES ('x', now())",
  );
  const run = await load(source, target, { ...RELOAD, ...DELTA, where: 'at > NOW(6)' });
  expect(await target.count("t WHERE id <> 'x'")).toBe(Number(run.field('Total rows')));
});

test('a large merge respells a key of which another row has the old spelling', async () => {
  const table = (
    engine,
    name: string,
  ) => `CREATE TABLE t (name VARCHAR(9), at ${engine === mysql ? 'DATETIME' : 'timestamp'}, PRIMARY KEY (name, at));
    INSERT INTO t SELECT CONCAT('m', n), '2020-01-01' FROM ${engine.series(LARGE.rows)};
    INSERT INTO t VALUES ('ab', '2020-01-01'), ('${name}', '2021-01-01'); ${analyze(engine, 't')}`;
  const [source, target] = [
    await freshDatabase(postgres, table(postgres, 'AB')),
    await freshDatabase(mysql, table(mysql, 'ab')),
  ];
  expect((await load(source, target, { ...RELOAD, ...MIRROR })).field('Compared')).toBeDefined();
  expect(await target.column("SELECT name FROM t WHERE name = 'ab' ORDER BY at")).toEqual(['ab', 'AB']);
});

test.for(['source', 'target'] as const)('one connection to the %s is enough', async (side) => {
  const scene = await nextNight({ from: postgres, to: postgres, ...TINY, flags: { ...DELTA, degree: 1 } });
  const account = await scene[side].account({ items: 'ALL' });
  await scene[side].run(
    `GRANT CREATE ON SCHEMA public TO ${account.user}; ALTER ROLE ${account.user} CONNECTION LIMIT 1`,
  );
  expect(changesOf(await scene.run(0, {}, { [side]: account }))).toEqual(NIGHTS_CHANGES);
  await scene.expectNewRows();
});
