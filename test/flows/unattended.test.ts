import { expect, onTestFinished, test } from 'vitest';
import { KeptFlow } from '../history/support.js';
import { freshDatabase, postgres, startRowferry } from '../support/index.js';
import { request } from './meaning/case.js';
import { startWebhook } from './meaning/webhook.js';
import { CORE, secrets, transferTask } from './support.js';

test('a scheduled flow that fails posts its cause to a webhook, and its history shows that run', async () => {
  const database = await freshDatabase(
    postgres,
    `CREATE TABLE prices AS SELECT 1 AS id, 1.2345 AS "net ""price""";
    CREATE TABLE copy (id int, "net ""price""" numeric(10, 2)); INSERT INTO copy VALUES (7, 7)`,
  );
  const { url, calls, stop } = await startWebhook();
  onTestFinished(stop);
  const address = "{{ secret('DATABASE') }}";
  const body = '{"at": "{{ trigger.date }}", "run": "{{ execution.id }}", "cause": "{{ errorLogs()[0].message }}"}';
  const flow = new KeptFlow({
    triggers: [{ id: 'often', type: `${CORE}.trigger.Schedule`, cron: '*/2 * * * * *', withSeconds: true }],
    tasks: [transferTask('prices', { source: address, target: address, sourceTable: 'prices', targetTable: 'copy' })],
    errors: [request('alert', '', { uri: "{{ secret('ALERT_URL') }}", body })],
  });
  const env = { ...flow.env, ...secrets({ DATABASE: database.url, ALERT_URL: `${url}/take/T0KEN` }) };
  const schedule = startRowferry(['flow', 'schedule', flow.file], { env });
  await schedule.waitFor(/Flow State : FAILED/);
  schedule.kill('SIGTERM');
  const { output } = await schedule.done;

  const { at, run, cause } = JSON.parse(calls[0].body);
  expect(cause).toMatch(/net .*price.*1\.2345|1\.2345.*net .*price/);
  expect(await database.rows('SELECT * FROM copy')).toEqual([['7', '7.00']]);
  expect((await flow.runs()).at(-1)).toMatchObject({
    id: run,
    state: 'FAILED',
    triggerDate: at,
    cause: expect.stringContaining(cause),
  });
  const listed = (await flow.history()).expectExit(0).stdout;
  expect(listed).toMatch(new RegExp(`${run.slice(0, 8)} .* FAILED`));
  const shown = (await flow.history(run)).expectExit(0).stdout;
  expect(shown).toMatch(/alert +SUCCESS/);
  expect(output + listed + shown).not.toContain('T0KEN');
});
