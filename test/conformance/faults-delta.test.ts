import { describe, expect, test } from 'vitest';
import { DELTA, nextNight, PAIRS } from '../delta/support.js';
import { untilRunning } from '../support/activity.js';
import { mysql } from '../support/index.js';
import { asking } from '../support/proxy.js';
import { contents, promptly } from '../support/scene.js';

/** The source's second reading, which has the bitmap of the buckets that differ. */
const REREADING = asking(/get_bit|ASCII\(SUBSTRING/);
const INSERTING = asking(/INSERT INTO \S*items\W/);
const LOCKING = asking(/LOCK TABLE|FOR UPDATE/);

describe.for(PAIRS)('a delta from $name', (pair) => {
  const setup = { ...pair, flags: DELTA };

  test.for([
    ['after the comparison', 'source', REREADING],
    ['amid its changes', 'target', INSERTING],
  ] as const)('SIGKILL %s', async ([, side, rule]) => {
    const scene = await nextNight(setup);
    await scene.watch();
    const { proxy, running } = await scene.startHeld(side, {}, rule);
    await scene.expectOldRows();
    running.kill('SIGKILL');
    expect((await running.done).signal).toBe('SIGKILL');
    proxy.release();
    await scene.expectRecovery();
  });

  test('a lost connection to the target is tried again', async () => {
    const scene = await nextNight(setup);
    await scene.watch();
    const { proxy, running } = await scene.startHeld('target', { retries: 1 }, INSERTING);
    proxy.cut();
    (await promptly(running)).expectExit(0);
    await scene.expectNewRows();
    await scene.expectNoLeftovers();
    await scene.expectWatcherSawWholeTables();
  });

  test('both readings of the source see one moment', async () => {
    const scene = await nextNight(setup);
    const before = await contents(scene.source);
    const { proxy, running } = await scene.startHeld('source', {}, REREADING);
    await scene.source.run('UPDATE items SET id = 101 WHERE id = 5000; UPDATE items SET code = 0 WHERE id = 10');
    proxy.release();
    (await promptly(running)).expectExit(0);
    expect(await contents(scene.target)).toBe(before);
  });

  test('what another writer commits before the comparison is replaced', async () => {
    const scene = await nextNight(setup);
    const writer = await scene.session();
    await writer.run("BEGIN; UPDATE items SET pad = 'theirs' WHERE id = 5000; INSERT INTO items VALUES (-1, 0, '')");
    const running = scene.start();
    await untilRunning(scene.target, /LOCK TABLE|FOR UPDATE/);
    await writer.run('COMMIT');
    (await promptly(running)).expectExit(0);
    await scene.expectNewRows();
  });

  test.for(["UPDATE items SET pad = 'theirs' WHERE id = 5000", "INSERT INTO items VALUES (-1, 0, '')"])(
    'after the comparison, %s has to wait for the commit',
    async (write) => {
      const scene = await nextNight(setup);
      const writer = await scene.session();
      const { proxy, running } = await scene.startHeld('source', {}, REREADING);
      await writer.run(pair.to === mysql ? 'SET innodb_lock_wait_timeout = 1' : 'SET lock_timeout = 200');
      await expect(writer.run(write)).rejects.toThrow(/lock (wait )?timeout/i);
      proxy.release();
      (await promptly(running)).expectExit(0);
      await scene.expectNewRows();
    },
  );

  test('a cascading key that is added during the load stops it', async () => {
    const scene = await nextNight(setup);
    const { proxy, running } = await scene.startHeld('target', {}, LOCKING);
    await scene.target.run(`CREATE TABLE parts (item INT, FOREIGN KEY (item) REFERENCES items (id) ON DELETE CASCADE);
      INSERT INTO parts VALUES (101)`);
    proxy.release();
    expect((await promptly(running)).expectExit(1).error).toContain('was altered during the load');
    await scene.expectOldRows();
    expect(await scene.target.count('parts')).toBe(1);
  });
});
