import { describe, expect, test } from 'vitest';
import { activity, until } from '../support/activity.js';
import { engines, type Flags, postgres } from '../support/index.js';
import { contents, promptly, QUEUED_CHUNKS, Scene, TINY, TWO_READERS, workTables } from '../support/scene.js';

/** Far below the time for which these runs keep asking for their lock. */
const BRIEF_WAIT_MS = 2000;

describe.for(engines)('readers of a $name target', (engine) => {
  const setup = { from: engine, to: engine };
  const { openSnapshot } = activity(engine);

  test('an older snapshot keeps the old rows through a DELETE', async () => {
    const scene = await Scene.set({ ...setup, ...TINY });
    const before = await contents(scene.target);
    const reader = await scene.session();
    await reader.run(openSnapshot);
    await scene.run(0, { publish: 'delete' });
    expect(await contents(reader)).toBe(before);
    await scene.expectNewRows();
  });

  test.for<{ way: string; flags: Flags }>([
    { way: 'one writer', flags: { degree: 1 } },
    { way: 'several writers', flags: TWO_READERS },
  ])('an older snapshot sees a whole table after a swap with $way', async ({ flags }) => {
    const scene = await Scene.set({ ...setup, ...TINY });
    const whole = [await contents(scene.target), await contents(scene.source)];
    const reader = await scene.session();
    await reader.run(openSnapshot);
    await scene.run(0, flags);
    expect(whole).toContain(await contents(reader));
    await scene.expectNewRows();
  });

  test('a snapshot taken between the commits of a staged load sees a whole table', async () => {
    const scene = await Scene.set(setup);
    const whole = [await contents(scene.target), await contents(scene.source)];
    const { proxy, running } = await scene.startHeld('source', { ...QUEUED_CHUNKS, useworktables: true });
    const [work] = await workTables(scene.target);
    await until('a committed chunk', async () => (await scene.target.count(work)) > 0);
    const reader = await scene.session();
    await reader.run(openSnapshot);
    proxy.release();

    (await running.done).expectExit(0);
    expect(whole).toContain(await contents(reader));
    await scene.expectNewRows();
  });

  test('a snapshot taken between the commits for a new table sees none of its rows or all', async () => {
    const scene = await Scene.set(setup);
    const flags = { ...QUEUED_CHUNKS, useworktables: true, loadmode: 'Create', targettable: 'fresh' } as const;
    const { proxy, running } = await scene.startHeld('source', flags);
    const [work] = await workTables(scene.target);
    await until('a committed chunk', async () => (await scene.target.count(work)) > 0);
    const reader = await scene.session();
    await reader.run(openSnapshot);
    proxy.release();

    (await running.done).expectExit(0);
    // MySQL refuses a table that is newer than the snapshot.
    const seen = await reader
      .count('fresh')
      .catch((error: Error) => (/definition has changed/.test(error.message) ? 0 : error));
    expect([0, 10_000]).toContain(seen);
    expect(await contents(scene.target, 'fresh')).toBe(await contents(scene.source));
    expect(await scene.target.primaryKey('fresh')).toEqual(['id']);
    await scene.expectNoLeftovers();
  });

  test('a swap that a long reader blocks gives way to DELETE, and stalls no new reader', async () => {
    const scene = await Scene.set({ ...setup, ...TINY });
    await (await scene.session()).run('BEGIN; SELECT COUNT(*) FROM items');
    await scene.watch();
    expect((await promptly(scene.start())).expectExit(0).word('Publish Route')).toBe('delete');
    expect((await scene.expectWatcherSawWholeTables()).slowestMs).toBeLessThan(BRIEF_WAIT_MS);
    await scene.expectNewRows();
    await scene.expectNoLeftovers();
  });

  test.for(engine === postgres ? ['swap', 'truncate'] : ['swap'])(
    '--publish %s fails behind a long reader, and stalls no new reader',
    async (publish) => {
      const scene = await Scene.set({ ...setup, ...TINY });
      await (await scene.session()).run('BEGIN; SELECT COUNT(*) FROM items');
      await scene.watch();
      expect((await promptly(scene.start({ publish, locktimeout: 3 }))).expectExit(1).error).toContain('--locktimeout');
      expect((await scene.expectWatcherSawWholeTables()).slowestMs).toBeLessThan(BRIEF_WAIT_MS);
      await scene.expectOldRows();
      await scene.expectNoLeftovers();
    },
  );

  describe('a source that reads the target does not block behind the load', () => {
    const mirrored = 'SELECT -id AS id, code, pad FROM items';

    test.for<{ name: string; flags: Flags }>([
      { name: 'a view', flags: { sourcetable: 'mirror' } },
      { name: 'a view, in parallel', flags: { sourcetable: 'mirror', ...QUEUED_CHUNKS } },
      { name: 'a view, by DELETE', flags: { sourcetable: 'mirror', ...QUEUED_CHUNKS, publish: 'delete' } },
      { name: 'a query, by swap', flags: { query: mirrored, publish: 'swap' } },
      ...(engine === postgres
        ? [{ name: 'a view, by TRUNCATE', flags: { sourcetable: 'mirror', publish: 'truncate' } }]
        : []),
    ])('$name', async ({ flags }) => {
      const scene = await Scene.set({ ...setup, ...TINY });
      const { target } = scene;
      if (flags.sourcetable) await target.run(`CREATE VIEW mirror AS ${mirrored}`);
      const expected = await contents(target, `(${mirrored}) AS mirrored`);
      await scene.run(0, { ...flags, targettable: 'items', locktimeout: 20 }, { source: target });
      expect(await contents(target)).toBe(expected);
    });
  });
});
