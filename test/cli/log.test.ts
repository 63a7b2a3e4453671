import { describe, expect, test } from 'vitest';
import { engines, freshDatabase, load, postgres, type Run, transfer } from '../support/index.js';
import { expectFruit, fruit } from './support.js';

const TIMESTAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3} [+-]\d\d:\d\d$/;
const SUMMARY = [
  /^Total rows : 3$/,
  /^Total columns : 2$/,
  /^Total cells : 6$/,
  /^Rows Throughput : \d+ rows\/s$/,
  /^Cells Throughput : \d+ cells\/s$/,
  /^Transfert time : Elapsed=\d+ ms$/,
  /^Total time : Elapsed=\d+ ms$/,
  /^Completed Load$/,
].map((line) => expect.stringMatching(line));

/** Short enough for a table's name, and for a quoted value that is cut short. */
const FORGERIES = ['a\r\n::{"x":1}::\nb', 'a -|- b -|-|- c', '-|- a -|-', 'a\u001b[2J\u0085\u2028b'];

function expectWellFormed(run: Run): void {
  expect(run.stderr).toBe('');
  expect(run.stdout).toMatch(/\n$/);
  for (const line of run.stdout.slice(0, -1).split('\n')) {
    expect(line).not.toMatch(/[\p{Cc}\u2028\u2029]/u);
    expect(line.split('-|-').map((field) => field.trim())).toEqual([
      expect.stringMatching(TIMESTAMP),
      'rowferry',
      run.log[0].runId.trim(),
      expect.stringMatching(/^(VERBOSE|DEBUG|INFORMATION|WARNING|ERROR)$/),
      expect.any(String),
      expect.any(String),
    ]);
  }
}

test("a run logs in FastTransfer's form, and ends with its summary", async () => {
  const { source, target } = await fruit(postgres, postgres);
  const run = await load(source, target, { sourcetable: 'fruit' });
  expectWellFormed(run);
  expect(run.messages.slice(-SUMMARY.length)).toEqual(SUMMARY);
  expect(run.messages).toContainEqual(
    expect.stringMatching(/^Completed Load Query 0 for .+ : 3 rows x 2 columns in \d+ms$/),
  );
  const last = run.log.at(-1)!;
  expect(last).toMatchObject({ level: 'INFORMATION', table: `${target.name}.public.fruit` });
  expect(last.runId).toMatch(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
  expect(Math.abs(Date.parse(last.timestamp.replace(' ', '')) - Date.now())).toBeLessThan(60_000);
  // FastTransfer's wrappers take any line with ERROR for a failure, and the first Elapsed for the transfer's time.
  expect(run.stdout).not.toContain('ERROR');
  expect(run.stdout.match(/.*Elapsed/)![0]).toContain('Transfert time');
});

test('--loglevel error leaves only the summary', async () => {
  const { source, target } = await fruit(postgres, postgres);
  const run = await load(source, target, { sourcetable: 'fruit', loglevel: 'Error' });
  expect(run.messages.slice(-SUMMARY.length)).toEqual(SUMMARY);
  expect([run.field('Load Way'), run.chunks]).toEqual([undefined, []]);
});

test('a failure ends with its cause, and has no summary', async () => {
  const { source, target } = await fruit(postgres, postgres);
  const run = (await transfer(source, target, { sourcetable: 'nothing' })).expectExit(1);
  expectWellFormed(run);
  expect(run.log.slice(-2)).toMatchObject([
    { level: 'ERROR', message: expect.stringMatching(/^Message : .*nothing/) },
    { level: 'ERROR', message: 'Failed Load' },
  ]);
  expect(run.field('Total rows')).toBeUndefined();
});

test('--logformat json prints one object a line', async () => {
  const { source, target } = await fruit(postgres, postgres);
  const run = await load(source, target, { sourcetable: 'fruit', logformat: 'JSON', runid: FORGERIES[0] });
  const records = run.stdout
    .trimEnd()
    .split('\n')
    .map((line) => Object.values(JSON.parse(line)));
  expect(records.at(-1)).toContain('Completed Load');
  expect(records).toContainEqual(expect.arrayContaining(['Total rows : 3', FORGERIES[0]]));
});

describe('no line or field is forged by', () => {
  test.for(FORGERIES)('the run id %j', async (runid) => {
    const { source, target } = await fruit(postgres, postgres);
    expectWellFormed(await load(source, target, { sourcetable: 'fruit', runid, loglevel: 'debug' }));
  });

  describe.for(engines)('on $name', (engine) => {
    test('table and column names', async () => {
      const { source, target } = await fruit(engine, engine);
      const table = FORGERIES.join('');
      await source.run(
        `CREATE TABLE ${engine.quote(table)} AS SELECT id, name, id AS ${engine.quote(table)} FROM fruit`,
      );
      expectWellFormed(await load(source, target, { sourcetable: table, loadmode: 'Create', loglevel: 'debug' }));
      await expectFruit(target, undefined, engine.quote(table));
    });

    test.for(FORGERIES.slice(0, 2))(
      "the value %j, in a chunk's name, a refusal and a server's error",
      async (value) => {
        const literal = engine.literal(value);
        const source = await freshDatabase(
          engine,
          `CREATE TABLE t (v VARCHAR(50)); INSERT INTO t VALUES (${literal}), (${literal})`,
        );
        const target = await freshDatabase(
          engine,
          `CREATE TABLE t (v TEXT); CREATE TABLE numbers (v INT);
        CREATE TABLE keyed (v VARCHAR(50) PRIMARY KEY)`,
        );
        expectWellFormed(
          await load(source, target, { sourcetable: 't', method: 'DataDriven', distributekeycolumn: 'v', degree: 2 }),
        );
        for (const targettable of ['numbers', 'keyed']) {
          expectWellFormed((await transfer(source, target, { sourcetable: 't', targettable })).expectExit(1));
        }
      },
    );
  });

  test('a mistyped flag value', async () => {
    const { source, target } = await fruit(postgres, postgres);
    const run = await transfer(source, target, { sourcetable: 'fruit', loadmode: FORGERIES[0] });
    expect(run.expectExit(2).output).not.toMatch(/^::\{/m);
  });
});
