import { describe, expect, test } from 'vitest';
import {
  type Account,
  engines,
  freshDatabase,
  postgres,
  type Run,
  rowferry,
  type RunOptions,
} from '../support/index.js';
import { adoString, connectionFlags, expectFruit, fruit, parts, withUrl } from './support.js';

/** No encoding or escaping changes these, so any piece of the password that is printed shows one. */
const MARKS = ['Zq7xK', 'Vw3mT', 'Hy9pL'];
const PASSWORD = `${MARKS[0]}@:/?#%20&+;='${MARKS[1]}"\\ $(.*[é -|- ${MARKS[2]}`;

function expectNoSecret(run: Run): void {
  const base64 = Buffer.from(PASSWORD).toString('base64').slice(0, 12);
  for (const secret of [...MARKS, base64]) expect(run.output).not.toContain(secret);
}

type Login = (account: Account) => { args: string[]; options?: RunOptions };

const LOGINS: Record<string, Login> = {
  'a URL': ({ url }) => ({ args: ['--source', url] }),
  'a flag': (account) => ({ args: connectionFlags('source', account) }),
  'the environment': (account) => ({
    args: ['--source', withUrl(account, { password: '' }).url],
    options: { env: { ROWFERRY_SOURCEPASSWORD: account.password } },
  }),
  'a connection string': (account) => ({ args: ['-c', parts(account).type, '-g', adoString(account)] }),
};

describe.for(engines)('a password for $name', (engine) => {
  async function prepare() {
    const { source, target } = await fruit(engine, engine);
    const account = await source.account({ fruit: 'SELECT' }, PASSWORD);
    const rest = ['--target', target.url, '--sourcetable', 'fruit', '--loglevel', 'debug'];
    return { account, target, rest };
  }

  test.for(Object.entries(LOGINS))('in %s logs in and is never printed, right or wrong', async ([, login]) => {
    const { account, target, rest } = await prepare();
    const right = login(account);
    const run = (await rowferry([...right.args, ...rest], right.options)).expectExit(0);
    expectNoSecret(run);
    if (parts(target).password.length > 12) expect(run.output).not.toContain(parts(target).password);
    await expectFruit(target);

    const password = `${PASSWORD}!`;
    const wrong = login({ ...account, password, ...withUrl(account, { password: encodeURIComponent(password) }) });
    expectNoSecret((await rowferry([...wrong.args, ...rest], wrong.options)).expectExit(12));
  });

  test.for(['text', 'json'])("is masked in a server's error, in the %s log", async (format) => {
    const { account, rest } = await prepare();
    const query = `SELECT ${engine.quote(PASSWORD)} FROM fruit`;
    const flags = ['--query', query, '--targettable', 'fruit'];
    const run = await rowferry([
      '--source',
      account.url,
      ...rest,
      ...flags,
      ...(format === 'json' ? ['--logformat', format] : []),
    ]);
    expect(run.expectExit(1).output).toMatch(/column/i);
    expectNoSecret(run);
  });

  test('is not printed by --dry-run or clean', async () => {
    const { account, rest } = await prepare();
    expectNoSecret((await rowferry(['--source', account.url, ...rest, '--dry-run'])).expectExit(0));
    expectNoSecret((await rowferry(['clean', '--target', account.url, '--loglevel', 'debug'])).expectExit(0));
  });

  test('is not stored in the state tables', async () => {
    const { account, target, rest } = await prepare();
    (await rowferry(['--source', account.url, ...rest, '--useworktables', '--idempotencykey', 'key'])).expectExit(0);
    const stored = [];
    for (const table of await target.tables()) stored.push(await target.rows(`SELECT * FROM ${table}`));
    expect(await target.count('_rowferry_receipts')).toBe(1);
    expect(String(stored)).not.toMatch(new RegExp(MARKS.join('|')));
  });
});

test.for<[string, number, (account: Account) => string[]]>([
  ['a URL with a bad port', 10, ({ url }) => ['--source', url.replace(/:\d+\//, ':99999999/')]],
  ['a URL that does not encode it', 10, ({ url }) => ['--source', url.replace(/:[^:@]*@/, `:${MARKS.join('#/')}@`)]],
  ['a string with an open quote', 10, (account) => ['-c', 'pgsql', '-g', adoString(account).slice(0, -2)]],
  ['a URL without its flag', 2, ({ url }) => [url]],
  ['a URL after a mistyped flag', 2, ({ url }) => [`--sorce=${url}`]],
  ['a mistyped password flag', 2, ({ url }) => ['--source', url, `--targetpasword=${MARKS[0]}-other`]],
  ['a URL given to the wrong flag', 2, ({ url }) => ['--source', url, '--loadmode', url]],
])('a password is not printed from %s', async ([, code, args]) => {
  const { source, target } = await fruit(engines[0], engines[0]);
  const account = await source.account({ fruit: 'SELECT' }, PASSWORD);
  const run = await rowferry([
    ...args(account),
    '--target',
    target.url,
    '--sourcetable',
    'fruit',
    '--loglevel',
    'debug',
  ]);
  expectNoSecret(run.expectExit(code));
});

test.for(['text', 'json', 'kestra', 'airflow'])('a secret that the server escapes is in no %s log', async (format) => {
  const database = await freshDatabase(postgres);
  const run = async (select: string, code: number) => {
    const env = {
      ROWFERRY_SECRET_1: PASSWORD,
      ROWFERRY_SQL: `SELECT ${select} FROM (SELECT $v$${PASSWORD}$v$::text AS v) AS given`,
    };
    const done = await rowferry(['query', '--target', database.url, '--logformat', format], { env });
    expect(done.expectExit(code).output).toContain('xxxxx');
    expectNoSecret(done);
  };
  await run('v, to_json(to_json(v)::text), ARRAY[v], ROW(v), quote_literal(v)', 0);
  await run('quote_ident(v)::int', 1);
});
