import { describe, expect, test } from 'vitest';
import {
  expectStop,
  freshDatabase,
  load,
  mysql,
  mysqlWithoutLoadData,
  postgres,
  refusal,
  targets,
  transfer,
} from '../support/index.js';

const CREATE = { sourcetable: 'notes', loadmode: 'Create' };

// https://github.com/dimitri/pgloader/issues/1573
test('text is never cut at a NUL: the run stops, or drops the NUL, or loads bytes', async () => {
  const source = await freshDatabase(
    mysql,
    "CREATE TABLE notes (id INT PRIMARY KEY, body TEXT); INSERT INTO notes VALUES (4711, 'up\\0down')",
  );
  const target = await freshDatabase(postgres, 'CREATE TABLE raw (id int, body bytea)');
  expectStop(await transfer(source, target, CREATE), { table: 'notes', column: 'body', row: 4711, allow: 'nul' });

  await load(source, target, { ...CREATE, allow: 'nul' });
  expect(await target.column('SELECT body FROM notes')).toEqual(['updown']);

  await load(source, target, { sourcetable: 'notes', targettable: 'raw' });
  expect(await target.column("SELECT encode(body, 'escape') FROM raw")).toEqual(['up\\000down']);
});

// https://github.com/slingdata-io/sling-cli/issues/501
test.for(targets)('empty text, NULL and their spellings stay four values in $name', async (to) => {
  // With one column, an empty value is an empty line.
  const source = await freshDatabase(
    postgres,
    "CREATE TABLE notes (body text); INSERT INTO notes VALUES (''), ('NULL'), ('\\N'), (NULL), ('')",
  );
  const target = await freshDatabase(to);
  await load(source, target, CREATE);
  expect((await target.column('SELECT body FROM notes')).sort()).toEqual(['', '', 'NULL', '\\N', null]);
});

// https://github.com/elliotchance/mbzdb/issues/31
describe.for([mysql, mysqlWithoutLoadData])('keys that differ only in case or trailing spaces, into $name', (to) => {
  const KEYS = "CREATE TABLE notes (tag varchar(8) PRIMARY KEY); INSERT INTO notes VALUES ('ab'), ('AB'), ('ab ')";

  test('stay distinct in a created table', async () => {
    const [source, target] = [await freshDatabase(postgres, KEYS), await freshDatabase(to)];
    await load(source, target, CREATE);
    expect((await target.column('SELECT tag FROM notes')).sort()).toEqual(['AB', 'ab', 'ab ']);
  });

  test.for(['utf8mb4_general_ci', 'utf8mb4_bin'])('fail the load where %s merges them', async (collation) => {
    const source = await freshDatabase(postgres, KEYS);
    const target = await freshDatabase(to, `CREATE TABLE notes (tag VARCHAR(8) COLLATE ${collation} PRIMARY KEY)`);
    expect(await refusal(source, target, { sourcetable: 'notes' })).toMatch(/duplicate/i);
    expect(await target.count('notes')).toBe(0);
  });
});
