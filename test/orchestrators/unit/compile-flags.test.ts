import { expect, test } from 'vitest';
import { compile, flowFile, query, say, tryCompile } from '../support/flows.js';

const file = () => flowFile({ tasks: [query('q', { target: "{{ secret('URL') }}", sql: 'SELECT 1' })] });

test.for([
  ['airflow --native', '--native needs --to kestra'],
  ['airflow --kestra-version 2', '--kestra-version needs --to kestra'],
  ['kestra --operator docker', '--operator needs --to airflow'],
  ['kestra --on-failure alerts.page', '--on-failure needs --to airflow'],
  ['airflow --kubernetes-conn-id cluster', '--kubernetes-conn-id needs --operator kubernetes'],
  ['kestra --cpus Infinity', 'Give a number above 0'],
  ['kestra --kestra-version 1.30', 'Use one of 2, 1.3'],
])('compile refuses --to %s', async ([typed, message]) => {
  const [to, ...flags] = typed.split(' ');
  const { stdout, stderr } = (await tryCompile(file(), to, ...flags)).expectExit(2);
  expect(stderr).toContain(message);
  expect(stdout).toBe('');
});

test('a Connection to a cluster is taken with pods', async () => {
  const dag = await compile(file(), 'airflow', '--kubernetes-conn-id', 'cluster', '--operator', 'kubernetes');
  expect(dag).toContain('kubernetes_conn_id="cluster"');
});

test("Kestra's version may be written in full", async () => {
  const tasks = [
    { id: 'each', type: 'io.kestra.plugin.core.flow.ForEach', values: [1], tasks: [say('hello', 'hello')] },
  ];
  expect(await compile(flowFile({ tasks }), 'kestra', '--kestra-version', '1.3.31')).toContain('flow.ForEach');
  expect(await compile(flowFile({ tasks }), 'kestra', '--kestra-version', '2.0.0')).toContain('flow.Loop');
});
