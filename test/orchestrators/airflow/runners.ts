import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { test, type TestContext } from 'vitest';
import { Cluster, KUBERNETES, NAMESPACE } from '../support/airflow/cluster.js';
import { startNodeStandIn } from '../support/airflow/node-stand-in.js';
import { compiled, connectedShop, handWritten } from '../support/airflow/scene.js';
import type { Airflow } from '../support/airflow/server.js';
import { containersWith, DOCKER_HOST } from '../support/docker.js';
import { DOCKER_RUN, type Fields, transfer } from '../support/flows.js';
import { echoes, echoSql, expectItems, expectNoPassword, ODD_TEXT, PASSWORD } from '../support/shop.js';

/** Each runner has to move rows, report a failure, carry a file, and end its job on a timeout, a kill or a crash. */
async function exercise(airflow: Airflow, context: TestContext, runner: string, given: Fields = {}) {
  const { expect } = context;
  const shop = await connectedShop(airflow, context);
  const { source, target, ids } = shop;
  const script = join(airflow.home, `${runner}.sql`);
  writeFileSync(script, echoSql('file', ODD_TEXT), { mode: 0o600 });
  await airflow.add(runner, handWritten('runners', { ...ids, ...given, RUNNER: runner, SCRIPT: script }));
  await airflow.trigger(runner);
  const sleeping = (like: string) =>
    target.count(`pg_stat_activity WHERE datname = current_database() AND query LIKE 'SELECT pg_sleep%${like}%'`);
  const instance = (id: string) => `task_instance WHERE dag_id = '${runner}' AND task_id = '${id}'`;
  const untilAsleep = (id: string) =>
    airflow.until(async () => {
      const [state] = await airflow.column(`SELECT state FROM ${instance(id)}`);
      if (state === 'failed') throw new Error((await airflow.result(runner)).log);
      return (await sleeping(id)) > 0;
    });
  await untilAsleep('killed');
  await airflow.api('PATCH', `dags/${runner}/dagRuns/test/taskInstances/killed`, { new_state: 'failed' });
  await untilAsleep('orphan');
  const [pid] = await airflow.column(`SELECT pid FROM ${instance('orphan')}`);
  expect(Number(pid)).toBeGreaterThan(1);
  process.kill(Number(pid), 'SIGKILL');
  const { states, xcom, log, everything } = await airflow.result(runner);

  expect(states, log).toMatchObject({
    'copy[0]': 'failed',
    script: 'success',
    stuck: 'failed',
    killed: 'failed',
    orphan: 'success',
  });
  await expectItems(source, target);
  expect(await echoes(target)).toEqual({ file: ODD_TEXT });
  expect(xcom['copy[0]']).toMatchObject({ totalRows: 500, failedTables: ['absent'] });
  expect(log).toMatch(/^copy error .*absent/m);
  expect(log.match(/^script info .*Total rows : 1$/gm)).toHaveLength(1);
  expect(log).toMatch(/^stuck .*It timed out after/m);
  if (runner !== 'process') expect(xcom.lost.error).toContain('would be lost');
  await airflow.until(async () => (await sleeping('')) === 0);
  expectNoPassword(everything);
  return shop;
}

export function testRunners(airflow: Airflow): void {
  test('a job runs as a process', async (context) => void (await exercise(airflow, context, 'process')));

  test.skipIf(!DOCKER_HOST)('a job runs in a container, which needs Docker, and leaves none', async (context) => {
    const { target } = await exercise(airflow, context, 'docker');
    await airflow.until(async () => (await containersWith(target.name)).length === 0);
  });

  test.skipIf(!DOCKER_HOST)("a pull, which needs Docker, has the Connection's login", async (context) => {
    const { expect, onTestFinished } = context;
    const login = `Basic ${Buffer.from(`me:${PASSWORD}`).toString('base64')}`;
    const asked: string[] = [];
    // This mock of a registry has no image.
    const registry = createServer(({ url, headers }, response) => {
      if (headers.authorization !== login)
        return response.writeHead(401, { 'www-authenticate': 'Basic realm="r"' }).end();
      asked.push(url!);
      response.writeHead(url === '/v2/' ? 200 : 404).end();
    });
    await once(registry.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => registry.close().closeAllConnections());
    const { port } = registry.address() as AddressInfo;
    const id = await airflow.connect({ conn_type: 'docker', host: '127.0.0.1', port, login: 'me', password: PASSWORD });
    const tasks = [{ id: 'run', type: DOCKER_RUN, containerImage: `127.0.0.1:${port}/private:1` }];
    const { dag } = await compiled(airflow, { id: 'pull', tasks }, ['--docker-conn-id', id]);
    const { state, log, everything } = await airflow.run('company.data.pull', dag);
    expect(asked, log).toContain('/v2/private/manifests/1');
    expect(state).toBe('failed');
    expectNoPassword(everything);
  });

  test.skipIf(!DOCKER_HOST || !KUBERNETES)(
    'a job runs in a pod, which needs Docker and ROWFERRY_TEST_KUBERNETES, with its settings in a Secret',
    async (context) => {
      const { expect, onTestFinished } = context;
      const cluster = new Cluster();
      onTestFinished(() => cluster.stop());
      await cluster.start();
      const node = await startNodeStandIn(cluster);
      const connection = await airflow.connect(cluster.connection);
      const { target, ids } = await exercise(airflow, context, 'kubernetes', { CLUSTER: connection });

      const ends = { source: `{{ secret('${ids.SHOP}') }}`, target: `{{ secret('${ids.COPY}') }}` };
      const tasks = [transfer('copy', { ...ends, sourceTable: 'items', targetTable: 'again', loadMode: 'Create' })];
      const flags = ['--operator', 'kubernetes', '--kubernetes-conn-id', connection];
      const { state, log } = await airflow.run(
        'company.data.pod',
        (await compiled(airflow, { id: 'pod', tasks }, flags)).dag,
      );
      expect(state, log).toBe('success');
      expect(await target.count('again')).toBe(500);

      await node.stop();
      for (const { pod, secret } of node.seen) {
        expect(JSON.stringify(pod)).not.toContain(target.name);
        expectNoPassword(JSON.stringify(pod));
        expect(secret.metadata.ownerReferences).toMatchObject([{ uid: pod.metadata.uid }]);
      }
      expect(node.seen.length).toBeGreaterThanOrEqual(6);
      for (const kind of ['pods', 'secrets'])
        expect(await cluster.call('GET', `/api/v1/namespaces/${NAMESPACE}/${kind}`)).toMatchObject({ items: [] });
    },
  );
}
