import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { rowferry } from '../support/index.js';
import { failure, request, shell, subflow, TWICE } from './meaning/case.js';
import { startWebhook } from './meaning/webhook.js';
import { besideFlow, type Fields, flowFile, runFlow, said, say, secrets, startFlow, states } from './support.js';

/* What is particular to `flow run` in Kestra's own task types. meaning.test.ts has what all engines share. */

async function webhook() {
  const started = await startWebhook();
  onTestFinished(started.stop);
  return started;
}

const child = (id: string, fields: Fields) => stringify({ id, namespace: 'tests', ...fields });

describe('a request', () => {
  test('that fails names its status and its server, and not the path', async () => {
    const { url } = await webhook();
    const run = await runFlow({ variables: { hook: url }, tasks: [request('alert', 'refuse/T0KEN')] });
    expect(run.expectExit(1).error).toContain(`POST to ${url} got status 500: out of order`);
    expect(run.output).not.toContain('T0KEN');
  });

  test('to a server that is down names the cause', async () => {
    const { url, stop } = await webhook();
    stop();
    const run = await runFlow({ variables: { hook: url }, tasks: [request('alert', 'take/a')] });
    expect(run.expectExit(1).error).toContain('ECONNREFUSED');
  });

  test.for([
    ['hooks.example/a', 'starts with http:// or https://'],
    ['file:///etc/hostname', 'starts with http:// or https://'],
    ['http://me:Pw7x@127.0.0.1:1/', 'options.auth'],
  ])('to %s is refused', async ([uri, advice]) => {
    const run = await runFlow({ tasks: [request('alert', '', { uri })] });
    expect(run.expectExit(1).error).toContain(advice);
    expect(run.output).not.toContain('Pw7x');
  });

  test('cannot be given another header through a value', async () => {
    const { url, calls } = await webhook();
    const headers = { 'X-Note': 'a\r\nX-Forged: 1' };
    (await runFlow({ variables: { hook: url }, tasks: [request('alert', 'take/a', { headers })] })).expectExit(1);
    expect(calls).toEqual([]);
  });
});

describe('a command', () => {
  test("runs in the flow's folder, without the secrets of other tasks, and masks its own", async () => {
    const commands = [
      'cat note.txt',
      'echo "> [$SECRET_OTHER$ROWFERRY_TARGET] $KEPT"',
      "echo {{ secret('OWN') }} >&2; exit 4",
    ];
    const file = flowFile({ tasks: [shell('step', commands, { taskRunner: undefined })] }, { 'note.txt': '> read\n' });
    const run = await runFlow(file, [], {
      ...secrets({ OWN: 'hunter22', OTHER: 'o' }),
      ROWFERRY_TARGET: 't',
      KEPT: 'k',
    });
    expect(said(run.expectExit(1))).toEqual(['read', '[] k']);
    expect(run.error).toContain('It ended with exit code 4. Its last line on stderr was: xxxxx');
    expect(run.output).not.toContain('hunter22');
  });

  test('goes on past a failure without failFast', async () => {
    const run = await runFlow({ tasks: [shell('step', ['false', 'echo "> on"'], { failFast: false })] });
    expect(said(run.expectExit(0))).toEqual(['on']);
  });

  test('is stopped with all that it started', async () => {
    const file = flowFile({ tasks: [shell('step', ['sleep 600 & echo $! > pid', 'echo started', 'wait'])] });
    const running = startFlow(file);
    await running.waitFor(/started/);
    running.kill('SIGTERM');
    expect(states(await running.done).step).toBe('KILLED');
    const status = `/proc/${readFileSync(besideFlow(file, 'pid'), 'utf8').trim()}/cmdline`;
    await vi.waitFor(() => expect(() => expect(readFileSync(status, 'utf8')).toContain('sleep')).toThrow(), 10_000);
  });

  test('whose interpreter is missing says so', async () => {
    const run = await runFlow({ tasks: [shell('step', ['true'], { interpreter: ['/absent/bash', '-c'] })] });
    expect(run.expectExit(1).error).toContain('Cannot start /absent/bash');
  });
});

describe('a subflow', () => {
  const GREETS = child('greets', {
    inputs: [{ id: 'who', type: 'STRING' }],
    tasks: [say('hello', '{{ inputs.who }}')],
  });

  test('is found by its id among files of any kind, and its tasks are named after the caller', async () => {
    const beside = { 'other.yml': GREETS, 'broken.yaml': '{', 'list.yaml': '- 1' };
    const run = await runFlow(flowFile({ tasks: [subflow('call', 'greets', { inputs: { who: 'you' } })] }, beside));
    expect(said(run.expectExit(0))).toEqual(['you']);
    expect(states(run)).toEqual({ 'call/hello': 'SUCCESS', call: 'SUCCESS' });
  });

  test('that fails gives its cause, and no advice to repeat the tasks that succeeded', async () => {
    const beside = { 'b.yaml': child('b', { tasks: [say('first'), failure('stop', { errorMessage: 'too few' })] }) };
    const run = await runFlow(flowFile({ tasks: [subflow('call', 'b')] }, beside));
    expect(run.expectExit(1).error).toBe('Task call/stop failed: too few');
  });

  test('is stopped by the timeout of its task, and runs its finally', async () => {
    const beside = { 'b.yaml': child('b', { tasks: [shell('waits', ['sleep 600'])], finally: [say('last')] }) };
    const run = await runFlow(flowFile({ tasks: [subflow('call', 'b', { timeout: 'PT0.5S' })] }, beside));
    expect(states(run.expectExit(1))).toMatchObject({ 'call/waits': 'KILLED', call: 'FAILED' });
    expect(said(run)).toEqual(['last']);
  });

  test.for<[string, Fields, Record<string, string>]>([
    ['holds the flow tests.b, so calling it needs Kestra', {}, {}],
    ['tests.test would call itself', {}, { 'b.yaml': child('b', { tasks: [subflow('back', 'test')] }) }],
    ['Name the right one greets.yaml', { flowId: 'greets' }, { '1.yaml': GREETS, '2.yaml': GREETS }],
    ['needs the input "who"', { flowId: 'greets' }, { 'greets.yaml': GREETS, 'greets.kestra.yaml': GREETS }],
    ['no input "whom". Did you mean "who"?', { flowId: 'greets', inputs: { who: 1, whom: 1 } }, { 'g.yaml': GREETS }],
    ['Missing secrets: KEY', {}, { 'b.yaml': child('b', { tasks: [say('a', "{{ secret('KEY') }}")] }) }],
    [
      'b.yaml:6:5: The filter "upper" needs Kestra',
      {},
      { 'b.yaml': child('b', { tasks: [say('a', '{{ 1 | upper }}')] }) },
    ],
    ['b.yaml:3:1: "tasks" is empty', {}, { 'b.yaml': child('b', { tasks: [] }) }],
  ])('stops the flow before its first task: %s', async ([message, fields, beside]) => {
    const run = await runFlow(flowFile({ tasks: [say('first'), subflow('call', 'b', fields)] }, beside));
    expect(run.expectExit(10).error).toContain(message);
    expect(said(run)).toEqual([]);
  });
});

test('what only Kestra can do in these types is named, and is no error', async () => {
  const tasks: [Fields, string][] = [
    [request('a', '', { heders: {} }), 'The property "heders" needs Kestra. Did you mean "headers"?'],
    [request('b', '', { method: undefined, body: '{}' }), 'Did you mean method: POST?'],
    [request('c', '', { options: { proxy: {} } }), 'The property "proxy" needs Kestra.'],
    [shell('d', ['true'], { taskRunner: { type: 'io.kestra.plugin.ee.Pod' } }), '"io.kestra.plugin.ee.Pod" as "type"'],
    [shell('e', ['echo $(({{ execution.id }}))']), 'Give the value in "env"'],
    [shell('f', ['print(1)'], { interpreter: ['python3', '-c'] }), 'not a POSIX shell'],
    [subflow('g', 'b', { retry: TWICE }), 'put "retry" into the subflow'],
    [subflow('h', 'b', { wait: false }), 'not waited for'],
  ];
  const file = flowFile({ variables: { hook: 'http://127.0.0.1' }, tasks: tasks.map(([task]) => task) });
  const { log } = (await rowferry(['flow', 'validate', file])).expectExit(0);
  expect(log.filter(({ level }) => level === 'WARNING').map(({ message }) => message)).toEqual(
    tasks.map(([, words]) => expect.stringContaining(words)),
  );
});
