import {
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { AWKWARD, besideFlow, CORE, fail, group, pause, query, say, secrets } from '../flows/support.js';
import { rowferry, startRowferry } from '../support/index.js';
import { KeptFlow } from './support.js';

const MAY_FAIL = {
  inputs: [{ id: 'why', type: 'STRING', defaults: '' }],
  tasks: [
    say('first'),
    {
      id: 'check',
      type: `${CORE}.execution.Fail`,
      condition: "{{ inputs.why != '' }}",
      errorMessage: '{{ inputs.why }}',
    },
  ],
};
const WAITS = [say('first'), pause('wait', 'PT10M')];

function edit(
  path: string,
  change: (stored: { savedAt: number; format: number; owner: object; run: object }) => object,
): void {
  writeFileSync(path, JSON.stringify(change(JSON.parse(readFileSync(path, 'utf8')))));
}

test('lists the runs, shows one, and writes pages in which text stays text', async () => {
  const flow = new KeptFlow(MAY_FAIL);
  expect((await flow.history()).expectExit(0).stdout).toMatch(/^No run of tests.test is kept/);
  const good = (await flow.run(0)).field('Execution')!;
  const bad = (await flow.run(1, '--input', `why=\x1b[2J${AWKWARD}`, '--trigger-date', '2024-03-01')).field(
    'Execution',
  )!;

  const [, newest, oldest, ...rest] = (await flow.history()).expectExit(0).stdout.split('\n');
  expect(newest).toMatch(new RegExp(`^${bad.slice(0, 8)} .* FAILED .*Task check failed: \\\\u001b\\[2J`));
  expect([oldest, ...rest]).toEqual([expect.stringMatching(new RegExp(`^${good.slice(0, 8)} .* SUCCESS `)), '']);
  expect((await flow.history('--limit', '1')).stdout).toMatch(/FAILED.*\n1 older run left out/);
  expect((await flow.history('last')).stdout).toMatch(
    new RegExp(`^Run ${bad} .*\n.*scheduled for 2024-03-01T[^]*check +FAILED`),
  );
  expect(await flow.runs(good.slice(0, 6))).toMatchObject([
    { id: good, file: flow.file, tasks: [{ label: 'first', state: 'SUCCESS' }, {}] },
  ]);
  expect((await flow.history('zz')).expectExit(1).stderr).toContain('has no run "zz"');
  expect((await flow.history('')).expectExit(1).stderr).toContain('2 runs have an id that starts with');

  const path = besideFlow(flow.file, 'page.html');
  for (const [args, content] of [
    [[], /<h2>Duration<\/h2>[^]*<i class="good"[^]*<i class="bad"[^]*<h2>Rows changed/],
    [['last'], /class="task bad"/],
  ] as const) {
    (await flow.history(...args, '--report', path)).expectExit(0);
    const page = readFileSync(path, 'utf8');
    expect(page).toMatch(content);
    expect(page).toContain('&#60;b&#62;');
    expect(page).not.toMatch(/<b>|<script|\b(src|href)=/);
  }
});

test('tells runs that are under way, queued, stopped and killed apart', async () => {
  const flow = new KeptFlow({ concurrency: { limit: 1 }, tasks: WAITS });
  flow.env.TMPDIR = flow.state;
  const first = flow.start();
  await flow.untilStates('RUNNING');
  const second = flow.start();
  await second.waitFor(/so this run waits/);
  await flow.untilStates('QUEUED', 'RUNNING');
  second.kill('SIGINT');
  await second.done;
  first.kill('SIGSTOP');
  expect(await flow.states()).toEqual(['KILLED', 'RUNNING']);
  first.kill('SIGKILL');
  await first.done;
  expect(await flow.runs()).toMatchObject([
    { state: 'KILLED', cause: 'Stopped by SIGINT.', tasks: [] },
    { state: 'KILLED', cause: expect.stringContaining('SIGKILL'), tasks: [{ state: 'SUCCESS' }, { state: 'KILLED' }] },
  ]);

  const [killed] = flow.records();
  edit(killed, (stored) => ({ ...stored, owner: { ...stored.owner, pid: process.pid } }));
  expect((await flow.states())[1], 'another process has its id').toBe('KILLED');
  const elsewhere = (ageMs: number) =>
    edit(killed, (stored) => ({ ...stored, savedAt: Date.now() - ageMs, owner: { machine: 'another', pid: 1 } }));
  elsewhere(0);
  expect((await flow.states())[1], 'another machine saved it just now').toBe('RUNNING');
  elsewhere(600_000);
  expect((await flow.states())[1], 'another machine has fallen silent').toBe('KILLED');
});

test('shows the runs that the concurrency limit cancelled, and prunes none that is under way', async () => {
  const flow = new KeptFlow({ concurrency: { limit: 1, behavior: 'CANCEL' }, tasks: WAITS });
  flow.env.TMPDIR = flow.state;
  await flow.start().waitFor(/Attempt 1 failed/);
  await flow.run(0);
  await flow.run(0, '--keep-runs', '1');
  await flow.untilStates('CANCELLED', 'RUNNING');
  expect((await flow.runs())[0].cause).toContain('concurrency limit');
});

test('shows a scheduled run that failed before its first task', async () => {
  const triggers = [{ id: 'often', type: `${CORE}.trigger.Schedule`, cron: '* * * * * *', withSeconds: true }];
  const flow = new KeptFlow({ triggers, tasks: [say('tell', "{{ secret('WORD') }}")] }, { '.env': 'WORD=sesame' });
  const envFile = besideFlow(flow.file, '.env');
  const schedule = startRowferry(['flow', 'schedule', flow.file, '--secrets-file', envFile], { env: flow.env });
  await schedule.waitFor(/Flow State : SUCCESS/);
  writeFileSync(envFile, '');
  await schedule.waitFor(/Missing secrets/);
  schedule.kill('SIGTERM');
  (await schedule.done).expectExit(0);
  const runs = await flow.runs();
  expect(runs[0]).toMatchObject({
    state: 'FAILED',
    cause: expect.stringContaining('Missing secrets: WORD'),
    tasks: [],
  });
  expect(runs.at(-1)).toMatchObject({ state: 'SUCCESS', triggerDate: expect.stringMatching(/\.000Z$/) });
});

test('follows a flow to another file, and still answers when the file is invalid or gone', async () => {
  const flow = new KeptFlow(MAY_FAIL);
  await flow.run(0);
  const copy = besideFlow(flow.file, 'copy.yaml');
  copyFileSync(flow.file, copy);
  (await rowferry(['flow', 'run', copy], { env: flow.env })).expectExit(0);
  expect((await flow.history()).stdout).toMatch(/ File .*\n.*copy\.yaml.*\n.*flow\.yaml/);

  writeFileSync(flow.file, 'tasks: [');
  await flow.run(10);
  expect((await flow.history()).expectExit(0).stderr).toContain('is not a valid flow');
  rmSync(flow.file);
  expect(await flow.runs()).toMatchObject([
    { state: 'FAILED', cause: expect.stringContaining('flow.yaml') },
    { state: 'SUCCESS' },
    { state: 'SUCCESS' },
  ]);
  (await rowferry(['flow', 'history', besideFlow(flow.file, 'never.yaml')], { env: flow.env })).expectExit(10);
});

test('stores no secret in any spelling, and no input, output or message, in files that only the user can read', async () => {
  const secret = 'Zq7xK "/+\n&é Vw3mT';
  const stop = (id: string, errorMessage: string) => ({
    id,
    type: `${CORE}.execution.Fail`,
    errorMessage,
    allowFailure: true,
  });
  const flow = new KeptFlow(
    {
      inputs: [
        { id: 'token', type: 'SECRET' },
        { id: 'plain', type: 'STRING' },
      ],
      tasks: [
        query('row', "SELECT 'Da' || 'ta9' AS cell", { target: 'duckdb:a.duckdb' }),
        say('tell', '{{ outputs.row.vars.row.cell }} {{ inputs.plain }}'),
        group('ForEach', 'loop', [stop('each', '{{ taskrun.value }}')], {
          values: ["{{ secret('WORD') }}", '{{ inputs.token }}', 'mysql://app:Lo0pPw@db/shop'],
        }),
        stop('json', "{{ secret('WORD') | toJson }}"),
        stop('encoded', `${Buffer.from(secret).toString('base64')} ${encodeURIComponent(secret)}`),
        {
          id: 'table',
          type: 'rowferry.Export',
          source: 'duckdb:a.duckdb',
          sourceTable: '{{ inputs.token }}',
          fileOutput: 'x.csv',
        },
      ],
    },
    {},
    secrets({ WORD: secret }),
  );
  const run = await flow.run(1, '--input', 'token=Hy9pL7', '--input', 'plain=In5put');
  expect(run.output).toContain('Data9 In5put');

  const paths = readdirSync(flow.state, { recursive: true, encoding: 'utf8' }).map((name) => join(flow.state, name));
  for (const path of paths) expect(statSync(path).mode & 0o077, path).toBe(0);
  const stored = paths
    .filter((path) => statSync(path).isFile())
    .map((path) => readFileSync(path, 'utf8'))
    .join();
  expect(stored).toMatch(/"each\[xxxxx\]".*"each\[mysql:\/\/app:xxxxx@db\/shop\]".*"name":"xxxxx"/);
  expect(stored).not.toMatch(/Zq7xK|Vw3mT|WnE3eE|Hy9pL|Lo0pPw|Data9|In5put/);
});

describe('the state folder', () => {
  test('keeps every one of several runs at once, and then only the newest', async () => {
    const flow = new KeptFlow(MAY_FAIL);
    const ids = (await Promise.all([1, 2, 3, 4].map(() => flow.run(0)))).map((run) => run.field('Execution'));
    expect((await flow.runs()).map(({ id }) => id).sort()).toEqual(ids.sort());
    await flow.run(0, '--keep-runs', '0');
    expect(flow.records()).toHaveLength(4);
    const newest = flow.records().at(-1);
    flow.env.ROWFERRY_KEEP_RUNS = '2';
    const last = (await flow.run(0)).field('Execution')!;
    expect(flow.records()).toEqual([newest, expect.stringContaining(last)]);
    truncateSync(newest!, 100_000_001);
    await flow.run(0, '--keep-runs', '9');
    expect(flow.records(), 'the limit in bytes').toEqual([expect.stringContaining(last), expect.any(String)]);
    expect((await flow.run(2, '--keep-runs', '-1')).error).toContain('whole number');
  });

  test('shows the other runs beside one that is damaged or too new', async () => {
    const flow = new KeptFlow(MAY_FAIL);
    await Promise.all([1, 2, 3, 4].map(() => flow.run(0)));
    const [cut, hollow, newer] = flow.records();
    writeFileSync(cut, readFileSync(cut, 'utf8').slice(0, 99));
    edit(hollow, (stored) => ({ ...stored, run: { ...stored.run, tasks: [null] } }));
    edit(newer, (stored) => ({ ...stored, format: 2 }));
    expect(await flow.states()).toEqual(['SUCCESS']);
    expect((await flow.history()).stderr.match(/damaged|newer release/g)).toEqual([
      'newer release',
      'damaged',
      'damaged',
    ]);
  });

  test('gets one warning if it cannot be written, and changes no exit code', async () => {
    const flow = new KeptFlow({ tasks: [fail('harmless', { allowFailure: true })] });
    flow.env.XDG_STATE_HOME = flow.file;
    const { log } = await flow.run(0);
    expect(log.filter(({ message }) => message.startsWith('Cannot keep this run'))).toMatchObject([
      { level: 'WARNING' },
    ]);
    expect((await flow.history()).expectExit(1).stderr).toContain('Cannot read the history');
  });

  test('is in the home folder if XDG_STATE_HOME is not an absolute path', async () => {
    const flow = new KeptFlow(MAY_FAIL);
    Object.assign(flow.env, { XDG_STATE_HOME: 'relative', HOME: flow.state });
    await flow.run(0);
    expect(existsSync(join(flow.state, '.local/state/rowferry/runs/tests~test'))).toBe(true);
  });
});
