import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'vitest';
import { Cluster, KUBERNETES, NAMESPACE } from '../support/airflow/cluster.js';
import { startNodeStandIn } from '../support/airflow/node-stand-in.js';
import { compiled, connectedShop, handWritten } from '../support/airflow/scene.js';
import type { Airflow } from '../support/airflow/server.js';
import { containersWith, DOCKER_HOST } from '../support/docker.js';
import { type Fields, transfer } from '../support/flows.js';
import { echoes, echoSql, expectItems, expectNoPassword, ODD_TEXT } from '../support/shop.js';

/** Each runner has to move rows, report a failure, carry a file, and end its job on a timeout and on a kill. */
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
  await airflow.until(async () => {
    const failed = `SELECT id FROM task_instance WHERE dag_id = '${runner}' AND task_id = 'killed' AND state = 'failed'`;
    return (await sleeping('killed')) + (await airflow.column(failed)).length > 0;
  });
  await airflow.api('PATCH', `dags/${runner}/dagRuns/test/taskInstances/killed`, { new_state: 'failed' });
  const { states, xcom, log, everything } = await airflow.result(runner);

  expect(states, log).toMatchObject({ 'copy[0]': 'failed', script: 'success', stuck: 'failed', killed: 'failed' });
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
      const { state, log } = await airflow.run('company.data.pod', (await compiled(airflow, { id: 'pod', tasks }, flags)).dag);
      expect(state, log).toBe('success');
      expect(await target.count('again')).toBe(500);

      await node.stop();
      for (const { pod, secret } of node.seen) {
        expect(JSON.stringify(pod)).not.toContain(target.name);
        expectNoPassword(JSON.stringify(pod));
        expect(secret.metadata.ownerReferences).toMatchObject([{ uid: pod.metadata.uid }]);
      }
      expect(node.seen.length).toBeGreaterThanOrEqual(4);
      for (const kind of ['pods', 'secrets'])
        expect(await cluster.call('GET', `/api/v1/namespaces/${NAMESPACE}/${kind}`)).toMatchObject({ items: [] });
    },
  );
}
