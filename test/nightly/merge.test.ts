import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { duckdb } from '../support/engines/duckdb.js';
import { folderWith } from '../flows/support.js';
import {
  type Database,
  enginesWith,
  freshDatabase,
  load,
  mysql,
  postgres,
  refusal,
  type Run,
  transfer,
} from '../support/index.js';

const changes = (run: Run) => ['Inserted', 'Updated', 'Deleted'].map((change) => run.field(`${change} rows`));
const rowsOf = async (database: Database, table = 't') =>
  (await database.rows(`SELECT * FROM ${table} ORDER BY 1, 2`)).map(String);

describe.for(enginesWith('transactions'))('into $name', (engine) => {
  test('a merge inserts, updates, deletes and adds a column, and a watermark then reads only new rows', async () => {
    const source = await freshDatabase(
      postgres,
      "CREATE TABLE t (id int, name varchar(9), seq int); INSERT INTO t VALUES (1, 'A ', 5000), (2, NULL, 1), (4, 'new', 2)",
    );
    const target = await freshDatabase(
      engine,
      "CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9)); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'gone')",
    );
    const flags = { sourcetable: 't', loadmode: 'Merge' };
    expect(changes(await load(source, target, { ...flags, deletemissing: true, addcolumns: true }))).toEqual([
      '1',
      '2',
      '1',
    ]);
    expect(await rowsOf(target)).toEqual(['1,A ,5000', '2,,1', '4,new,2']);

    await load(source, target, { ...flags, watermark: 'seq' });
    await source.run("INSERT INTO t VALUES (2, 'older', 5001), (2, 'newest', 5002), (5, 'unmarked', NULL)");
    const run = await load(source, target, { ...flags, watermark: 'seq' });
    expect([run.field('Total rows'), run.field('Watermark')]).toEqual(['4', '"5002"']);
    expect(await rowsOf(target)).toEqual(['1,A ,5000', '2,newest,5002', '4,new,2', '5,unmarked,']);
  });
});

test.for([postgres, mysql])(
  'keys that repeat or are NULL stop a merge into $name, and equal rows are left alone',
  async (engine) => {
    const source = await freshDatabase(
      postgres,
      "CREATE TABLE t (code text, n int); INSERT INTO t VALUES ('a', 1), ('b', 2), ('b', 2), (NULL, 3)",
    );
    const target = await freshDatabase(engine, "CREATE TABLE t (code TEXT, n INT); INSERT INTO t VALUES ('a', 1)");
    const flags = { sourcetable: 't', loadmode: 'Merge', mergekey: 'code' };
    expect(await refusal(source, target, flags)).toMatch(/1 rows have NULL in the key column "code"/);
    expect(await refusal(source, target, { ...flags, where: 'n < 3', watermark: 'n' })).toMatch(
      /several rows with code="b", and "n" does not say/,
    );
    expect(await rowsOf(target)).toEqual(['a,1']);
    await source.run("DELETE FROM t WHERE n > 1; INSERT INTO t VALUES ('c', 4)");
    expect(changes(await load(source, target, flags))).toEqual(['1', '0', undefined]);
  },
);

test('linked tables are merged together, and a deletion may not spread to a table outside the run', async () => {
  const tables =
    'CREATE TABLE parent (id int PRIMARY KEY, boss int REFERENCES parent); CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent ON DELETE CASCADE);';
  const source = await freshDatabase(
    postgres,
    `${tables} INSERT INTO parent VALUES (1, 3), (3, NULL); INSERT INTO child VALUES (1, 3), (5, 1)`,
  );
  const target = await freshDatabase(
    postgres,
    `${tables} INSERT INTO parent VALUES (1, 2), (2, NULL); INSERT INTO child VALUES (1, 2), (2, 2)`,
  );
  const flags = { loadmode: 'Merge', deletemissing: true } as const;
  expect(await refusal(source, target, { ...flags, sourcetable: 'parent' })).toMatch(/also change public.child/);
  expect(changes(await load(source, target, { ...flags, tables: 'child,parent' }))).toEqual(['2', '2', '2']);
  expect([await rowsOf(target, 'parent'), await rowsOf(target, 'child')]).toEqual([
    ['1,3', '3,'],
    ['1,3', '5,1'],
  ]);

  await source.run('ALTER TABLE child ADD n int DEFAULT 7');
  await load(source, target, { tables: 'child,parent', loadmode: 'Truncate', addcolumns: true });
  expect(await rowsOf(target, 'child')).toEqual(['1,3,7', '5,1,7']);
});

test("a merge stops where the target's collation, triggers or children would cost rows", async () => {
  const names = ['blind', 'dropping', 'closed', 'inherited'];
  const source = await freshDatabase(
    postgres,
    names.map((name) => `CREATE TABLE ${name} AS VALUES ('a', 1), ('A', 2)`).join('; '),
  );
  const target = await freshDatabase(
    postgres,
    `CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
     ${names.map((name) => `CREATE TABLE ${name} (k text ${name === 'blind' ? 'COLLATE caseless' : ''} PRIMARY KEY, n int); INSERT INTO ${name} VALUES ('a', 0);`).join('')}
     CREATE FUNCTION bar() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF TG_LEVEL = 'ROW' THEN RETURN NULL; END IF; RAISE 'closed today'; END $$;
     CREATE TRIGGER bar BEFORE INSERT ON dropping FOR EACH ROW EXECUTE FUNCTION bar();
     CREATE TRIGGER bar BEFORE INSERT ON closed EXECUTE FUNCTION bar();
     CREATE TABLE heir () INHERITS (inherited)`,
  );
  const tables = JSON.stringify([
    'blind',
    'dropping',
    { name: 'closed', maxErrors: 9 },
    { name: 'inherited', deleteMissing: true },
  ]);
  const { output } = (
    await transfer(source, target, { tables, loadmode: 'Merge', rejects: join(folderWith(), 'bad.jsonl') })
  ).expectExit(41);
  expect(output).toMatch(/blind failed : The source has different keys that .* takes for one: k="a" and k="a"/i);
  expect(output).toMatch(/dropping failed : 1 rows are new, but the target took 0. Look at trigger bar/);
  expect(output).toMatch(/closed failed : .*The target reports: closed today/);
  expect(output).toMatch(/inherited failed : .*inheritance children of public.inherited \(heir\)/);
  for (const name of names) expect(await rowsOf(target, name)).toEqual(['a,0']);
});

test('a half-empty source replaces nothing, and drift shows the statement that meets it', async () => {
  const source = await freshDatabase(
    mysql,
    `CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t SELECT n FROM ${mysql.series(5)}`,
  );
  const target = await freshDatabase(
    postgres,
    `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT n FROM ${postgres.series(10)}`,
  );
  const flags = { sourcetable: 't', loadmode: 'Truncate' };
  expect(await refusal(source, target, { ...flags, minrows: 6, publish: 'delete' })).toMatch(
    /gave 5 rows, and --minrows is 6/,
  );
  expect(await refusal(source, target, { ...flags, loadmode: 'Merge', deletemissing: true, maxshrink: 49.9 })).toMatch(
    /5 rows in place of 10, which is 50% fewer/,
  );
  const filtered = await transfer(source, target, {
    ...flags,
    loadmode: 'Merge',
    deletemissing: true,
    where: 'id > 1',
  });
  expect(filtered.expectExit(2).error).toMatch(/needs the whole source/);
  expect(await target.count('t')).toBe(10);

  await source.run("ALTER TABLE t ADD `it's new` DECIMAL(5,2) NOT NULL DEFAULT 1.5");
  await target.run(/run: (ALTER .*)$/.exec(await refusal(source, target, flags))![1]);
  await load(source, target, { ...flags, minrows: 5, maxshrink: '50%' });
  expect(await target.rows(`SELECT count(*), sum("it's new") FROM t`)).toEqual([['5', '7.50']]);
});

test('a merge into DuckDB updates just the rows that differ, however little', async () => {
  const usual = ["'a'", '0', "'1 month'", "'\\x00'", "['NULL']", "{ x: '0.0', y: 1 }"];
  const edits = ["'A'", "'-0.0'", "'30 days'", "'\\x01'", '[NULL]', "{ x: '-0.0', y: 2 }"];
  // The rows are inserted, since DuckDB's UPDATE would skip some of these edits.
  const table = (values: string[]) => `CREATE TABLE t (id INT PRIMARY KEY, word TEXT COLLATE NOCASE, real DOUBLE,
      span INTERVAL, bytes BLOB, list TEXT[], point STRUCT(x DOUBLE, y INT));
    ${values.map((value, i) => `INSERT INTO t VALUES (${i}, ${usual.with(i, value)})`).join('; ')};
    INSERT INTO t VALUES (10, ${usual}); INSERT INTO t (id, real) VALUES (11, 'NaN')`;
  const source = await freshDatabase(duckdb, table(edits));
  const target = await freshDatabase(duckdb, table(usual));
  expect(changes(await load(source, target, { sourcetable: 't', loadmode: 'Merge' }))).toEqual(['0', '6', undefined]);
  const texts = 'SELECT CAST(t AS VARCHAR) FROM t ORDER BY id';
  expect(await target.rows(texts)).toEqual(await source.rows(texts));
});
