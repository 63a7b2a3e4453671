import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { Certificates } from '../../support/certificates.js';
import { postgres } from '../../support/index.js';
import { startPostgres } from '../../support/servers/postgres.js';
import { MOTO, startS3 } from '../../support/servers/s3.js';
import { connectedShop, connectionTo, handWritten } from '../support/airflow/scene.js';
import type { Airflow } from '../support/airflow/server.js';
import type { Fields } from '../support/flows.js';
import { expectItems, expectNoPassword, ODD_TABLE, ODD_TEXT, PASSWORD } from '../support/shop.js';

export function testOperators(airflow: Airflow): void {
  const connectAll = async (all: Record<string, Fields>) =>
    Object.fromEntries(
      await Promise.all(Object.entries(all).map(async ([name, fields]) => [name, await airflow.connect(fields)])),
    );

  test('the wheel is a typed provider, and its own tests pass', async ({ expect }) => {
    expect((await airflow.api('GET', 'providers')).providers).toContainEqual(
      expect.objectContaining({ package_name: 'rowferry-airflow' }),
    );
    await airflow.python(
      '-m',
      'unittest',
      'discover',
      '--start-directory',
      new URL('python', import.meta.url).pathname,
    );
  });

  test('a hand-written DAG moves rows through Connections, and shows no password', async (context) => {
    const { expect } = context;
    const { source, target, ids } = await connectedShop(airflow, context);
    await target.run('CREATE TABLE appended (id int, note text)');
    await airflow.api('POST', 'variables', { key: 'WHOLE_URL', value: target.url });
    const file = join(airflow.home, 'items.csv');
    const dag = handWritten('operators', { ...ids, FILE: file });
    const { states, xcom, log, everything } = await airflow.run('operators', dag, { text: ODD_TEXT, odd: ODD_TABLE });

    const failed = Object.keys(states).filter((id) => states[id] !== 'success');
    expect(failed.sort(), log).toEqual(['lost', 'partly', 'shown', 'unfiltered', 'unlimited']);
    await expectItems(source, target);
    expect(await target.count(postgres.quote(ODD_TABLE))).toBe(3);
    expect(await target.count('moved.items')).toBe(500);
    expect(await target.count('"some"')).toBe(3);
    expect(await target.count('appended')).toBe(10);
    expect(xcom.append).toMatchObject({ status: 'skipped' });
    expect(xcom['each[0]']).toMatchObject({ totalRows: 500, return_value: { status: 'loaded' } });
    expect(xcom.partly).toMatchObject({ failedTables: ['absent'], error: expect.stringContaining('absent') });
    expect(xcom.said.row).toEqual({ text: ODD_TEXT });
    expect(xcom.export).toMatchObject({ runId: '1e3', files: [file] });
    expect(readFileSync(file, 'utf8').split('\n')).toHaveLength(502);
    expect(xcom.lost.error).toContain('relative.csv would be lost');
    expect(xcom.unfiltered.error).toContain('where was given, but has no value');
    expect(xcom.unlimited.error).toContain('was given, but has no value');
    expect(xcom.nul.row).toEqual({ text: 'a\ufffd' });
    expect(log).toMatch(/^shown .*Use target_conn_id/m);
    expect(everything).toContain('id <= 10');
    expectNoPassword(everything + JSON.stringify(await airflow.api('GET', `connections/${ids.SHOP}`)));
    expect(everything).not.toContain(new URL(target.url).password);

    expect((await airflow.result('consumer')).xcom.count.row).toEqual({ n: '10' });
    const inlets = "task_inlet_asset_reference JOIN asset ON id = asset_id WHERE dag_id = 'operators'";
    expect(await airflow.column(`SELECT uri FROM ${inlets} AND task_id = 'append'`)).toEqual([
      `rowferry://${ids.SHOP}/items`,
    ]);
  });

  test("a Connection's TLS settings are honoured or refused", async ({ expect, onTestFinished }) => {
    const certificates = new Certificates();
    onTestFinished(() => certificates.remove());
    for (const name of ['ours', 'other']) certificates.authority(name);
    certificates.issue('server', 'ours', 'localhost', 'IP:127.0.0.1');
    const files = Object.fromEntries(['server.crt', 'server.key'].map((name) => [name, certificates.text(name)]));
    const server = await startPostgres({ settings: { ssl: 'on' }, files });
    onTestFinished(() => server.stop());
    const having = (extra: Fields) => connectionTo('postgres', server.url, { extra });
    const QUERIES = await connectAll({
      verified: having({ sslmode: 'verify-full', sslrootcert: certificates.path('ours.crt') }),
      impostor: having({ sslmode: 'verify-full', sslrootcert: certificates.text('other.crt') }),
      plain: having({ sslmode: 'disable' }),
      unknown: having({ ssl_pinned_key: 'abc' }),
    });
    const { xcom, log } = await airflow.run('tls', handWritten('connections', { DAG: 'tls', QUERIES }));
    expect([xcom.verified.row, xcom.plain.row], log).toEqual([{ ssl: 'true' }, { ssl: 'false' }]);
    expect(xcom.impostor.error).toMatch(/certificate/);
    expect(xcom.unknown.error).toContain('ssl_pinned_key');
  });

  test.skipIf(!MOTO)('an AWS Connection reaches the S3 of ROWFERRY_TEST_MOTO', async ({ expect, onTestFinished }) => {
    const s3 = await startS3();
    onTestFinished(() => s3.stop());
    const bucket = await s3.bucket();
    const key = { conn_type: 'aws', login: 'KEYID', password: PASSWORD };
    const extra = { endpoint_url: s3.endpoint, region_name: 'us-east-1' };
    const EXPORTS = await connectAll({
      keyed: { ...key, extra },
      role: { ...key, extra: { ...extra, role_arn: 'r' } },
    });
    const dag = handWritten('connections', { DAG: 's3', EXPORTS, BUCKET: bucket.url });
    const { xcom, log, everything } = await airflow.run('s3', dag);
    expect(await bucket.keys(), log).toEqual(['keyed.csv']);
    expect(xcom.role.error).toContain('cannot honour: role_arn');
    expectNoPassword(everything);
  });
}
