import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Scope } from '../../runner/runtime/scope.js';
import { holdSpare } from '../../runner/runtime/session-pool.js';
import { Database, type Endpoint, freshDatabase, load, mysql, postgres } from '../support/index.js';
import { Proxy } from '../support/proxy.js';
import { contents, INFLATE_STATISTICS, insertItems, ITEMS, promptly, Scene } from '../support/scene.js';
import { hasPgbouncer, startPgbouncer } from '../support/servers/pgbouncer.js';

/* Streams that nobody asked for must not break a setup in which one stream works. */

const LARGE = { from: postgres, to: postgres, rows: 2000, width: 50, looksLarge: true };

async function slow(endpoint: Endpoint): Promise<Proxy> {
  return Object.assign(await Proxy.before(endpoint), { bytesPerSecond: 2e6 });
}

/** Makes every exported snapshot unknown to the server, as it is when a load balancer picks another replica. */
async function balanced({ url, engine }: Endpoint): Promise<Endpoint> {
  const [server, front] = [new URL(url), new URL(url)];
  const balancer = createServer((client) => {
    const upstream = connect(Number(server.port), server.hostname);
    client.on('data', (data: Buffer) =>
      upstream.write(data.toString('latin1').replace("SNAPSHOT '0", "SNAPSHOT '7"), 'latin1'),
    );
    upstream.pipe(client);
    client.on('error', () => {}).on('close', () => upstream.destroy());
    upstream.on('error', () => client.destroy());
  });
  await once(balancer.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void balancer.close());
  front.port = String((balancer.address() as AddressInfo).port);
  return { url: front.href, engine };
}

test('a source whose connections reach different servers has one reader', async () => {
  const scene = await Scene.set({ ...LARGE, flags: { sourcetls: 'off' } });
  const run = await scene.run(0, {}, { source: await slow(await balanced(scene.source)) });
  expect(run.output).toMatch(/Using one reader.*different servers/);
  await scene.expectNewRows();
});

test('a spare connection that opens just as it is given up is refused, and the run goes on', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const scope = new Scope(new AbortController().signal);
  const close = vi.fn(() => Promise.resolve());
  const holding = holdSpare(scope, (run) => once(run.signal, 'abort').then(() => ({ close })));
  vi.runAllTimers();
  await expect(holding).rejects.toThrow('left a further connection waiting');
  expect([close.mock.calls.length, scope.run.signal.aborted]).toEqual([1, false]);
});

test.skipIf(!hasPgbouncer).for([2, 9])('both sides may share a pool of %i', async (size) => {
  const scene = await Scene.set({ ...LARGE, flags: { targettable: 'copy', loadmode: 'Append' } });
  await scene.source.run(`CREATE TABLE ${ITEMS.replace('items', 'copy')}; INSERT INTO copy VALUES (0, 0, 'old')`);
  const pool = await startPgbouncer(scene.source.url, size);
  onTestFinished(pool.stop);
  const link = await slow({ url: pool.url, engine: postgres });
  (await promptly(scene.start({}, { source: link, target: link }))).expectExit(0);
  expect(await contents(scene.source, 'copy WHERE id > 0')).toBe(await contents(scene.source));
});

test('a delta’s sample leaves the readers that cannot join later', async () => {
  const flags = { publish: 'delta', sourcetls: 'off' };
  const scene = await Scene.set({ from: mysql, to: postgres, rows: 130_000, width: 10, oldRows: 0, flags });
  await scene.run(0, { publish: undefined, degree: 1 });
  await scene.source.run('UPDATE items SET code = -code WHERE id % 10000 = 0');
  const source = await slow(scene.source);
  const run = await scene.run(0, {}, { source });
  expect(run.field('Compared')).toMatch(/of 130000 rows may differ/);
  expect(source.links.slice(1).filter(({ bytes }) => bytes.down > 50_000).length).toBeGreaterThanOrEqual(6);
  await scene.expectNewRows();
});

test('a target that admits no table without a primary key can be appended to and reloaded', async () => {
  const server = await mysql.startServer({ settings: mysql.testSettings });
  onTestFinished(() => server.stop());
  const target = await Database.create(mysql, server.url);
  onTestFinished(() => target.drop());
  await target.run(`CREATE TABLE ${ITEMS}; SET GLOBAL innodb_force_primary_key = ON`);
  const source = await freshDatabase(
    postgres,
    `CREATE TABLE ${ITEMS}; ${insertItems(postgres, 2000, 50)}; ${INFLATE_STATISTICS}`,
  );
  const link = await slow(target);
  const expectLoad = async (loadmode: string, route: string, way: string): Promise<void> => {
    await source.run('UPDATE items SET code = code + 1');
    const run = await load(source, link, { sourcetable: 'items', loadmode });
    expect([run.word('Publish Route'), run.word('Load Way')]).toEqual([route, way]);
    expect(await contents(target)).toBe(await contents(source));
  };
  await expectLoad('Append', 'append', 'direct');
  await expectLoad('Truncate', 'swap', 'staged');
  // This rules out a swap, so that any other server would get a delta.
  await target.run('CREATE TRIGGER touch BEFORE UPDATE ON items FOR EACH ROW SET @touched = 1');
  await expectLoad('Truncate', 'delete', 'direct');
});
