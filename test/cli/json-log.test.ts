import { describe, expect, test } from 'vitest';
import { failureFields } from '../../runner/log/fields.js';
import { parseLog } from '../../runner/log/outputs.js';
import { formatLine, type LogRecord } from '../../runner/log/line.js';
import { between, query, runFlow, transferTask } from '../flows/support.js';
import { loggingServer, pipeline } from '../replicate/support.js';
import { diff, migrate } from '../support/commands.js';
import { freshDatabase, load, postgres, rowferry, type Run, transfer } from '../support/index.js';

type Event = LogRecord & Record<string, unknown>;

const JSON_LOG = { logformat: 'json' };
const PRICES = `CREATE TABLE prices (id int PRIMARY KEY, price numeric); INSERT INTO prices VALUES (6, 1.5), (7, 1.2345);
  CREATE TABLE plain AS SELECT 1 AS n`;
const NARROW = 'CREATE TABLE prices (id int PRIMARY KEY, price numeric(10,2)); CREATE TABLE plain (n int)';

const eventsOf = ({ stdout }: Run): Event[] =>
  stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
const eventOf = (run: Run, start: string): Event | undefined =>
  eventsOf(run).findLast(({ message }) => message.startsWith(start));
const shop = async () => [await freshDatabase(postgres, PRICES), await freshDatabase(postgres, NARROW)] as const;

/** The run's own fields are those of events that are about no chunk and no single table. */
const figuresOf = (run: Run): Event =>
  Object.assign({}, ...eventsOf(run).filter(({ chunk, table }) => !chunk && !table));

/** Every output that a program can parse out of the messages is a field too, with the same value. */
function expectOutputsAsFields(run: Run, ...names: string[]): void {
  const { warnings, error, row, ...outputs } = parseLog(eventsOf(run).map(formatLine).join('\n')).outputs;
  expect(Object.keys(outputs)).toEqual(expect.arrayContaining(names));
  expect(figuresOf(run), `${warnings} ${error}`).toMatchObject({ ...outputs, ...(row && { firstRow: row }) });
}

test("a load's figures are fields under the outputs' names", async () => {
  const [source, target] = await shop();
  const flags = { sourcetable: 'prices', loadmode: 'Merge', watermark: 'id', allow: 'round', ...JSON_LOG };
  const run = await load(source, target, flags);
  expectOutputsAsFields(run, 'transferMs', 'totalMs', 'rowsPerSecond', 'snapshot');
  expect(figuresOf(run)).toMatchObject({
    ...{ status: 'loaded', totalRows: 2, totalColumns: 2, totalCells: 4, insertedRows: 2, updatedRows: 0 },
    ...{ watermark: '7', allowed: { 'round:price': 1 } },
  });
  expect(eventOf(run, 'Completed Load Query')).toMatchObject({
    ...{ chunk: expect.any(String), totalRows: 2, totalColumns: 2, transferMs: expect.any(Number) },
  });
  expect(Object.keys(eventOf(run, 'rowferry Version')!)).toHaveLength(6);
});

test('a value that does not fit is named by fields', async () => {
  const [source, target] = await shop();
  const run = (await transfer(source, target, { sourcetable: 'prices', ...JSON_LOG })).expectExit(1);
  const fields = { code: 'VALUE_DOES_NOT_FIT', side: 'source', table: 'public.prices', column: 'price', row: 'id=7' };
  expect(eventsOf(run).slice(-2)).toMatchObject([fields, { ...fields, message: 'Failed Load' }]);
});

test("a refusal has the server's code, a wrong flag is USAGE, and any other error is internal", async () => {
  const { url } = await freshDatabase(postgres);
  const refused = await rowferry(['query', '--target', url, '--sql', 'SELECT 1 / 0', '--logformat', 'json']);
  expect(eventOf(refused, 'Message')).toMatchObject({ code: 'SERVER_REFUSED', serverCode: '22012', side: 'target' });
  expect(eventOf(await rowferry(['--degre', '2', '--logformat', 'json']), 'Message')?.code).toBe('USAGE');
  expect(failureFields(Object.assign(new TypeError('x'), { code: 'ERR_X' }))).toEqual({ code: 'INTERNAL_ERROR' });
});

test('each of several tables has its own event, and the run has the sums', async () => {
  const [source, target] = await shop();
  const run = (await transfer(source, target, { tables: 'plain,prices', ...JSON_LOG })).expectExit(40);
  expect(eventOf(run, 'Table plain')).toMatchObject({ table: 'plain', status: 'loaded', totalRows: 1 });
  expect(eventOf(run, 'Completed Load Query')?.table).toBe('plain');
  expect(eventOf(run, 'Table prices')).toMatchObject({ code: 'VALUE_DOES_NOT_FIT', column: 'price', row: 'id=7' });
  expectOutputsAsFields(run);
  expect(figuresOf(run)).toMatchObject({ failedTables: ['prices'], loadedTables: 1, code: 'SOME_TABLES_FAILED' });
});

test('a retry has its cause, its number and its pause', async () => {
  const [source, target] = await shop();
  await target.run(`CREATE SEQUENCE tries;
    CREATE FUNCTION flaky() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      IF nextval('tries') = 1 THEN RAISE 'deadlock' USING ERRCODE = '40P01'; END IF; RETURN NEW; END $$;
    CREATE TRIGGER flaky BEFORE INSERT ON plain FOR EACH ROW EXECUTE FUNCTION flaky()`);
  const run = await load(source, target, { sourcetable: 'plain', ...JSON_LOG });
  expect(eventOf(run, 'Trying')).toMatchObject({
    code: expect.any(String),
    serverCode: '40P01',
    retry: 1,
    delayMs: 500,
  });
});

test('migrate, diff and query give their fields', async () => {
  const [source, target] = await shop();
  const migrated = (await migrate(source, target, JSON_LOG)).expectExit(40);
  expectOutputsAsFields(migrated, 'notMigrated', 'loadedTables', 'failedTables', 'totalRows');
  expect(eventOf(migrated, 'Table public.prices failed')).toMatchObject({
    code: 'VALUE_DOES_NOT_FIT',
    task: 'transfer',
  });
  expect(eventOf(migrated, 'Table public.plain :')).toMatchObject({
    table: 'public.plain',
    state: 'DONE',
    totalRows: 1,
  });

  const compared = (await diff(source, target, JSON_LOG)).expectExit(3);
  expectOutputsAsFields(compared, 'totalRows', 'totalMs');
  expect(figuresOf(compared)).toMatchObject({
    comparedTables: 2,
    differentTables: ['public.prices'],
    code: 'DIFFERENCES',
  });
  expect(eventOf(compared, 'public.prices:')).toMatchObject({
    level: 'WARNING',
    code: 'DIFFERENCES',
    table: 'public.prices',
  });

  const asked = await rowferry(['query', '--target', source.url, '--sql', 'TABLE plain', '--logformat', 'json']);
  expectOutputsAsFields(asked, 'totalMs');
  expect(figuresOf(asked)).toMatchObject({ firstRow: { n: '1' }, totalRows: 1 });
});

describe('replicate', () => {
  const freshSource = loggingServer(postgres);

  test('gives the figures of its summary and of its status', async () => {
    const source = await freshSource('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)');
    const copy = pipeline(source, await freshDatabase(postgres), JSON_LOG);
    expect(figuresOf(await copy.catchUp())).toMatchObject({ copiedRows: 2 });
    await source.run('INSERT INTO t VALUES (3)');
    const followed = await copy.catchUp();
    expectOutputsAsFields(followed, 'position', 'lagMs');
    expect(figuresOf(followed)).toMatchObject({ transactions: 1, insertedRows: 1, truncatedTables: 0 });
    expectOutputsAsFields(await copy.act('status'), 'position', 'behindBytes', 'retainedBytes');
    expectOutputsAsFields((await copy.act('finish')).expectExit(0), 'comparedTables', 'differentTables');
    (await copy.act('drop')).expectExit(0);
  });
});

describe('a secret', () => {
  const SECRET = 'hunter2hunter2';
  const env = { ROWFERRY_SECRET_1: SECRET, ROWFERRY_SECRET_2: '1', ROWFERRY_SECRET_3: 'source' };
  const tableOf = (type: string) =>
    `CREATE TABLE ${SECRET} (k text PRIMARY KEY, c_${SECRET} ${type}); CREATE TABLE one (n int)`;

  test('is masked in table, column, row, lists and keys, and changes no number or fixed word', async () => {
    const rows = `INSERT INTO ${SECRET} VALUES ('${SECRET}', 2.5); INSERT INTO one VALUES (5)`;
    const source = await freshDatabase(postgres, `${tableOf('numeric')}; ${rows}`);
    const target = await freshDatabase(postgres, tableOf('int'));
    const flags = { tables: '*', loglevel: 'debug', ...JSON_LOG };
    const failed = (await transfer(source, target, flags, { env })).expectExit(40);
    expect(eventOf(failed, 'Table xxxxx failed')).toMatchObject({
      ...{ side: 'source', table: 'xxxxx', column: 'c_xxxxx', row: expect.stringContaining('xxxxx') },
    });
    expect(figuresOf(failed)).toMatchObject({ failedTables: ['xxxxx'], loadedTables: 1, totalRows: 1 });
    const allowed = await load(source, target, { ...flags, allow: 'round' }, { env });
    expect(figuresOf(allowed).allowed).toEqual({ 'round:xxxxx.c_xxxxx': 1 });
    expect(failed.output + allowed.output).not.toContain(SECRET);
  });

  test.for(['json', 'text'])("is masked in the column names of a query's row, in the %s log", async (format) => {
    const { url } = await freshDatabase(postgres);
    const args = ['query', '--target', url, '--sql', `SELECT 5 AS ${SECRET}`, '--logformat', format];
    const { output } = (await rowferry(args, { env })).expectExit(0);
    expect(output).toContain('{"xxxxx":"5"}');
    expect(output).not.toContain(SECRET);
  });
});

test("a flow passes on its tasks' fields, and masks its own secrets in them", async () => {
  const [source, target] = await shop();
  const tasks = [
    query('ask', "SELECT '{{ secret('WORD') }}' AS word"),
    transferTask('good', { sourceTable: 'plain' }),
    transferTask('bad', { sourceTable: 'prices' }),
  ];
  const env = { SECRET_WORD: Buffer.from('open-sesame').toString('base64') };
  const run = (await runFlow({ ...between(source, target), tasks }, ['--logformat', 'json'], env)).expectExit(1);
  const subject = { table: 'public.prices', column: 'price', row: 'id=7' };
  expect(eventOf(run, 'First row')).toMatchObject({ task: 'ask', firstRow: { word: 'xxxxx' } });
  expect(eventOf(run, 'Total rows')).toMatchObject({ task: 'good', totalRows: 1 });
  expect(eventOf(run, 'Task bad :')).toMatchObject({
    task: 'bad',
    state: 'FAILED',
    code: 'VALUE_DOES_NOT_FIT',
    ...subject,
  });
  expect(eventsOf(run).at(-1)).toMatchObject({ code: 'TASK_FAILED', ...subject });
  expect(run.output).not.toContain('open-sesame');
});

test('a difference that diff finds has its row and its column', async () => {
  const table = 'CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1), (2, ';
  const [source, target] = await Promise.all([
    freshDatabase(postgres, `${table}2)`),
    freshDatabase(postgres, `${table}3)`),
  ]);
  const args = ['diff', '--source', source.url, '--target', target.url, '--sourcetable', 't', '--logformat', 'json'];
  const run = (await rowferry(args)).expectExit(3);
  expect(eventOf(run, 'public.t: Row')).toMatchObject({ code: 'DIFFERENCES', row: 'id=2', column: 'n' });
});
