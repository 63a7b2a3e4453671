import { describe, expect, onTestFinished, test } from 'vitest';
import { activity, untilRunning } from '../support/activity.js';
import {
  engines,
  freshDatabase,
  load,
  mysql,
  mysqlWithoutLoadData,
  pairs,
  postgres,
  targets,
} from '../support/index.js';
import { contents, ITEMS, promptly, Scene, TINY, TWO_READERS } from '../support/scene.js';

const ON_POSTGRES = { from: postgres, to: postgres, ...TINY };
const STAGINGS = [{}, { useworktables: true as const }];

describe('postgres row security', () => {
  const hideOddRows = 'ALTER TABLE items ENABLE ROW LEVEL SECURITY; CREATE POLICY even ON items USING (id % 2 = 0)';

  test.for([{}, TWO_READERS, { query: 'SELECT * FROM items', targettable: 'items' }])(
    'on the source stops the run, unless it is allowed: %j',
    async (flags) => {
      const scene = await Scene.set({ ...ON_POSTGRES, flags });
      await scene.source.run(hideOddRows);
      const source = await scene.source.account({ items: 'SELECT' });
      expect((await scene.run(1, {}, { source })).error).toContain('--allow rowsecurity');
      await scene.expectOldRows();
      await scene.run(0, { allow: 'rowsecurity' }, { source });
      await scene.expectNewRows('items WHERE id % 2 = 0');
    },
  );

  test('on the target stops a replacement that would leave hidden rows', async () => {
    const scene = await Scene.set(ON_POSTGRES);
    await scene.target.run(hideOddRows);
    const target = await scene.target.account({ items: 'SELECT, INSERT, DELETE' });
    const run = await scene.run(1, { where: 'id % 2 = 0', allow: 'rowsecurity' }, { target });
    expect(run.error).toMatch(/row.(level )?security/i);
    await scene.expectOldRows();
  });
});

describe('triggers and rules of the target', () => {
  test.for(STAGINGS)('a dropped row fails the count on postgres: %j', async (flags) => {
    const scene = await Scene.set(ON_POSTGRES);
    const dropOne = 'IF NEW.id = 7 THEN RETURN NULL; END IF';
    await scene.target.run(activity(postgres).trigger('drop_one', 'BEFORE INSERT', 'items', dropOne));
    expect((await scene.run(1, flags)).error).toMatch(/200.*199|199.*200/);
    await scene.expectOldRows();
  });

  test.for(engines)('an insert trigger on $name is named in the plan, and fires once a row', async (engine) => {
    const scene = await Scene.set({ from: engine, to: engine, ...TINY });
    const body = `${engine === mysql ? 'SET' : ''} NEW.code = NEW.code + 1`;
    await scene.target.run(activity(engine).trigger('add_one', 'BEFORE INSERT', 'items', body));
    expect((await scene.run(0, { 'dry-run': true })).output).toContain('add_one');
    for (const flags of STAGINGS) {
      await scene.run(0, flags);
      await scene.expectNewRows('(SELECT id, code + 1 AS code, pad FROM items) AS expected');
    }
  });

  test('an insert rule on postgres is named in the plan', async () => {
    const scene = await Scene.set(ON_POSTGRES);
    await scene.target.run('CREATE RULE swallow AS ON INSERT TO items DO INSTEAD NOTHING');
    expect((await scene.run(0, { 'dry-run': true })).output).toContain('swallow');
    // COPY bypasses the rule and INSERT does not, and neither may publish an empty table.
    for (const flags of STAGINGS) {
      const before = await contents(scene.target);
      const { code } = await scene.start(flags).done;
      expect(await contents(scene.target)).toBe(code === 0 ? await contents(scene.source) : before);
    }
  });
});

describe.for(pairs)('rows so far are not committed from $name', ({ from, to }) => {
  test('when the source fails at its last row', async () => {
    const scene = await Scene.set({ from, to, flags: { publish: 'delete' } });
    await scene.source.run('CREATE TABLE twice (id INT); INSERT INTO twice VALUES (10000), (10000)');
    const query = `SELECT id, COALESCE((SELECT id FROM twice WHERE twice.id = items.id), code) AS code, pad
      FROM items ORDER BY id`;
    const run = await promptly(scene.start({ query, targettable: 'items' }));
    expect(run.expectExit(1).error).toMatch(/more than (one|1) row/);
    await scene.expectNoSessions();
    await scene.expectOldRows();
  });

  test.for(['source', 'target'] as const)(
    'when the connection to the %s closes in the middle of a row',
    async (side) => {
      const scene = await Scene.set({ from, to, flags: { loadmode: 'Append' } });
      const { proxy, running } = await scene.startHeld(side);
      proxy.cut();
      (await promptly(running)).expectExit(1);
      await scene.expectNoSessions();
      await scene.expectOldRows();
    },
  );
});

test.for(targets)('a row whose key $name already holds is not skipped', async (to) => {
  const scene = await Scene.set({ from: postgres, to, ...TINY, flags: { loadmode: 'Append' } });
  await scene.source.run(`INSERT INTO items VALUES (-7, 0, 'again')`);
  for (const flags of STAGINGS) {
    expect((await scene.run(1, flags)).error).toMatch(/duplicate/i);
    await scene.expectOldRows();
  }
});

test.for(STAGINGS)('a postgres constraint that fails at COMMIT fails the run: %j', async (flags) => {
  const scene = await Scene.set({ ...ON_POSTGRES, flags: { publish: 'delete' } });
  await scene.target.run('ALTER TABLE items ADD CONSTRAINT one_code UNIQUE (code) INITIALLY DEFERRED');
  await scene.source.run('UPDATE items SET code = 1 WHERE id = 200');
  expect((await scene.run(1, flags)).error).toContain('one_code');
  await scene.expectOldRows();
});

describe.for(engines)('$name', (engine) => {
  const setup = { from: engine, to: engine, ...TINY };

  test('does not commit or keep the lock after SIGKILL during a long publishing statement', async () => {
    const scene = await Scene.set({ ...setup, flags: { useworktables: true } });
    const sql = activity(engine);
    // Only PostgreSQL can be told to notice a dead client in the middle of a statement.
    const slow = `CASE WHEN NEW.pad = 'slow' THEN ${sql.sleep(engine === postgres ? 60 : 3)} ELSE 0 END`;
    await scene.target.run(sql.trigger('slow', 'BEFORE INSERT', 'items', sql.perform(slow)));
    await scene.source.run(`UPDATE items SET pad = 'slow' WHERE id = 200`);
    await scene.watch();
    const running = scene.start();
    await untilRunning(scene.target, /INSERT INTO \S*items\b.*SELECT|SLEEP/is);
    running.kill('SIGKILL');
    await scene.source.run(`UPDATE items SET pad = 'quick' WHERE id = 200`);
    await scene.expectRecovery();
  });

  test.for([
    { outcome: 'a replacement by lower ids', code: 0, flags: { where: 'id < 200' } },
    { outcome: 'a DELETE and lower ids', code: 0, flags: { where: 'id < 200', publish: 'delete' } },
    { outcome: 'a failed load', code: 1, flags: {} },
  ])('does not move an identity back after $outcome', async ({ code, flags }) => {
    const table = `CREATE TABLE items (id ${engine.identity}, code INT CHECK (code <> 200), pad VARCHAR(2000))`;
    const scene = await Scene.set({ ...setup, table });
    await scene.target.run(`ALTER TABLE items ${engine === postgres ? 'ALTER id RESTART' : 'AUTO_INCREMENT ='} 5000`);
    await scene.run(code, flags);
    await scene.target.run(`INSERT INTO items (pad) VALUES ('next')`);
    expect(Number(await scene.target.value(`SELECT id FROM items WHERE pad = 'next'`))).toBeGreaterThanOrEqual(5000);
  });
});

test('two mysql servers with one server_id, database name and table name are told apart', async () => {
  const source = await freshDatabase(mysql, `CREATE TABLE ${ITEMS}; INSERT INTO items VALUES (1, 1, 'one')`);
  const other = await freshDatabase(mysqlWithoutLoadData);
  await other.run(`CREATE DATABASE ${source.name}; CREATE TABLE ${source.name}.${ITEMS}`);
  onTestFinished(() => other.run(`DROP DATABASE ${source.name}`));
  await load(source, { url: other.url.replace(other.name, source.name) }, { sourcetable: 'items' });
  expect(await contents(other, `${source.name}.items`)).toBe(await contents(source));
});
