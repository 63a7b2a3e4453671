import { readFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { loadEngine } from '../../runner/engines/registry.js';
import { resolveEndpoint } from '../../runner/engines/resolve-endpoint.js';
import { Failure } from '../../runner/errors.js';
import { parseQueryJob } from '../../runner/job/query.js';
import { Redactor } from '../../runner/log/redaction.js';
import { parts, temporaryFile } from '../cli/support.js';
import { flowFile, query } from '../flows/support.js';
import { freshDatabase, mysql, postgres, rowferry, type Running, startRowferry } from '../support/index.js';

/** No encoding changes these, so any piece of a password that is printed shows one. */
const MARKS = ['Zq7xK', 'Vw3mT'];
const ANY_MARK = new RegExp(MARKS.join('|'), 'i');
const PASSWORD = MARKS.join('');

/** Listens on a port of its own, and gives that port. */
async function listen(onConnection: (socket: Socket) => void): Promise<number> {
  const server = createServer((socket) => onConnection(socket.on('error', () => {})));
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

describe('the password of a mistyped address', () => {
  test('is not printed by the command', async () => {
    const database = await freshDatabase(postgres);
    const { host, port, user, password } = parts(database);
    const env = { ROWFERRY_TARGETPASSWORD: password };
    for (const address of [
      ['--target', `postgres://${user}@${host}:${port}/db&password=${PASSWORD}`],
      ['--target', `postgres://app;${PASSWORD}@${host}:${port}/db`],
      ['-C', 'pgsql', '-G', `Host=${host};Port=${port};Username=app Password=${PASSWORD}`],
      ['--target', `//app:${PASSWORD}@${host}/db`],
      ['-C', 'pgsql', '-I', `${host}:${port}`, '-U', user, '-D', `db;Password=${PASSWORD}`],
      ['--target', database.url, '--fileinput', `postgres://app:${PASSWORD}@${host}/db`],
    ]) {
      const sql = address.includes('--fileinput') ? [] : ['--sql', 'SELECT 1'];
      const run = await rowferry(['query', ...address, ...sql, '--loglevel', 'debug'], { env });
      expect(run.code, String(run)).not.toBe(0);
      expect(run.output).not.toMatch(ANY_MARK);
    }
  });

  /** Thousands of processes would take too long, so this takes the command's first steps, up to the server's answer. */
  async function complaintAbout(flags: object, server: { host: string; port: string }): Promise<string> {
    const redactor = new Redactor();
    const run = new AbortController();
    try {
      const endpoint = await resolveEndpoint(parseQueryJob({ sql: 'x', ...flags }), 'target', redactor);
      // An address that has turned into another place is not tried. A failure there would name that place.
      if (endpoint.location !== undefined || endpoint.host !== server.host || String(endpoint.port) !== server.port)
        return redactor.mask(endpoint.location ?? endpoint.host);
      await (await (await loadEngine(endpoint.engine)).openScript!(endpoint, run)).close();
      return '';
    } catch (error) {
      expect(error).toBeInstanceOf(Failure);
      return redactor.mask((error as Error).message);
    } finally {
      run.abort();
    }
  }

  test.for([postgres, mysql])('is in no error about $name, whichever separator is lost or wrong', async (engine) => {
    const database = await freshDatabase(engine);
    const { type, host, port } = parts(database);
    const scheme = database.url.split(':')[0];
    // Every second piece is a separator.
    const forms = (password: string) =>
      [
        `${scheme}|://|app|:|${password}|@|${host}|:|${port}|/|shop`,
        `${scheme}|://|app|@|${host}|:|${port}|/|shop|?|password|=|${password}|&|sslmode|=|prefer`,
        `${scheme}|://|${host}|:|${port}|/|shop|?|user|=|app|&|sslmode|=|prefer|&|password|=|${password}`,
        `Host|=|${host}|;|Port|=|${port}|;|Username|=|app|;|Password|=|${password}|;|Database|=|shop`,
        `Port|=|${port}|;|Database|=|shop|;|User ID|=|app|;|Server|=|${host}|;|Pwd|=|${password}`,
        `host|=|${host}| |port|=|${port}| |user|=|app| |password|=|${password}| |dbname|=|shop`,
      ].map((form) => form.split('|'));
    const separator = fc.constantFrom('', ' ', ';', '&', '?', ':', '/', '@', '=', ',', '#', '\\', '"', "'", '\n');
    // The mistake is a wrong separator at some place, or one in a password that is neither quoted nor encoded.
    const place = fc.option(fc.integer({ min: 0, max: 9 }));
    const property = fc.asyncProperty(fc.nat(5), separator, place, async (form, typed, at) => {
      const pieces = forms(MARKS.join(at === null ? typed : ''))[form];
      if (at !== null) pieces[(at % Math.floor(pieces.length / 2)) * 2 + 1] = typed;
      const address = pieces.join('');
      const flags = form < 3 ? { target: address } : { targetConnectionType: type, targetConnectString: address };
      expect(await complaintAbout(flags, { host, port }), address).not.toMatch(ANY_MARK);
    });
    await fc.assert(property, { seed: Number(process.env.ROWFERRY_TEST_SEED ?? 14), numRuns: 500 });
  });
});

describe.skipIf(process.platform !== 'linux')('the list of processes', () => {
  /** The command line of a run once it has reached a server that never answers. */
  async function commandLineOf(args: (url: string) => string[]): Promise<string> {
    let reached!: () => void;
    const connected = new Promise<void>((resolve) => (reached = resolve));
    const port = await listen(() => reached());
    const running: Running = startRowferry(args(`postgres://app:${PASSWORD}@127.0.0.1:${port}/db`));
    const early = await Promise.race([connected, running.done]);
    expect(early).toBeUndefined();
    const line = readFileSync(`/proc/${running.pid}/cmdline`, 'utf8');
    running.kill('SIGTERM');
    await running.done;
    return line;
  }

  test('shows no password of a transfer, but still shows its table', async () => {
    const line = await commandLineOf((url) => [
      `--source=${url}`,
      '--target',
      url,
      '-X',
      MARKS[0],
      '--sourcetable',
      'orders',
    ]);
    expect(line).toContain('orders');
    expect(line).not.toMatch(ANY_MARK);
  });

  test("shows no flow's input", async () => {
    const inputs = [
      { id: 'url', type: 'SECRET' },
      { id: 'salt', type: 'SECRET' },
    ];
    const flow = flowFile({ inputs, tasks: [query('wait', 'SELECT 1', { target: '{{ inputs.url }}' })] });
    const line = await commandLineOf((url) => [
      'flow',
      'run',
      flow,
      '--input',
      `url=${url}`,
      `--input=salt=${MARKS[0]}`,
    ]);
    expect(line).not.toMatch(ANY_MARK);
  });
});

test('a password inside SQL is not printed', async () => {
  const { url } = await freshDatabase(mysql);
  const sql = `CREATE USR app IDENTIFIED BY '${PASSWORD}'`;
  for (const given of [
    ['--sql', sql],
    ['--fileinput', temporaryFile(sql)],
  ]) {
    const run = await rowferry(['query', '--target', url, ...given]);
    expect(run.expectExit(1).error).toContain('IDENTIFIED BY');
    expect(run.output).not.toMatch(ANY_MARK);
  }
});

test('SQL that only mentions a password keeps its result', async () => {
  const { url } = await freshDatabase(postgres);
  const sql = `SELECT 'a, b and c' AS "password", 'x' AS "y" WHERE 'x' IN ('secret', 'x') OR 'a password ' = ' and '`;
  const run = await rowferry(['query', '--target', url, '--sql', sql]);
  expect(run.expectExit(0).field('First row')).toBe('{"password":"a, b and c","y":"x"}');
});

test('a secret in a query is masked in the outputs that Kestra stores', async () => {
  const { url } = await freshDatabase(postgres);
  const flow = flowFile({
    tasks: [query('q', "SELECT '{{ secret('SALT') }}' AS salt", { target: "{{ secret('URL') }}" })],
  });
  const compiled = (await rowferry(['flow', 'compile', flow, '--to', 'kestra'])).expectExit(0).stdout;
  const [{ env, commands }] = (parse(compiled) as { tasks: { env: Record<string, string>; commands: string[] }[] })
    .tasks;
  const render = (text: string) =>
    text.replace(/\{\{ secret\('(URL|SALT)'\).*?regexp=true\) \}\}/g, (_, name) => (name === 'URL' ? url : PASSWORD));
  const run = await rowferry(commands, {
    env: Object.fromEntries(Object.entries(env).map(([name, text]) => [name, render(text)])),
  });
  expect(run.expectExit(0).output).toContain('"salt":"xxxxx"');
  expect(run.output).not.toMatch(ANY_MARK);
});

test.for(['sqlserver://db1/shop?accessToken=', 'postgres://db1/shop?sslpassword=', 'uri=postgresql://app:@db1/shop'])(
  'compile refuses the secret in %s',
  async (address) => {
    const target = address.replace(/(?<=:)(?=@)|(?<==)$/, PASSWORD);
    const run = await rowferry([
      'flow',
      'compile',
      flowFile({ tasks: [query('q', 'SELECT 1', { target })] }),
      '--to',
      'kestra',
    ]);
    expect(run.expectExit(10).output).toContain('has a password in plain text');
    expect(run.output).not.toMatch(ANY_MARK);
  },
);

describe('a login that the driver cannot do', () => {
  test.for([
    [7, 'Kerberos'],
    [9, 'SSPI'],
  ] as const)('is named when PostgreSQL asks for method %s', async ([code, name]) => {
    const port = await listen((socket) =>
      socket.once('data', () => socket.write(Buffer.from([0x52, 0, 0, 0, 8, 0, 0, 0, code]))),
    );
    const run = await rowferry([
      'query',
      '--target',
      `postgres://app@127.0.0.1:${port}/db?sslmode=disable`,
      '--sql',
      'SELECT 1',
    ]);
    expect(run.expectExit(12).error).toMatch(new RegExp(`${name}.*pg_hba.conf`));
  });

  test('is named when MariaDB asks for its plugin', async () => {
    const packet = (sequence: number, body: string) =>
      Buffer.from(`${String.fromCharCode(body.length, 0, 0, sequence)}${body}`, 'latin1');
    const greeting = `\n10.11.0-MariaDB\0\x01\0\0\0saltsalt\0\xff\xf7\x2d\x02\0\x0f\0\x15${'\0'.repeat(10)}saltsaltsalt\0mysql_native_password\0`;
    const port = await listen((socket) => {
      socket.write(packet(0, greeting));
      socket.once('data', () => socket.write(packet(2, '\xfeauth_gssapi_client\0')));
    });
    const run = await rowferry([
      'query',
      '--target',
      `mysql://app@127.0.0.1:${port}/db?ssl=false`,
      '--sql',
      'SELECT 1',
    ]);
    expect(run.expectExit(12).error).toMatch(
      /auth_gssapi_client, which rowferry does not support.*mysql_native_password/,
    );
  });
});
