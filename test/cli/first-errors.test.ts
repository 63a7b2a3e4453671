import dns from 'node:dns';
import { openSync } from 'node:fs';
import { isIP } from 'node:net';
import { devNull, tmpdir } from 'node:os';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { COMMANDS, impliedCommand } from '../../runner/cli/commands.js';
import { readFlags, readInvocation } from '../../runner/cli/flags.js';
import { connectFailure } from '../../runner/connection/connect-failure.js';
import { resolveEndpoint } from '../../runner/engines/resolve-endpoint.js';
import { EXIT_CODES } from '../../runner/error-codes.js';
import { Failure } from '../../runner/errors.js';
import { parseQueryJob } from '../../runner/job/query.js';
import { Log } from '../../runner/log/log.js';
import { type Endpoint, engines, freshDatabase, mysql, postgres, serverUrl } from '../support/index.js';
import { freePort } from '../support/servers/sandbox.js';
import { expectFruit, fruit, temporaryFile, withUrl } from './support.js';

const PASSWORD = 'Mistaken-password';
const log = Log.to(openSync(devNull, 'w'));
const commandNamed = (word: string) => COMMANDS.find(({ name }) => name === word);

/** `CODE MESSAGE`, from inside this process, where a case costs milliseconds. Nothing masks the message here. */
async function outcome(argv: string[], environment = {}): Promise<string> {
  const named = commandNamed(argv[0]);
  try {
    const invocation = readInvocation(named ?? impliedCommand(argv), argv.slice(named ? 1 : 0), environment);
    await invocation.run(log, new AbortController().signal);
    return '0';
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    expect(error.message).not.toContain(PASSWORD);
    return `${EXIT_CODES[error.kind]} ${error.message}`;
  }
}

const JOBS = {
  transfer: '--source SOURCE --target TARGET --sourcetable TABLE',
  plan: 'plan --runid r --shards 2 --source SOURCE --target TARGET --sourcetable TABLE',
  load: 'load --runid r --shard 0 --source SOURCE --target TARGET --sourcetable TABLE',
  publish: 'publish --runid r --source SOURCE --target TARGET --sourcetable TABLE',
  export: 'export --source SOURCE --sourcetable TABLE --directory FOLDER --fileoutput unwritten.csv',
  import: '--source TABLE.csv --target TARGET',
  diff: 'diff --source SOURCE --target TARGET --sourcetable TABLE',
  migrate: 'migrate --source SOURCE --target TARGET --tables TABLE --log_dir none',
  replicate: 'replicate --name unstarted --until caught-up --source SOURCE --target TARGET --tables TABLE',
  status: 'status --target TARGET',
  clean: 'clean --target TARGET',
  query: 'query --target TARGET --sql TABLE',
};
type Job = keyof typeof JOBS;
type Ends = { source: Endpoint; target: Endpoint };

function attempt(job: Job, { source, target }: Ends, table = 'fruit', ...more: string[]) {
  const values: Record<string, string> = { SOURCE: source.url, TARGET: target.url, TABLE: table, FOLDER: tmpdir() };
  const words = JOBS[job].split(' ').map((word) => word.replace(/[A-Z]+/, (name) => values[name]));
  return outcome([...words, ...more]);
}

/** The one outcome that all these jobs have. */
async function shared(jobs: Job[], ...rest: [Ends, ...string[]]): Promise<string> {
  const outcomes: Record<string, string> = {};
  for (const job of jobs) outcomes[job] = await attempt(job, ...rest);
  expect(outcomes).toEqual(Object.fromEntries(jobs.map((job) => [job, outcomes[jobs[0]]])));
  return outcomes[jobs[0]];
}

/** No name is looked up: one under `.invalid` is unknown, and any other leads to loopback. */
beforeAll(() => {
  const lookup = dns.lookup as (...args: unknown[]) => void;
  vi.spyOn(dns, 'lookup').mockImplementation(((host: string, ...rest: [unknown, (error: Error) => void]) => {
    if (host.endsWith('.invalid')) process.nextTick(rest[1], new Error(`getaddrinfo ENOTFOUND ${host}`));
    else lookup(isIP(host) ? host : '127.0.0.1', ...rest);
  }) as never);
});
afterAll(() => void vi.restoreAllMocks());

describe.for(engines)('on $name', (engine) => {
  test.for(['source', 'target'] as const)('every command words a wrong %s password alike', async (side) => {
    const ends: Ends = await fruit(side === 'source' ? engine : postgres, side === 'target' ? engine : postgres);
    ends[side] = withUrl(ends[side], { password: PASSWORD });
    const jobs = (Object.keys(JOBS) as Job[]).filter((job) => JOBS[job].includes(side.toUpperCase()));
    expect(await shared(jobs, ends)).toMatch(
      new RegExp(`^12 Cannot connect to the ${side} .*Check the user name.*ROWFERRY_${side.toUpperCase()}PASSWORD`),
    );
  });

  test('each wrong part of an address has advice of its own', async () => {
    const { source, target } = await fruit(engine, engine);
    const cases: [Partial<URL>, RegExp][] = [
      [{ hostname: 'tls.invalid' }, /^12 .*ENOTFOUND.*Check the host's name/],
      [{ port: String(await freePort()) }, /^12 .*ECONNREFUSED.*Check the host and port/],
      [{ username: 'nobody', password: PASSWORD }, /^12 .*nobody.*Check the user name/],
      [{ password: '' }, /^12 .*give its password in ROWFERRY_SOURCEPASSWORD/],
      [{ pathname: 'absent' }, /^12 .*absent.*Check the database's name/],
      [{ hostname: 'db.test' }, /^12 .*--sourcetls off/],
      [{ hostname: 'db.test', search: 'sslmode=verify-full' }, /^12 .*without the connection string's own TLS mode/],
      [{ search: 'sslmode=maybe' }, /^10 .*"maybe" is unknown. Use disable/],
    ];
    for (const [change, expected] of cases)
      expect.soft(await attempt('transfer', { source: withUrl(source, change), target })).toMatch(expected);
  });

  test('a wrong name is told with the right one, by every command', async () => {
    const ends = await fruit(engine, engine);
    expect(await shared(['transfer', 'plan', 'export', 'diff'], ends, 'friut')).toMatch(
      /^1 The source table "friut" does not exist.*Did you mean "fruit"\?/,
    );
    expect(await attempt('migrate', ends, 'friut')).toMatch(/^1 .*"friut". Did you mean "fruit"\? Check --tables/);
    const cases: [Job[], string[], RegExp][] = [
      [['transfer', 'export', 'diff'], ['--sourceschema', 'absent'], /^1 The source has no schema "absent".*Check/],
      [['transfer', 'diff', 'status', 'clean'], ['--targetschema', 'absent'], /^1 .*no schema "absent".*create it/],
      [['transfer', 'plan'], ['--targettable', 'friut'], /^1 .*"friut".*Did you mean "fruit".*--loadmode Create/],
      [['transfer', 'export', 'diff'], ['--columns', 'colour'], /^1 .*"colour".*It has: id, name/],
      [['transfer', 'export', 'diff'], ['--where', 'colour = 1'], /^1 .*colour.*Check --where/],
      [['transfer', 'export', 'diff'], ['--query', 'SELECT colour FROM fruit'], /^1 .*colour.*Check the query/],
    ];
    for (const [jobs, more, expected] of cases)
      expect.soft(await shared(jobs, ends, 'fruit', ...more)).toMatch(expected);
    expect(await attempt('import', ends, 'absent')).toBe('1 absent.csv does not exist. Check --source.');
    await expectFruit(ends.target, []);
  });

  test('a missing right comes with its GRANT', async () => {
    const { source, target } = await fruit(engine, engine);
    const blind = { source: await source.account({ fruit: 'INSERT' }), target };
    expect(await shared(['transfer', 'plan', 'export', 'diff'], blind)).toMatch(/^1 .*GRANT SELECT ON .*fruit/);
    const bound = { source, target: await target.account({ fruit: 'SELECT' }) };
    expect(await attempt('transfer', bound)).toMatch(/^1 .*GRANT INSERT ON .*fruit/);
    expect(await attempt('migrate', bound)).toMatch(/^1 .*tracking table.*GRANT .*CREATE/);
    expect(await attempt('query', bound, 'DELETE FROM fruit')).toMatch(/^1 .*denied.*Have that right granted/);
  });

  test('rows that do not fit are told with a way out', async () => {
    const ends = await fruit(engine, engine);
    await ends.target.run(`INSERT INTO fruit VALUES (1, 'old'); CREATE TABLE days (id DATE, name TEXT);
      CREATE TABLE short (id INT, name VARCHAR(2)); CREATE TABLE big (id INT CHECK (id > 5), name TEXT)`);
    const cases = {
      fruit: /^1 .*duplicate.*--loadmode Merge or Truncate/i,
      days: /^1 Column "id".*date.*change the target column/,
      short: /^1 .*"name".*--allow truncate:name/,
      big: /^1 .*constraint.*\. Correct or filter such rows.*--maxerrors/i,
    };
    for (const [table, expected] of Object.entries(cases))
      expect.soft(await attempt('transfer', ends, 'fruit', '--targettable', table)).toMatch(expected);
  });
});

test('an account that may create tables, but no schema, can migrate', async () => {
  const { source } = await fruit(postgres, postgres);
  const target = await freshDatabase(postgres);
  expect(await attempt('migrate', { source, target: await target.account({ 'SCHEMA public': 'CREATE' }) })).toBe('0');
  await expectFruit(target);
});

test("another engine's server is not taken for a fault of TLS", async () => {
  const url = serverUrl(mysql).replace(/^\w+/, 'postgres');
  expect(await outcome(['status', '--target', url])).toMatch(/^12 .*What listens there is not PostgreSQL/);
});

test.for(['sqlserver', 'oracle', 'clickhouse'])('a closed port has the same advice for %s', async (scheme) => {
  const url = `${scheme}://app:${PASSWORD}@127.0.0.1:${await freePort()}/shop`;
  expect(await outcome(['status', '--target', url])).toMatch(/^12 .*Check the host and port.*In a container/);
});

test.for([
  ['mysql://db.test:5432', 'no answer within 15 s', /5432 is the usual port of postgres:\/\//],
  ['mysql://db.test', 'certificate has expired', /renewed.*--targettls trust/],
  ['mysql://db.test', "Hostname/IP does not match certificate's altnames", /a name that the certificate holds/],
  ['mysql://db.test', 'Too many connections', /lower --degree/],
] as const)('%s, which fails with "%s", is advised on that', async ([target, said, expected]) => {
  const endpoint = await resolveEndpoint(parseQueryJob({ target, sql: 'x' }), 'target', log.redactor);
  expect(connectFailure(new Error(said), undefined, endpoint).message).toMatch(expected);
});

describe('before connecting', () => {
  const url = `postgres://app:${PASSWORD}@db.invalid/shop`;
  const table = `--source ${url} --target ${url} --sourcetable t`;

  test.for<[string, RegExp]>([
    ['--sourcetabel t', /^2 --sourcetabel is no flag.*Did you mean --sourcetable\?/],
    [`--source ${url} --tabels t`, /^2 The argument after the value of --source.*Did you mean --tables\?/],
    [`--sourcepassword half --${PASSWORD}`, /^2 The argument after the value of --sourcepassword is no flag/],
    ['--source a.csv b.csv', /^2 .*quote a value/],
    ['--degree', /^2 --degree has no value/],
    ['migrate --taks_list all', /^2 .*Did you mean --task_list\? See rowferry migrate --help/],
    ['migrate --sourcetable t', /^2 --sourcetable is no flag of rowferry migrate. Use --tables/],
    ['diff --dry-run', /^2 --dry-run is no flag of rowferry diff. It is for transfer/],
    ['replicate stats', /^2 .*no action. Did you mean "status"\?/],
    [`--source ${url} --target ${url}`, /^2 Say what to read: --sourcetable/],
    [`--source ${url} --sourcetable t`, /^2 Say where the target is: --target/],
    [`--source rows.xml --target ${url}`, /^2 .*--sourceformat/],
    [`--source ${url} --target ${url} --query q`, /^2 A query needs --targettable/],
    [`${table} --query q --fileinput f`, /^2 Give --query or --fileinput/],
    [`${table} --loadmode Mirror`, /^2 --loadmode .*Truncate/],
    [`${table} --allow everything`, /^2 --allow .*round/],
    [`${table} --degree 1.5`, /^2 --degree takes a whole number/],
    [`${table} --batchsize 0`, /^2 --batchsize .*at least 1/],
    [`${table} --locktimeout -1`, /^2 --locktimeout takes seconds/],
    [`${table} --stalltimeout 5ms`, /^2 --stalltimeout takes seconds/],
    [`${table} --method RangeId`, /^2 .*--distributekeycolumn/],
    [`${table} --sourcetrusted --sourceuser app`, /^2 Give --sourcetrusted or --sourceuser/],
    ['status -C dbase -I db.invalid', /^2 .*"dbase".*pgsql/],
    ['status --target Host=db.invalid', /^2 .*add --targetconnectiontype/],
    [`status --target ${url.replace('postgres', 'postgresql+psycopg2')}`, /^2 .*Did you mean "postgresql"/],
    [`status --target jdbc:${url}`, /^10 .*JDBC/],
    [`status --target ${url.replace('invalid', 'invalid:port')}`, /^10 --target cannot be read/],
    [`${table} --targetca absent.crt`, /^10 .*absent\.crt.*Give a PEM file/],
    [`${table} --fileinput absent.sql`, /^10 .*absent\.sql: no such file or directory. Check the path/],
  ])('%s', async ([line, expected]) => expect(await outcome(line.split(' '))).toMatch(expected));

  test.for<[string, string | Buffer, RegExp]>([
    ['--targetca', 'not a certificate', /^10 .*not in PEM format/],
    ['--fileinput', 'SELECT 1'.padEnd(1_100_000), /^10 .*1 MB/],
    ['--fileinput', Buffer.from("SELECT 1, 'é'", 'latin1'), /^10 .*Save it as UTF-8/],
  ])('an unusable file for %s (%#)', async ([flag, content, expected]) => {
    expect(await outcome([...table.split(' '), flag, temporaryFile(content)])).toMatch(expected);
  });

  test('a wrong value in the environment is traced to its variable, however that is spelled', async () => {
    expect(await outcome(['migrate', '--source', url], { ROWFERRY_LOAD_MODE: 'Create' })).toMatch(
      /^2 --load_mode takes one of.*--load_mode comes from ROWFERRY_LOAD_MODE/,
    );
  });

  test.for(['transfer', 'diff', 'migrate', 'replicate'])("%s takes the other commands' names", (name) => {
    const line = '--tables a --exclude_tables b --sourceschema c --targetschema d --concurrency 5 --degree 6';
    const command = commandNamed(name)!;
    const flags = readFlags(command, [...line.split(' '), '--locktimeout', '2m'], {});
    expect(Object.values(flags)).toEqual(['a', 'b', 'c', 'd', '5', '6', '2m']);
    expect(command.schema.parse(flags).lockTimeout).toBe(120);
  });
});
