import { expect, test } from 'vitest';
import { between, CORE, type Fields, flowFile, group, pause, say, secrets, transferTask } from '../flows/support.js';
import { KeptFlow } from '../history/support.js';
import { freshDatabase, postgres } from '../support/index.js';
import { PseudoTerminal, type TerminalOptions } from './pseudo-terminal.js';

const CTRL_C = '\x03';
const COLOUR = new RegExp(String.raw`\x1b\[[\d;]+m`);

const onTerminal = (flow: Fields, options?: TerminalOptions, ...args: string[]) =>
  new PseudoTerminal(['flow', 'run', flowFile(flow), ...args], options);

/** Leaves out what differs from run to run: times, ids, and the padding of columns. */
const steady = (lines: string[]) =>
  lines.map((line) =>
    line
      .replace(/ [\d.]+ m?s\b/g, ' T')
      .replace(/run \w{8}$/, 'run ID')
      .replace(/(?<=\S) +/g, ' '),
  );

test('each task and table has a live line, and what stays is the messages, the result and the advice', async () => {
  const source = await freshDatabase(
    postgres,
    `CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 1.5 AS n; CREATE TABLE held AS SELECT generate_series(1, 2000) AS n`,
  );
  const target = await freshDatabase(
    postgres,
    'CREATE TABLE a (n int); CREATE TABLE b (n int); CREATE TABLE held (n int)',
  );
  // A trigger that waits for this lock holds up the commit, after every row has been read.
  await target.run(`CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
    CREATE TRIGGER hold AFTER INSERT ON held EXECUTE FUNCTION hold(); SELECT pg_advisory_lock(1)`);
  const terminal = onTerminal({
    ...between(source, target),
    tasks: [
      say('hello', 'two\nlines', { level: 'WARN' }),
      group('Sequential', 'load', [transferTask('copy', { tables: ['a', 'b', 'held'], concurrency: 3 })]),
      say('after'),
    ],
  });
  const live = await terminal.showing(
    /a +loaded.*\n +b +failed.*In public.b.*…\n +held +running .*2,000 read.*\nRUNNING for/,
  );
  expect(steady(live).slice(3, 6)).toEqual([
    'hello SUCCESS T Log',
    'load RUNNING T Sequential',
    '  copy RUNNING T Transfer',
  ]);
  await target.run('SELECT pg_advisory_unlock(1)');

  expect(steady(await terminal.end(1))).toEqual([
    'tests.test run ID',
    'hello: warning: > two',
    'hello: warning: lines',
    'warning: Tasks not started : ["after"]',
    'hello SUCCESS T Log',
    'load FAILED T Sequential',
    '  copy FAILED T Transfer',
    '    a loaded T append: 1 row',
    expect.stringMatching(/^ {4}b failed T append/),
    expect.stringMatching(/^ {6}In public.b, column "n".*--allow round:n to round such values\.$/),
    '    held loaded T append: 2,000 rows',
    'after SKIPPED Log',
    expect.stringMatching(/^FAILED in T\. 3 tables: 2 loaded, 1 failed\. 2,00\d rows read, 2,001 changed$/),
    expect.stringMatching(/^error: Task copy failed: .* add --only copy:b,after /),
  ]);
  expect(terminal.raw).toMatch(COLOUR);
  expect(await target.count('held')).toBe(2000);
});

test('the plan of a dry run and the output of a shell step are shown', async () => {
  const database = await freshDatabase(postgres, 'CREATE TABLE a (n int)');
  const lines = await onTerminal({
    ...between(database, database),
    tasks: [
      transferTask('plan', { sourceTable: 'a', targetTable: 'b', loadMode: 'Create', dryRun: true }),
      {
        id: 'sh',
        type: 'io.kestra.plugin.scripts.shell.Commands',
        taskRunner: { type: `${CORE}.runner.Process` },
        commands: ['echo said'],
      },
    ],
  }).end(0);
  expect(lines).toEqual(
    expect.arrayContaining(['plan: Publish Route : create (the table does not exist)', 'sh: said']),
  );
});

test("users' text cannot control the terminal, and secrets stay masked", async () => {
  const text = '\x1b]0;title\x07\x1b[2J\x9b31m\u202e\rover';
  const database = await freshDatabase(postgres);
  const terminal = onTerminal(
    {
      ...between(database, database),
      tasks: [
        group(
          'ForEach',
          'loop',
          [
            say('tell', '{{ taskrun.value }}'),
            transferTask('copy', { sourceTable: '{{ taskrun.value }}', allowFailure: true }),
          ],
          {
            values: [text, "{{ secret('WORD') }}"],
          },
        ),
        { id: 'stop', type: `${CORE}.execution.Fail`, errorMessage: text },
      ],
    },
    { env: { NO_COLOR: '1', ...secrets({ WORD: 'Zq7xKVw3mT' }) } },
  );
  const screen = (await terminal.end(1)).join('\n');
  expect(screen).toContain(String.raw`> \u001b]0;title\u0007\u001b[2J\u009b31m\u202e\rover`);
  expect(screen).toContain('tell[xxxxx]: > xxxxx');
  for (const part of ['\x1b]', '\x07', '\x1b[2J', '\x9b', '\u202e', '\rover', 'Zq7xK'])
    expect(terminal.raw).not.toContain(part);
  expect(terminal.raw).not.toMatch(COLOUR);
});

test.for([
  { columns: 32, rows: 6 },
  { columns: 0, rows: 0 },
])(
  'a terminal of $columns by $rows shows what is running among hundreds of tasks, and Ctrl-C ends the run',
  async (size) => {
    const values = Array.from({ length: 300 }, (_, i) => `表${i}`.repeat(9));
    const quiet = { id: 'step', type: `${CORE}.execution.Fail`, condition: 'false' };
    const terminal = onTerminal(
      { tasks: [group('ForEach', 'loop', [quiet], { values }), pause('wait', 'PT10M')], finally: [say('tidy')] },
      size,
    );
    const live = await terminal.showing(/\nwait +RUNNING.*\n\.\.\. and \d+ more.*\nRUNNING for .*$/);
    // The title and the retry's warning are above the live lines, none of which has scrolled away.
    expect(live).toHaveLength(2 + (size.rows || 24) - 1);

    terminal.type(CTRL_C);
    const lines = steady(await terminal.end(1));
    expect(lines.filter((line) => line.includes('RUNNING'))).toEqual([]);
    expect(lines).toEqual(
      expect.arrayContaining(['tidy: > tidy', 'wait KILLED T Log', '... and 262 more: 262 SUCCESS', 'KILLED in T']),
    );
    expect(terminal.raw, 'the cursor is never hidden').not.toContain('\x1b[?25l');
  },
);

test('of hundreds of tables, each that failed is named in the end', async () => {
  const names = Array.from({ length: 200 }, (_, i) => `t${i}`);
  const source = await freshDatabase(postgres, names.map((name) => `CREATE TABLE ${name} AS SELECT 1 AS n`).join(';'));
  const target = await freshDatabase(postgres);
  const tasks = [transferTask('all', { tables: ['gone', 't*', 'lost'], loadMode: 'Create' })];
  const lines = steady(await onTerminal({ ...between(source, target), tasks }, { columns: 60, rows: 10 }).end(1));
  expect(await target.tables()).toHaveLength(200);
  expect(lines.filter((line) => /^ {2}\w+ (failed|running|waiting)/.test(line))).toEqual([
    '  gone failed',
    '  lost failed',
  ]);
  expect(lines).toContain('... and 160 more: 160 loaded');
  expect(lines.length).toBeLessThan(55);
});

test('a flow whose terminal is closed still runs its finally tasks', async () => {
  const flow = new KeptFlow({ tasks: [pause('wait', 'PT10M')], finally: [pause('slow', 'PT0.3S'), say('tidy')] });
  const terminal = new PseudoTerminal(['flow', 'run', flow.file], { env: flow.env });
  await terminal.showing(/wait +RUNNING/);
  terminal.hangUp();
  await flow.untilStates('KILLED');
  expect((await flow.runs())[0].tasks.at(-1)).toMatchObject({ label: 'tidy', state: 'SUCCESS' });
});

test('a second Ctrl-C ends the finally tasks too', async () => {
  const terminal = onTerminal({
    concurrency: { limit: 9 },
    tasks: [pause('wait', 'PT10M')],
    finally: [pause('slow', 'PT10M')],
  });
  for (const task of [/wait +RUNNING/, /slow +RUNNING/]) {
    await terminal.showing(task);
    terminal.type(CTRL_C);
  }
  await terminal.end(130);
});

test('flow schedule draws each of its runs', async () => {
  const triggers = [{ id: 'often', type: `${CORE}.trigger.Schedule`, cron: '* * * * * *', withSeconds: true }];
  const terminal = new PseudoTerminal(['flow', 'schedule', flowFile({ triggers, tasks: [say('tell')] })]);
  await terminal.showing(/^Next run of often[^]*(tell +SUCCESS.*\nSUCCESS in [^]*){2}/);
  terminal.type(CTRL_C);
  expect((await terminal.end(0)).at(-1)).toContain('The schedule is stopped');
});

test.for([
  [{ TERM: 'dumb' }, [], / -\|- /],
  [{}, ['--logformat', 'text'], / -\|- /],
  [{}, ['--logformat', 'json'], /^\{.*\}$/],
] as const)('with %j and %j a terminal gets the log', async ([env, args, form]) => {
  const terminal = onTerminal({ tasks: [say('tell')] }, { env }, ...args);
  expect(await terminal.end(0)).toEqual(Array(4).fill(expect.stringMatching(form)));
  expect(terminal.raw).not.toContain('\x1b');
});
