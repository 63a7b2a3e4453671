import { describe, expect, test } from 'vitest';
import { activity, untilRunning } from '../support/activity.js';
import { engines, freshDatabase, mysql, postgres } from '../support/index.js';
import { insertItems, ITEMS, OLD_ROWS, promptly, Scene, TINY } from '../support/scene.js';

const children = (parent: string, action = 'CASCADE') =>
  `CREATE TABLE children (item INT, FOREIGN KEY (item) REFERENCES ${parent} (id) ON DELETE ${action})`;

const WITH_PARENT = `CREATE TABLE codes (code INT PRIMARY KEY);
  CREATE TABLE items (id INT PRIMARY KEY, code INT NOT NULL, pad VARCHAR(2000),
    CONSTRAINT known_code FOREIGN KEY (code) REFERENCES codes (code))`;

describe.for(engines)('emptying a $name table', (engine) => {
  const setup = { from: engine, to: engine, ...TINY };
  const withParent = `${WITH_PARENT}; INSERT INTO codes SELECT n - 500 FROM ${engine.series(1000)}`;

  test.for([
    { action: 'CASCADE' },
    { action: 'SET NULL' },
    { action: 'RESTRICT', flags: { publish: 'delete' } },
    { action: 'CASCADE', flags: { publish: 'delete' } },
    { action: 'CASCADE', flags: { publish: 'swap' } },
    { action: 'CASCADE', flags: { commit: 'chunk' } },
  ])('is refused before reading when another refers to it: %j', async ({ action, flags }) => {
    const scene = await Scene.set(setup);
    await scene.target.run(`${children('items', action)}; INSERT INTO children VALUES (-1)`);
    const run = await scene.run(1, flags);
    expect(run.error).toContain('children');
    expect(run.chunks).toEqual([]);
    await scene.expectOldRows();
    expect(await scene.target.column('SELECT item FROM children')).toEqual(['-1']);
  });

  test('is not needed when it is empty, and the key that refers to it still holds', async () => {
    const scene = await Scene.set({ ...setup, oldRows: 0 });
    await scene.target.run(children('items'));
    await scene.run(0);
    await scene.expectNewRows();
    await scene.target.run('INSERT INTO children VALUES (1)');
    await expect(scene.target.run('INSERT INTO children VALUES (-1)')).rejects.toThrow(/foreign key/);
  });

  test('works when it refers to itself, and that key is still checked', async () => {
    const scene = await Scene.set(setup);
    await scene.source.run('UPDATE items SET code = 200');
    await scene.target.run(`ALTER TABLE items ADD FOREIGN KEY (code) REFERENCES items (id)`);
    expect((await scene.run(1, { where: 'id <> 200' })).error).toMatch(/foreign key/i);
    await scene.expectOldRows();
    await scene.run(0);
    await scene.expectNewRows();
  });

  test.for([{}, { useworktables: true as const }])('leaves its own foreign keys checked: %j', async (flags) => {
    const scene = await Scene.set({ ...setup, table: withParent });
    await scene.source.run('UPDATE items SET code = 9999 WHERE id = 200');
    expect((await scene.run(1, flags)).error).toContain('known_code');
    await scene.expectOldRows();
  });

  test.for([{}, { useworktables: true as const }])(
    'is undone when the insert times out on a lock: %j',
    async (flags) => {
      const scene = await Scene.set({ ...setup, table: withParent });
      await (await scene.session()).run('BEGIN; SELECT * FROM codes WHERE code = 150 FOR UPDATE');
      expect((await promptly(scene.start({ ...flags, locktimeout: 1 }))).expectExit(1).error).toContain(
        '--locktimeout',
      );
      await scene.expectNoSessions();
      await scene.expectOldRows();
    },
  );

  test('is not committed by the DDL for state tables and identity counters', async () => {
    const table = `CREATE TABLE items (id ${engine.identity}, code INT NOT NULL CHECK (code <> 200), pad VARCHAR(2000))`;
    const scene = await Scene.set({ ...setup, table });
    await scene.run(1, { publish: 'delete', idempotencykey: 'first use' });
    await scene.expectOldRows();
  });

  test("waits for another writer's open transaction, and removes its rows too", async () => {
    const scene = await Scene.set(setup);
    const writer = await scene.session();
    await writer.run(`BEGIN; INSERT INTO items VALUES (-500, 0, 'late')`);
    const running = scene.start({ publish: 'delete' });
    await untilRunning(scene.target, /(LOCK TABLE|DELETE FROM).*items|items.*(SHARE|UPDATE)/i);
    await writer.run('COMMIT');
    (await running.done).expectExit(0);
    await scene.expectNewRows();
  });
});

describe('delete triggers', () => {
  async function audited(engine: typeof postgres): Promise<Scene> {
    const scene = await Scene.set({ from: engine, to: engine, ...TINY });
    await scene.target.run('CREATE TABLE audit (id INT)');
    await scene.target.run(
      activity(engine).trigger('on_delete', 'AFTER DELETE', 'items', 'INSERT INTO audit VALUES (OLD.id)'),
    );
    return scene;
  }

  test('are avoided on postgres by TRUNCATE', async () => {
    const scene = await audited(postgres);
    expect((await scene.run(0)).word('Publish Route')).toBe('truncate');
    await scene.expectNewRows();
    expect(await scene.target.count('audit')).toBe(0);
  });

  test('and delete rules are avoided on postgres by TRUNCATE', async () => {
    const scene = await Scene.set({ from: postgres, to: postgres, ...TINY });
    await scene.target.run('CREATE RULE keep AS ON DELETE TO items DO INSTEAD NOTHING');
    expect((await scene.run(0)).word('Publish Route')).toBe('truncate');
    await scene.expectNewRows();
  });

  test('stop the run on mysql', async () => {
    const scene = await audited(mysql);
    const { error } = await scene.run(1);
    expect(error).toContain('on_delete');
    expect(error).toContain('--publish delete');
    await scene.expectOldRows();
    expect(await scene.target.count('audit')).toBe(0);
  });

  test.for(engines)('fire on $name under --publish delete', async (engine) => {
    const scene = await audited(engine);
    await scene.run(0, { publish: 'delete' });
    await scene.expectNewRows();
    expect(await scene.target.count('audit')).toBe(OLD_ROWS);
  });
});

test.for([
  { rights: 'ALL', process: false },
  { rights: 'ALL', process: true },
  { rights: 'SELECT, INSERT, DELETE', process: false },
])('a mysql child table that the account cannot see keeps its rows and its key: %j', async ({ rights, process }) => {
  const scene = await Scene.set({ from: mysql, to: mysql, ...TINY });
  const { target } = scene;
  await scene.source.run(`INSERT INTO items VALUES (-1, -1, 'still here')`);
  const hidden = await freshDatabase(mysql, `${children(`${target.name}.items`)}; INSERT INTO children VALUES (-1)`);
  const account = await target.account({ [`${target.name}.*`]: rights, ...(process && { '*.*': 'PROCESS' }) });

  await scene.expectAllOrNothing(await scene.start({}, { target: account }).done);
  expect(await hidden.column('SELECT item FROM children')).toEqual(['-1']);
  expect(String(await hidden.rows('SHOW CREATE TABLE children'))).toContain(`\`${target.name}\`.\`items\``);
});

test('a postgres table with inheritance children is refused', async () => {
  const scene = await Scene.set({ from: postgres, to: postgres, ...TINY });
  await scene.target.run(`CREATE TABLE heir () INHERITS (items); INSERT INTO heir VALUES (7, 7, 'heir')`);
  for (const publish of [undefined, 'delete', 'truncate']) {
    expect((await scene.run(1, { publish })).error).toMatch(/inherit/i);
  }
  await scene.expectOldRows('ONLY items');
  expect(await scene.target.count('heir')).toBe(1);
});

test('a partitioned postgres table is replaced, unless another table refers to a partition', async () => {
  const table = `CREATE TABLE ${ITEMS} PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF items FOR VALUES FROM (MINVALUE) TO (50);
    CREATE TABLE high PARTITION OF items DEFAULT`;
  const scene = await Scene.set({ from: postgres, to: postgres, ...TINY, table });
  await scene.run(0);
  await scene.expectNewRows();
  expect(await scene.target.count('low')).toBe(49);

  await scene.target.run(`${children('low')}; INSERT INTO children VALUES (1)`);
  expect((await scene.run(1)).error).toContain('children');
  expect(await scene.target.count('children')).toBe(1);
});

test.for(engines)("a large Append into an empty $name table keeps another writer's row", async (engine) => {
  const scene = await Scene.set({ from: engine, to: engine, ...TINY, oldRows: 0 });
  await scene.source.run(insertItems(engine, 300_000, 5, 'n + 200'));
  await scene.source.run(engine === postgres ? 'ANALYZE items' : 'ANALYZE TABLE items');
  const { proxy, running } = await scene.startHeld('source', { loadmode: 'Append' });
  // The load may have locked writers out, so the insert is not awaited yet.
  const written = (await scene.session()).run(`INSERT INTO items VALUES (-1, -1, 'meanwhile')`);
  proxy.release();
  (await running.done).expectExit(0);
  await written;
  expect(await scene.target.count('items WHERE id = -1')).toBe(1);
  expect(await scene.target.count('items')).toBe(300_201);
});
