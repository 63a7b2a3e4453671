import { expect, test } from 'vitest';
import { freshDatabase, postgres } from '../support/index.js';
import { fail, flowFile, group, query, runFlow, said, say } from './support.js';

test('a failed flow names the tasks that did not start, and the advised --only runs them', async () => {
  const file = flowFile({
    inputs: [{ id: 'broken', type: 'BOOLEAN', defaults: true }],
    tasks: [
      say('done'),
      group('Sequential', 'tolerated', [fail('harmless'), say('given_up')], { allowFailure: true }),
      group('Dag', 'dag', [
        { task: fail('customers', { runIf: '{{ inputs.broken }}' }) },
        { task: say('invoices'), dependsOn: ['customers'] },
      ]),
      group('Sequential', 'later', [say('a'), say('b'), say('off', 'off', { disabled: true })]),
      say('report', '{{ outputs.done }}'),
    ],
  });
  const failed = (await runFlow(file)).expectExit(1);
  expect(failed.field('Tasks not started')).toBe('["invoices","a","b","report"]');
  const advised = /To finish the flow, add --only (\S+)/.exec(failed.error)![1];
  const finished = (await runFlow(file, ['--only', advised, '--input', 'broken=false'])).expectExit(0);
  expect(said(finished)).toEqual(['invoices', 'a', 'b']);

  const narrowed = (await runFlow(file, ['--only', 'customers,b'])).expectExit(1);
  expect(narrowed.error).toContain('To finish the flow, add --only customers,b or');
});

test('no --only is advised that would pass over a task whose condition failed', async () => {
  const tasks = [group('Parallel', 'both', [say('load', 'load', { runIf: "{{ 'x' > 1 }}" }), fail('other')])];
  expect((await runFlow({ tasks })).expectExit(1).error).toMatch(/^Task load failed: Cannot order "x" and "1"\.$/);
});

test('a task without a password is pointed to secrets, and not to a variable that it does not inherit', async () => {
  const url = new URL((await freshDatabase(postgres)).url);
  const env = {
    ROWFERRY_TARGETPASSWORD: decodeURIComponent(url.password),
    SECRET_PASSWORD: btoa(decodeURIComponent(url.password)),
  };
  url.password = '';
  const run = (more = {}) => runFlow({ tasks: [query('ask', 'SELECT 1', { target: url.href, ...more })] }, [], env);
  const { error } = (await run()).expectExit(1);
  expect(error).toContain("give its password in the task's targetPassword (use secret('NAME') with --secrets-file");
  expect(error).not.toContain('ROWFERRY_TARGETPASSWORD');
  (await run({ targetPassword: "{{ secret('PASSWORD') }}" })).expectExit(0);
});
