import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { withQuietMariadb } from '../promises/quiet-server.js';
import { mysql, startTransfer } from '../support/index.js';
import { asking, Proxy } from '../support/proxy.js';

/* InnoDB's list of transactions stays stale for as long as any client polls it. */

const freshDatabase = withQuietMariadb();
const filled = (rows: number) =>
  freshDatabase(
    mysql,
    `CREATE TABLE items (id INT PRIMARY KEY); INSERT INTO items SELECT n FROM ${mysql.series(rows)}`,
  );
const RELOAD = { sourcetable: 'items', loadmode: 'Truncate' };

test('a swap that meets a list which was just read waits for a current one', async () => {
  const [source, target] = [await filled(30), await filled(20)];
  const proxy = await Proxy.before(target);
  const held = proxy.hold(asking(/INNODB_TRX/));
  const running = startTransfer(source, proxy, RELOAD);
  await held;
  await target.count('information_schema.INNODB_TRX');
  proxy.release();
  expect((await running.done).expectExit(0).word('Publish Route')).toBe('swap');
  expect(await target.count('items')).toBe(30);
});

test('an older snapshot keeps its rows, though a monitor keeps it out of the list', async () => {
  const [source, target] = [await filled(30), await filled(20)];
  const [monitor, reader] = [await target.session(), await target.session()];
  let isPolling = true;
  await monitor.count('information_schema.INNODB_TRX');
  const polling = (async () => {
    for (; isPolling; await sleep(5)) await monitor.count('information_schema.INNODB_TRX');
  })();
  onTestFinished(() => {
    isPolling = false;
    return polling;
  });
  await reader.run('START TRANSACTION WITH CONSISTENT SNAPSHOT');
  (await startTransfer(source, target, RELOAD).done).expectExit(0);
  expect([await reader.count('items'), await target.count('items')]).toEqual([20, 30]);
});
