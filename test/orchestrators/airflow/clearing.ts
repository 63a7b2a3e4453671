import { test, type TestContext } from 'vitest';
import { postgres } from '../../support/index.js';
import { compiled, connectionTo, handWritten, ownDatabase } from '../support/airflow/scene.js';
import type { Airflow } from '../support/airflow/server.js';
import { group, query, transfer } from '../support/flows.js';

const TABLES = `CREATE TABLE origin (id int PRIMARY KEY); INSERT INTO origin VALUES (1), (2), (3);
  CREATE TABLE refilled (id int); CREATE TABLE once (id int); CREATE TABLE sharded (id int); CREATE TABLE partly (id int)`;

export function testClearing(airflow: Airflow): void {
  async function connected(context: TestContext) {
    const database = await ownDatabase(context, postgres, TABLES);
    const counts = async (...tables: string[]) =>
      (await database.rows(`SELECT ${tables.map((table) => `(SELECT count(*) FROM ${table})`).join()}`))[0].map(Number);
    return { counts, COPY: await airflow.connect(connectionTo('postgres', database.url)) };
  }

  test('a cleared Append loads again if it had succeeded, and not if it had failed after its commit', async (context) => {
    const { counts, COPY } = await connected(context);
    const first = await airflow.run('cleared', handWritten('cleared', { COPY }));
    context.expect([first.states.doubtful, await counts('refilled', 'once')], first.log).toEqual(['failed', [3, 3]]);

    const { state, xcom, log } = await airflow.clear('cleared');
    context.expect([state, await counts('refilled', 'once')], log).toEqual(['success', [3, 3]]);
    context.expect([xcom['refill[1]'].status, xcom.doubtful.status]).toEqual(['loaded', 'skipped']);
  });

  test("so does a compiled flow's, also with shards or after an allowed failure", async (context) => {
    const { counts, COPY } = await connected(context);
    const address = `{{ secret('${COPY}') }}`;
    const retry = { type: 'constant', interval: 'PT0.1S', maxAttempts: 2 };
    const append = { source: address, target: address, loadMode: 'Append', retry };
    const tasks = [
      query('delete', { target: address, sql: 'DELETE FROM refilled; DELETE FROM sharded' }),
      group('Parallel', 'all', [
        transfer('refill', { ...append, sourceTable: 'origin', targetTable: 'refilled' }),
        transfer('shards', { ...append, sourceTable: 'origin', targetTable: 'sharded', shards: 1 }),
        transfer('partly', {
          ...append,
          tables: [{ name: 'origin', targetTable: 'partly' }, 'no'],
          allowFailure: true,
        }),
      ]),
    ];
    const { dag } = await compiled(airflow, { id: 'cleared', tasks }, ['--operator', 'process']);
    const first = await airflow.run('company.data.cleared', dag);
    context.expect(await counts('refilled', 'sharded', 'partly'), first.log).toEqual([3, 3, 3]);

    const { state, xcom, log } = await airflow.clear('company.data.cleared');
    context.expect([state, await counts('refilled', 'sharded', 'partly')], log).toEqual(['success', [3, 3, 3]]);
    context.expect([xcom.refill.status, xcom.shards.status]).toEqual(['loaded', 'loaded']);
  });
}
