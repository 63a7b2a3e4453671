import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { rowferry } from '../support/index.js';
import { failure, request, shell, subflow, TWICE } from './meaning/case.js';
import { startWebhook } from './meaning/webhook.js';
import { besideFlow, type Fields, flowFile, group, runFlow, said, say, secrets, startFlow, states } from './support.js';

/* What is particular to `flow run` in Kestra's own task types. meaning.test.ts has what all engines share. */

async function webhook() {
  const started = await startWebhook();
  onTestFinished(started.stop);
  return started;
}

const child = (id: string, fields: Fields) => stringify({ id, namespace: 'tests', ...fields });

/** Whether the process, whose id a script has written to the file `pid`, is still asleep. */
function isSleeping(file: string): boolean {
  const pid = readFileSync(besideFlow(file, 'pid'), 'utf8').trim();
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('sleep');
  } catch {
    return false;
  }
}

describe('a request', () => {
  test('that fails does not give away a path or a token that the server quotes', async () => {
    const server = createServer(({ url, headers }, response) =>
      response.writeHead(404).end(`Cannot POST ${url} with ${headers.authorization!.slice(0, 22)}*`),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const options = { auth: { type: 'BEARER', token: "{{ secret('KEY') }}" } };
    const run = await runFlow(
      { tasks: [request('alert', '', { uri: "{{ secret('HOOK') }}", options })] },
      [],
      secrets({
        HOOK: `http://127.0.0.1:${(server.address() as AddressInfo).port}/services/T0KEN`,
        KEY: 'xoxb-123456789012-abcdefghijkl',
      }),
    );
    expect(run.expectExit(1).error).toContain('got status 404: Cannot POST xxxxx with Bearer xxxxx*');
  });

  test('encodes values for the type that its header names, and leaves plain text alone', async () => {
    const { url, calls } = await webhook();
    const typed = (id: string, body: string, type?: string) =>
      request(id, `take/${id}?team={{ vars.team }}`, { body, headers: type && { 'Content-Type': type } });
    const tasks = [
      typed('form', 'text={{ vars.team }}', 'application/x-www-form-urlencoded'),
      typed('plain', '{ {{ vars.team }} }', 'text/plain'),
      typed('untyped', '[{{ flow.id }}] failed for {{ vars.team }}'),
      typed('list', '[{{ vars.team }}]'),
    ];
    (await runFlow({ variables: { hook: url, team: 'R&D' }, tasks })).expectExit(0);
    expect(calls.map(({ body }) => body)).toEqual(['text=R%26D', '{ R&D }', '[test] failed for R&D', '["R&D"]']);
    expect(calls[0].query.get('team')).toBe('R&D');
  });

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
    const run = await runFlow({ variables: { hook: url }, tasks: [request('alert', 'take/a', { headers })] });
    expect(run.expectExit(1).error).toContain('The header "X-Note" cannot be sent');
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

  test('does not give away a secret by printing it in parts', async () => {
    const commands = [
      'echo "$KEY" | sed "s/^/> /"',
      'echo "> $(printf %s "$KEY" | base64 -w 0 | cut -c 9-60)"',
      'echo "> $(printf etl:%s "$SHORT" | base64)"',
      'rest=${ADDRESS#*app:}; echo "> ${rest%@*}"',
      'echo "> $PGPASSWORD"',
      'echo "> a line that has no secret"',
    ];
    const env = { KEY: "{{ secret('KEY') }}", SHORT: "{{ secret('SHORT') }}", ADDRESS: "{{ secret('ADDRESS') }}" };
    const run = await runFlow({ tasks: [shell('step', commands, { env })] }, [], {
      ...secrets({
        KEY: '-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nBKc=',
        SHORT: 'hunter22',
        ADDRESS: 'mysql://app:Pw7xq9@db1/shop',
      }),
      PGPASSWORD: 'inherited7',
    });
    expect(said(run.expectExit(0))).toEqual([
      ...['xxxxx', 'xxxxx', 'xxxxx', 'xxxxx', 'ZXRsOmxxxxx', 'xxxxx', 'xxxxx'],
      'a line that has no secret',
    ]);
  });

  test('outputs a long number exactly', async () => {
    const tasks = [
      shell('step', [`echo '::{"outputs":{"id":9007199254740993}}::'`]),
      say('id', '{{ outputs.step.vars.id }}'),
    ];
    expect(said(await runFlow({ tasks }))).toEqual(['9007199254740993']);
  });

  test('may print a line that is larger than the memory of the flow', async () => {
    const commands = ['head -c 600000000 /dev/zero | tr "\\0" a', 'echo; echo "> next"'];
    const run = await runFlow({ tasks: [shell('step', commands)] }, [], { NODE_OPTIONS: '--max-old-space-size=300' });
    expect(said(run.expectExit(0))).toEqual(['next']);
    expect(run.messages).toContain(`${'a'.repeat(1_000_000)}...`);
  });

  test('fails at its timeout, even if it ends with 0, ignores SIGTERM, or leaves a daemon with its output', async () => {
    const timed = (id: string, commands: string[]) => shell(id, commands, { timeout: 'PT2S' });
    const tasks = [
      timed('trapped', ['trap "exit 0" TERM', 'sleep 600 & wait']),
      timed('deaf', ['(trap "" TERM; exec sleep 600) >/dev/null 2>&1 & echo $! > pid', 'wait']),
      timed('daemon', ['setsid sleep 600 & echo $! > daemon']),
    ];
    const file = flowFile({ tasks: [group('Parallel', 'all', tasks)] });
    const run = await runFlow(file);
    process.kill(Number(readFileSync(besideFlow(file, 'daemon'), 'utf8')));
    expect(states(run)).toEqual({ trapped: 'FAILED', deaf: 'FAILED', daemon: 'FAILED', all: 'FAILED' });
    expect(run.expectExit(1).error).toContain('It timed out after PT2S.');
    await vi.waitFor(() => expect(isSleeping(file)).toBe(false), 10_000);
  });

  test.for(['SIGTERM', 'SIGKILL'] as const)('ends with all that it started when the flow gets %s', async (signal) => {
    const file = flowFile({ tasks: [shell('step', ['sleep 600 & echo $! > pid', 'echo started', 'wait'])] });
    const running = startFlow(file);
    await running.waitFor(/started/);
    await vi.waitFor(() => expect(isSleeping(file)).toBe(true), 10_000);
    running.kill(signal);
    expect(states(await running.done).step).toBe(signal === 'SIGTERM' ? 'KILLED' : undefined);
    await vi.waitFor(() => expect(isSleeping(file)).toBe(false), 10_000);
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
    const beside = {
      'b.yaml': child('b', { tasks: [say('first'), failure('stop', { errorMessage: 'too few' }), say('last')] }),
    };
    const run = await runFlow(flowFile({ tasks: [subflow('call', 'b')] }, beside));
    expect(run.expectExit(1).error).toBe('Task call/stop failed: too few');
    expect(run.field('Tasks not started')).toBe('["call/last"]');
  });

  test('is stopped by the timeout of its task, and runs its finally', async () => {
    const beside = { 'b.yaml': child('b', { tasks: [shell('waits', ['sleep 600'])], finally: [say('last')] }) };
    const run = await runFlow(flowFile({ tasks: [subflow('call', 'b', { timeout: 'PT0.5S' })] }, beside));
    expect(states(run.expectExit(1))).toMatchObject({ 'call/waits': 'KILLED', call: 'FAILED' });
    expect(said(run)).toEqual(['last']);
  });

  test('that waits for its concurrency limit is killed by a signal, and sets off no alert', async () => {
    const id = `queued${process.pid}`;
    const beside = { 'b.yaml': child(id, { concurrency: { limit: 1 }, tasks: [shell('waits', ['sleep 600'])] }) };
    const calls = ['one', 'two'].map((name) =>
      group('Sequential', `in_${name}`, [subflow(name, id)], { errors: [say(`alert_${name}`)] }),
    );
    const running = startFlow(flowFile({ tasks: [group('Parallel', 'both', calls)] }, beside));
    await running.waitFor(/so this run waits/);
    running.kill('SIGINT');
    const run = await running.done;
    expect(states(run)).toMatchObject({ one: 'KILLED', two: 'KILLED' });
    expect(said(run)).toEqual([]);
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

test('a token that is written into a request or a command is not compiled', async () => {
  const tasks = [
    request('auth', '', { options: { auth: { type: 'BEARER', token: 'T0KEN-1' } } }),
    request('header', '', { headers: { Authorization: 'Bearer T0KEN-2' } }),
    shell('variable', ['true'], { env: { PGPASSWORD: '{{ vars.password }}' } }),
    shell('switch', ['true'], { env: { USE_TOKEN: true } }),
    request('fine', '', { headers: { Authorization: "Bearer {{ secret('KEY') }}", Accept: 'text/plain' } }),
  ];
  const file = flowFile({ variables: { hook: 'http://127.0.0.1', password: 'T0KEN-3' }, tasks });
  const { output } = (await rowferry(['flow', 'compile', file, '--to', 'kestra'])).expectExit(10);
  const refused = new Set(output.match(/(?<=Task )\w+(?= has a password in plain text)/g));
  expect([...refused]).toEqual(['auth', 'header', 'variable']);
  expect(output).not.toContain('T0KEN');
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
