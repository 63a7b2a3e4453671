import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startRowferry } from '../support/index.js';
import {
  besideFlow,
  CORE,
  fail,
  type Fields,
  flowFile,
  group,
  pause,
  runFlow,
  said,
  say,
  startFlow,
  states,
} from './support.js';

test('tasks run in order, with inputs, variables, defaults, conditions and loops', async () => {
  const run = await runFlow(
    {
      inputs: [
        { id: 'count', type: 'INT', defaults: 1 },
        { id: 'ids', type: 'ARRAY' },
        { id: 'note', type: 'STRING', required: false },
      ],
      variables: { place: { name: 'depot' } },
      pluginDefaults: [{ type: `${CORE}.log`, values: { level: 'WARN' } }],
      tasks: [
        say('first', "{{ flow.id }} {{ vars.place.name }} {{ inputs.note ?? 'none' }}"),
        say('many', 'many', { runIf: '{{ inputs.count > 9 }}', level: 'debug' }),
        say('few', 'few', { runIf: '{{ inputs.count <= 9 }}' }),
        say('off', "{{ secret('NOT_NEEDED') }}", { disabled: true }),
        fail('allowed', { allowFailure: true }),
        group(
          'ForEach',
          'outer',
          [
            say('id', '{{ taskrun.value }}'),
            group('ForEach', 'inner', [say('n', '{{ taskrun.value }}')], { values: [1, 2, 1] }),
          ],
          { values: '{{ inputs.ids }}' },
        ),
      ],
      errors: [say('error')],
      finally: [say('last')],
    },
    ['--input', 'count=10', '--input', 'ids=["a=b", 9007199254740993]'],
  );
  expect(said(run.expectExit(0))).toEqual([
    'test depot none',
    'many',
    'a=b',
    '1',
    '2',
    '9007199254740993',
    '1',
    '2',
    'last',
  ]);
  expect(states(run)).toMatchObject({ few: 'SKIPPED', allowed: 'WARNING', 'n[a=b][2]': 'SUCCESS' });
  expect(run.log.filter(({ message }) => /^> (many|last)/.test(message)).map(({ level }) => level)).toEqual([
    'DEBUG',
    'WARNING',
  ]);
  expect(run.word('Flow State')).toBe('WARNING');
});

test('Parallel, Dag and ForEach keep to their limits, and the report nests each task in its group', async () => {
  const busy = (id: string, text = id) => [
    say(`${id}_in`, `+${text}`),
    pause(`${id}_wait`, 'PT0.02S'),
    say(`${id}_out`, `-${text}`),
  ];
  const lanes = (...ids: string[]) => ids.map((id) => group('Sequential', id, busy(id)));
  const [d1, d2, d3] = lanes('d1', 'd2', 'd3');
  const file = flowFile({
    tasks: [
      group('Parallel', 'limited', lanes('p1', 'p2', 'p3', 'p4'), { concurrent: 2 }),
      group('Parallel', 'unlimited', lanes('u1', 'u2', 'u3')),
      group('Dag', 'dag', [{ task: d3, dependsOn: ['d1', 'd2'] }, { task: d1 }, { task: d2 }]),
      group('ForEach', 'loop', busy('f', 'f{{ taskrun.value }}'), { values: [1, 2, 3, 4], concurrencyLimit: 3 }),
    ],
  });
  const report = besideFlow(file, 'run.html');
  const events = said((await runFlow(file, ['--report', report])).expectExit(0));
  const mostAtOnce = (letter: string) => {
    let open = 0;
    return Math.max(
      ...events.filter((event) => event[1] === letter).map((event) => (open += event[0] === '+' ? 1 : -1)),
    );
  };
  expect(['p', 'u', 'd', 'f'].map(mostAtOnce)).toEqual([2, 3, 2, 3]);
  expect(events.filter((event) => event[1] === 'd').slice(4)).toEqual(['+d3', '-d3']);
  const rows = [...readFileSync(report, 'utf8').matchAll(/>(\w+) <small>/g)].map(([, label]) => label);
  expect(rows.slice(0, 7)).toEqual(['limited', 'p1', 'p1_in', 'p1_wait', 'p1_out', 'p2', 'p2_in']);
});

test('a failure stops what follows or depends on it, and runs the handlers from the inside out', async () => {
  const run = await runFlow({
    tasks: [
      group('Sequential', 'tolerated', [fail('harmless')], { allowFailure: true }),
      group('ForEach', 'no_list', [say('never0')], {
        values: '{{ flow.id }}',
        allowFailure: true,
        finally: [say('after_no_list')],
      }),
      group(
        'ForEach',
        'loop',
        [say('turn', '{{ taskrun.value }}'), fail('second', { runIf: '{{ taskrun.value == 2 }}' })],
        { values: [1, 2, 3], allowFailure: true },
      ),
      group(
        'Parallel',
        'both',
        [
          group('Dag', 'dag', [
            { task: fail('broken') },
            { task: say('never1'), dependsOn: ['broken'] },
            { task: say('never2'), dependsOn: ['never1'] },
            { task: say('independent') },
          ]),
          say('sibling'),
        ],
        { concurrent: 1, errors: [say('inner_error')], finally: [say('inner_finally')] },
      ),
      say('never3'),
    ],
    errors: [say('outer_error', '{{ outputs.broken.vars.error }}')],
    finally: [say('outer_finally')],
  });
  expect(said(run.expectExit(1))).toEqual([
    ...['after_no_list', '1', '2', 'independent', 'sibling', 'inner_error', 'inner_finally'],
    expect.stringContaining('Cannot order'),
    'outer_finally',
  ]);
  expect(run.error).toMatch(/^Task broken failed: .* add --only broken$/);
});

test("a group's retry reaches its tasks, and its timeout is a failure, even in its finally", async () => {
  const retry = { type: 'exponential', interval: 'PT0.01S', maxInterval: 'PT0.03S', maxAttempts: 4 };
  const run = await runFlow({
    tasks: [
      group('Sequential', 'retried', [fail('again')], { retry, allowFailure: true }),
      group('Sequential', 'slow', [pause('long', 'PT1H'), say('never')], {
        timeout: 'PT0.05S',
        allowFailure: true,
        errors: [say('timed_out')],
      }),
      group('Sequential', 'slow_end', [say('quick')], { timeout: 'PT0.3S', finally: [pause('longer', 'PT1H')] }),
    ],
    errors: [say('error')],
  });
  const waits = run.log
    .filter(({ table }) => table === 'again')
    .flatMap(({ message }) => /next is in (\d+) ms/.exec(message)?.[1] ?? []);
  expect(waits).toEqual(['10', '20', '30']);
  expect(said(run.expectExit(1))).toEqual(['timed_out', 'quick', 'error']);
  expect(states(run)).toMatchObject({ slow: 'WARNING', long: 'KILLED', slow_end: 'FAILED' });
  expect(run.output).toMatch(/Task slow : .* It timed out after PT0.05S/);
});

test('finally runs after Ctrl-C during errors', async () => {
  const running = startFlow(
    flowFile({ tasks: [fail('broken')], errors: [pause('long', 'PT1H')], finally: [say('last')] }),
  );
  await running.waitFor(/Attempt 1 failed/);
  running.kill('SIGINT');
  expect(said((await running.done).expectExit(1))).toEqual(['last']);
});

test('--only runs the chosen tasks with the handlers around them', async () => {
  const file = flowFile({
    tasks: [
      say('a', "{{ secret('NOT_NEEDED') }}"),
      group('Sequential', 'around', [say('b'), say('c')], { finally: [say('around_finally')] }),
      group('Sequential', 'apart', [say('d')], { finally: [say('apart_finally')] }),
      group('Sequential', 'whole', [say('e')]),
    ],
    finally: [say('last')],
  });
  expect(said((await runFlow(file, ['--only', 'whole,c'])).expectExit(0))).toEqual([
    'c',
    'around_finally',
    'e',
    'last',
  ]);
});

test('at its concurrency limit, a run fails, is cancelled, or waits its turn', async () => {
  const id = randomUUID();
  const start = (behavior: string, task: Fields) =>
    startFlow(flowFile({ id, concurrency: { limit: 1, behavior }, tasks: [task], finally: [say('last')] }));
  const holder = start('QUEUE', pause('long', 'PT1H'));
  await holder.waitFor(/Attempt 1 failed/);
  const [failed, cancelled, queued] = ['FAIL', 'CANCEL', 'QUEUE'].map((behavior) => start(behavior, say('ran')));
  expect((await failed.done).expectExit(1).error).toContain('concurrency limit of 1');
  expect((await cancelled.done).expectExit(0).word('Flow State')).toBe('CANCELLED');
  expect([await failed.done, await cancelled.done].flatMap(said)).toEqual([]);
  await queued.waitFor(/this run waits/);
  expect(queued.output()).not.toContain('> ran');
  holder.kill('SIGINT');
  expect(said((await holder.done).expectExit(1))).toEqual(['last']);
  expect(said((await queued.done).expectExit(0))).toEqual(['ran', 'last']);
});

test('what cannot run is refused by name before anything starts', async () => {
  const file = flowFile({
    tasks: [say('first'), { id: 'get', type: `${CORE}.http.Download` }, say('loud', '{{ flow.id | upper }}')],
  });
  const needy = flowFile({
    inputs: [{ id: 'day', type: 'DATE' }],
    tasks: [say('first'), say('late', "{{ secret('ABSENT') }}")],
  });
  const [foreign, validated, noInput, noSecret] = await Promise.all([
    runFlow(file),
    startRowferry(['flow', 'validate', file]).done,
    runFlow(needy),
    runFlow(needy, ['--input', 'day=2024-02-29']),
  ]);
  for (const { output } of [foreign.expectExit(10), validated.expectExit(0)]) {
    expect(output).toContain(`${file}:8:5: The task type ${CORE}.http.Download needs Kestra.`);
    expect(output).toContain(`${file}:11:5: The filter "upper" needs Kestra.`);
  }
  expect(noInput.expectExit(2).error).toContain('Add --input day=VALUE');
  expect(noSecret.expectExit(10).error).toContain('Set SECRET_ABSENT');
  expect([foreign, noInput, noSecret].flatMap(said)).toEqual([]);
});

test('a schedule fires in its time zone, never overlaps, outlives a failure, and stops on SIGTERM', async () => {
  const trigger = (id: string, fields: Fields) => ({ id, type: `${CORE}.trigger.Schedule`, ...fields });
  const file = flowFile({
    inputs: [{ id: 'by', type: 'STRING', defaults: 'hand' }],
    triggers: [
      trigger('often', { cron: '* * * * * *', withSeconds: true, inputs: { by: 'clock' } }),
      trigger('yearly', { cron: '0 9 1 7 *', timezone: 'Asia/Kathmandu' }),
      trigger('off', { cron: '* * * * *', disabled: true }),
    ],
    tasks: [say('in', '{{ inputs.by }} {{ trigger.date }}'), pause('wait', 'PT1.1S'), fail('broken')],
    finally: [say('out')],
  });
  const running = startRowferry(['flow', 'schedule', file]);
  await running.waitFor(/> clock[^]*> clock/);
  running.kill('SIGTERM');
  const run = (await running.done).expectExit(0);
  const onTheSecond = expect.stringMatching(/^clock \d{4}-.*\.000Z$/);
  expect(said(run).slice(0, 4)).toEqual([onTheSecond, 'out', onTheSecond, 'out']);
  expect(run.output).toMatch(/is passed over[^]*Task broken failed/);
  expect(run.field('Next run of yearly')).toMatch(/-07-01T03:15:00.000Z$/);
  expect(run.field('Next run of off')).toBeUndefined();
});
