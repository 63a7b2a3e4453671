import { test, type TestContext } from 'vitest';
import { postgres } from '../../support/index.js';
import { compiled, connectionTo, handWritten, ownDatabase } from '../support/airflow/scene.js';
import type { Airflow } from '../support/airflow/server.js';
import { group, query, transfer } from '../support/flows.js';

const TABLES = `CREATE TABLE origin (id int PRIMARY KEY); INSERT INTO origin VALUES (1), (2), (3);
  CREATE TABLE refilled (id int); CREATE TABLE once (id int); CREATE TABLE sharded (id int); CREATE TABLE rekeyed (id int)`;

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

  test("a compiled flow's cleared Append neither doubles its rows nor succeeds without them", async (context) => {
    const { counts, COPY } = await connected(context);
    const address = `{{ secret('${COPY}') }}`;
    const retry = { type: 'constant', interval: 'PT0.1S', maxAttempts: 2 };
    const append = (id: string, more = {}) =>
      transfer(id, { source: address, target: address, sourceTable: 'origin', targetTable: id, retry, ...more });
    const tasks = [
      append('once'),
      query('delete', { target: address, sql: 'DELETE FROM refilled; DELETE FROM sharded; DELETE FROM rekeyed' }),
      group('Parallel', 'all', [
        append('refilled'),
        append('sharded', { shards: 1 }),
        append('rekeyed', { idempotencyKey: '{{ execution.id }}' }),
      ]),
    ];
    const tables = ['once', 'refilled', 'sharded', 'rekeyed'];
    const { dag } = await compiled(airflow, { id: 'cleared', tasks }, ['--operator', 'process']);
    const first = await airflow.run('company.data.cleared', dag);
    context.expect([first.state, await counts(...tables)], first.log).toEqual(['success', [3, 3, 3, 3]]);

    const { state, xcom, log } = await airflow.clear('company.data.cleared');
    context.expect([state, await counts(...tables)], log).toEqual(['failed', [3, 0, 0, 3]]);
    const stopped = context.expect.stringContaining('may have deleted them');
    context.expect([xcom.once.status, xcom.refilled.error, xcom.sharded.error]).toEqual(['skipped', stopped, stopped]);
  });
}
