import { expect, test } from 'vitest';
import { mysql, postgres } from '../support/index.js';
import { past, Proxy } from '../support/proxy.js';
import { MID_LOAD_BYTES, OLD_ROWS, promptly, Scene, TINY } from '../support/scene.js';
import {
  between,
  flowFile,
  group,
  outputsOf,
  runFlow,
  said,
  say,
  show,
  startFlow,
  states,
  transferTask,
} from './support.js';

const retry = { type: 'constant', interval: 'PT0.05S', maxAttempts: 2 };
// Without a key, nothing but the receipt stops a second Append.
const KEYLESS = {
  from: mysql,
  to: postgres,
  table: 'CREATE TABLE items (id INT, code INT, pad VARCHAR(2000))',
  ...TINY,
};

test.for([{ sourceTable: 'items' }, { tables: ['items'] }])(
  'a retried Append of %j whose commit reply was lost loads once',
  async (rows) => {
    const scene = await Scene.set(KEYLESS);
    const [observer, proxy] = [await scene.session(), await Proxy.before(scene.target)];
    void proxy
      .hold(
        async (link, direction) =>
          direction === 'down' && /\bCOMMIT\b/i.test(link.request) && (await observer.count('items')) > OLD_ROWS,
      )
      .then(() => proxy.cut());
    const tasks = [
      transferTask('load', { ...rows, targetTls: 'off', retry: { ...retry, warningOnRetry: true } }),
      show('load'),
    ];
    const run = (await runFlow({ ...between(scene.source, proxy), tasks })).expectExit(0);
    expect(outputsOf(run, 'load').vars).toMatchObject({ status: 'skipped', totalRows: TINY.rows });
    expect(states(run).load).toBe('WARNING');
    await scene.expectAppendedOnce();
  },
);

test('each execution and each turn of a loop has a key of its own', async () => {
  const scene = await Scene.set(KEYLESS);
  const loop = group(
    'ForEach',
    'loop',
    [transferTask('load', { sourceTable: 'items' }), say('rows', '{{ outputs.load[taskrun.value].vars.status }}')],
    { values: [1, 2] },
  );
  const file = flowFile({ ...between(scene.source, scene.target), retry, tasks: [loop] });
  for (let i = 0; i < 2; i++) expect(said((await runFlow(file)).expectExit(0))).toEqual(['loaded', 'loaded']);
  expect(await scene.target.count('items')).toBe(OLD_ROWS + 4 * TINY.rows);
});

test('a timeout ends each attempt, and then the errors run', async () => {
  const scene = await Scene.set({ from: postgres, to: mysql, ...TINY });
  const proxy = await Proxy.before(scene.source);
  proxy.stall();
  const run = await runFlow({
    ...between(proxy, scene.target),
    tasks: [transferTask('load', { sourceTable: 'items', loadMode: 'Truncate', timeout: 'PT0.7S', retry })],
    errors: [say('error', '{{ outputs.load.vars.error }}')],
  });
  expect(run.expectExit(1).output).toMatch(/Attempt 1 failed, .* It timed out after PT0.7S/);
  expect(said(run)).toEqual(['It timed out after PT0.7S.']);
  await scene.expectOldRows();
});

test('Ctrl-C amid the rows ends the runner, keeps the old rows, and runs only finally', async () => {
  const scene = await Scene.set({ from: mysql, to: postgres });
  const proxy = await Proxy.before(scene.source);
  const held = proxy.hold(past(MID_LOAD_BYTES, 'down'));
  const running = startFlow(
    flowFile({
      ...between(proxy, scene.target),
      tasks: [
        transferTask('load', { sourceTable: 'items', loadMode: 'Truncate', retry, allowFailure: true }),
        say('next'),
      ],
      errors: [say('error')],
      finally: [say('last')],
    }),
  );
  await Promise.race([held, running.done]);
  running.kill('SIGINT');
  const run = (await promptly(running)).expectExit(1);
  expect(said(run)).toEqual(['last']);
  expect([states(run).load, run.word('Flow State')]).toEqual(['KILLED', 'KILLED']);
  proxy.release();
  await scene.expectNoSessions();
  await scene.expectOldRows();
});
