import { expect, test } from 'vitest';
import { freshDatabase, load, postgres, rowferry, transferArgs } from '../support/index.js';

const NUMBERS = 'CREATE TABLE "Numbers" AS SELECT generate_series(1, 1000) AS n';
const NOWHERE = { url: 'postgres://nobody@127.0.0.1:1/none' };

test.for([
  [['--targettable', ''], {}, /--targettable is empty/],
  [[], { ROWFERRY_WHERE: '' }, /--where is empty/],
  [['--runid', '--dry-run'], {}, /--runid has no value/],
  [['--where', 'a > 1', '--where', 'a < 3'], {}, /--where is given twice/],
] as const)('a slip of the shell is refused before connecting: %j %j', async ([args, env, message]) => {
  const run = await rowferry([...transferArgs(NOWHERE, NOWHERE, { sourcetable: 't' }), ...args], { env });
  expect(run.expectExit(2).error).toMatch(message);
});

test('a password where the host belongs is not printed', async () => {
  const run = await rowferry(['-c', 'pgsql', '-i', 'app:Sup3rSecret@127.0.0.1:1', '-t', 't', '--target', NOWHERE.url]);
  expect(run.expectExit(10).output).not.toContain('Sup3rSecret');
});

test("libpq's strings and SQL's quotes are understood", async () => {
  const [source, target] = [await freshDatabase(postgres, NUMBERS), await freshDatabase(postgres)];
  const { user, url } = await source.account({ '"Numbers"': 'SELECT' }, 'two words');
  const { hostname, port } = new URL(url);
  const string = `host=${hostname} port=${port} dbname=${source.name} user=${user} password='two words'`;
  const run = await rowferry([
    '-c',
    'pgsql',
    '-g',
    string,
    '-t',
    'public."Numbers"',
    '--target',
    target.url,
    '-T',
    '"A.b"',
    '-L',
    'Create',
  ]);
  expect(run.expectExit(0).output).not.toContain('two words');
  expect(await target.count('"A.b"')).toBe(1000);
});

test.for([
  ['a comment that ends in a lone CR', 'SELECT n FROM "Numbers" -- few\rWHERE n <= 100\r'],
  ['a random sample', 'SELECT n FROM "Numbers" ORDER BY random() LIMIT 100'],
])('a split query with %s gives its own rows', async ([, query]) => {
  const [source, target] = [await freshDatabase(postgres, NUMBERS), await freshDatabase(postgres)];
  await load(source, target, {
    query,
    targettable: 't',
    loadmode: 'Create',
    method: 'RangeId',
    distributekeycolumn: 'n',
    degree: 4,
  });
  expect(await target.count('t')).toBe(100);
});

test('a slow statement is not taken for a stall when the account takes on a role', async () => {
  const [source, target] = [await freshDatabase(postgres), await freshDatabase(postgres)];
  const [login, role] = [await source.account(), await source.account()];
  await source.run(`GRANT ${role.user} TO ${login.user}; ALTER ROLE ${login.user} SET role = ${role.user}`);
  await load(login, target, {
    query: 'SELECT 1 AS n FROM pg_sleep(3)',
    targettable: 't',
    loadmode: 'Create',
    stalltimeout: 1,
  });
  expect(await target.count('t')).toBe(1);
});
