import { describe, expect, test } from 'vitest';
import { PAGE_SIZE } from '../../../plugin/kestra/feed.js';
import { startRowferry } from '../../support/rowferry.js';
import { freePort } from '../../support/servers/sandbox.js';
import { DATA, flowFile, group, say } from '../support/flows.js';
import { type Answer, type Received, mockKestra } from '../support/mock-kestra.js';
import { OpenApi, VERSIONS, type Version } from '../support/openapi.js';

const FLOW = {
  inputs: [
    { id: 'note', type: 'STRING', required: false },
    { id: 'full', type: 'BOOL', defaults: false },
    { id: 'key', type: 'SECRET', required: false },
  ],
  tasks: [group('ForEach', 'each', [say('say', '{{ taskrun.value }}')], { values: ['a'] })],
};
const NO_LOGIN = { KESTRA_USER: '', KESTRA_PASSWORD: '', KESTRA_API_TOKEN: '' };
const SAVED = 'main/flows/company.data/sample';
const LOGS = 'GET main/logs/search';
const STATE = 'GET main/executions/run1';

const ok = (...bodies: unknown[]): Answer[] => bodies.map((body) => [200, body]);
const pages = (...lists: unknown[][]) => ok(...lists.map((results) => ({ results })));
const states = (...names: string[]) => ok(...names.map((current) => ({ state: { current } })));
const line = (message: string, level = 'INFO') => ({
  taskId: 'say',
  timestamp: '2026-01-01T00:00:00Z',
  level,
  message,
});

function kestra(routes: Record<string, Answer[]> = {}, version: Version = '2') {
  return mockKestra({
    'GET configs': ok({ version: version === '2' ? '2.0.10' : '1.3.26' }),
    'POST main/flows/validate': ok([{ index: 0 }]),
    'POST main/flows': ok({ revision: 1 }),
    'POST main/executions/company.data/sample': ok({ id: 'run1' }),
    [LOGS]: pages([]),
    'GET main/executions/search': pages([]),
    ...routes,
  });
}

const start = (url: string, flags: string[] = [], env = {}) =>
  startRowferry(['flow', 'deploy', flowFile(FLOW), '--url', url, ...flags], { env: { ...NO_LOGIN, ...env } });

const operations = (version: Version, requests: Received[]) =>
  requests.map(({ method, url, headers }) => OpenApi.of(version).operationOf(method, url, headers['content-type']));

describe.for(VERSIONS)("by Kestra %s's OpenAPI file under ROWFERRY_TEST_DATA, deploy", (version) => {
  test.skipIf(!DATA)("validates and creates a flow compiled for the server's version", async () => {
    const { url, requests } = await kestra(
      { 'POST main/flows/validate': ok([{ index: 0, warnings: ['mind this'] }]) },
      version,
    );
    const run = (await start(`${url}/`, [], { KESTRA_API_TOKEN: 'token-Zq7xK' }).done).expectExit(0);
    expect(operations(version, requests)).toEqual(['getConfiguration', 'validateFlows', 'getFlow', 'createFlow']);
    expect(requests[3].body).toBe(requests[1].body);
    expect(requests[3].body).toContain(version === '2' ? 'flow.Loop' : 'flow.ForEach');
    for (const { headers } of requests) expect(headers.authorization).toBe('Bearer token-Zq7xK');
    expect(run.messages).toEqual(expect.arrayContaining(['mind this', 'Created the flow : revision 1']));
  });

  test.skipIf(!DATA)('updates a flow, executes that revision, and prints each line of its log once', async () => {
    const early = [line('twice'), line('twice')];
    const routes = {
      [`GET ${SAVED}`]: ok({ revision: 6 }),
      [`PUT ${SAVED}`]: ok({ revision: 7 }),
      [STATE]: states('SUCCESS'),
      [LOGS]: pages(early, [...early, line('late\r\nkey-Vw3mT', 'WARN')]),
    };
    const { url, requests } = await kestra(routes, version);
    const flags = ['--execute', '--input', 'note=a "b" {{ c }}', '--input', 'key=key-Vw3mT'];
    const run = (await start(url, flags, { KESTRA_USER: 'me@example.com', KESTRA_PASSWORD: 'p:é' }).done).expectExit(0);

    expect([...new Set(operations(version, requests))]).toEqual([
      ...['getConfiguration', 'validateFlows', 'getFlow', 'updateFlow', 'createExecution'],
      ...['searchLogs', ...(version === '2' ? ['searchExecutions'] : []), 'getExecution'],
    ]);
    const starts = requests
      .filter((request) => request.url.includes('/logs/'))
      .map((request) => new URL(request.url, url).searchParams.get('filters[startDate][GREATER_THAN_OR_EQUAL_TO]'));
    expect(starts).toEqual([null, '2025-12-31T23:59:30.000Z', '2025-12-31T23:59:30.000Z']);
    const { url: address, body, headers } = requests[4];
    expect(address).toMatch(/\?revision=7$/);
    const form = await new Response(body, { headers: { 'content-type': headers['content-type']! } }).formData();
    expect(Object.fromEntries(form)).toEqual({ note: 'a "b" {{ c }}', key: 'key-Vw3mT' });
    expect(headers.authorization).toBe(`Basic ${Buffer.from('me@example.com:p:é').toString('base64')}`);
    expect(run.log.filter(({ table }) => table === 'say').map(({ level, message }) => `${level} ${message}`)).toEqual([
      'INFORMATION twice',
      'INFORMATION twice',
      'WARNING late\\r\\nxxxxx',
    ]);
  });
});

test('deploy outlasts a failed poll, and exits 1 when the execution fails', async () => {
  const { url } = await kestra({ [STATE]: [[503, 'restarting'], ...states('FAILED')] });
  expect((await start(url, ['--execute']).done).expectExit(1).error).toBe('Execution run1 ended FAILED.');
});

test('deploy reads a log of more than one page', async () => {
  const lines = Array.from({ length: PAGE_SIZE + 1 }, (_, i) => line(`line ${i}`));
  const { url } = await kestra({ [STATE]: states('SUCCESS'), [LOGS]: pages(lines.slice(0, -1), lines.slice(-1), []) });
  const { messages } = (await start(url, ['--execute']).done).expectExit(0);
  expect(messages.filter((message) => message.startsWith('line '))).toEqual(lines.map(({ message }) => message));
});

test('Ctrl-C stops following, and leaves the execution running', async () => {
  const { url, requests } = await kestra({ [STATE]: states('RUNNING'), [LOGS]: pages([line('at work')]) });
  const running = start(url, ['--execute']);
  await running.waitFor(/at work/);
  running.kill('SIGINT');
  expect((await running.done).expectExit(1).error).toContain('run1 may still be running');
  expect(requests.map(({ method }) => method)).not.toContain('DELETE');
});

test.for<[string, Record<string, Answer[]>, string[], RegExp]>([
  [
    'an invalid flow',
    { 'POST main/flows/validate': ok([{ index: 0, constraints: 'No such type' }]) },
    [],
    /No such type/,
  ],
  ['wrong credentials', { 'GET configs': [[401, '']] }, [], /KESTRA_USER/],
  ['another kind of server', { 'GET configs': ok('<html>') }, [], /no JSON/],
  ['a server without a version', { 'GET configs': ok({}) }, [], /--kestra-version/],
  ['a problem document', { 'POST main/flows/validate': [[422, { detail: 'Too odd' }]] }, [], /\(422\): Too odd/],
  [
    'a server without the plugin',
    { 'POST main/flows/validate': ok([{ index: 0, constraints: 'Invalid type: io.rowferry.Query' }]) },
    ['--native'],
    /plugin folder, or leave out --native/,
  ],
  ['an input that is not of its type', {}, ['--execute', '--input', 'full=yes'], /"full" takes a value of type BOOL/],
  ['a mistyped input', {}, ['--execute', '--input', 'nite=1'], /Did you mean .note./],
])('deploy saves nothing after %s', async ([, routes, flags, error]) => {
  const { url, requests } = await kestra(routes);
  const run = await start(url, flags).done;
  expect(run.code).toBeGreaterThan(0);
  expect(run.error).toMatch(error);
  expect(requests.filter((request) => request.method !== 'GET' && !request.url.endsWith('/validate'))).toEqual([]);
});

test('deploy names --url when nothing listens there, and does not print a password in it', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  expect((await start(`http://${address}`).done).error).toMatch(/Cannot reach Kestra.*--url/);
  expect((await start(`http://me:Zq7xK@${address}`).done).expectExit(2).output).not.toContain('Zq7xK');
});
