import { describe, expect, test } from 'vitest';
import { freshDatabase, load, mysql, postgres, refusal } from '../support/index.js';
import { contents, ITEMS, TINY, TWO_READERS } from '../support/scene.js';
import { changesOf, DELTA, ENGINES, LARGE, nextNight, NIGHTS_CHANGES, sentBy } from './support.js';

/* When a reload is a delta, and what becomes of all that depends on the table. */

const referring = (actions = '') =>
  `CREATE TABLE parts (item INT, FOREIGN KEY (item) REFERENCES items (id) ${actions})`;

describe.for(ENGINES)('$name', (engine) => {
  const setup = { from: engine === mysql ? postgres : mysql, to: engine };
  const trigger = (event: string) =>
    engine === mysql
      ? `CREATE TRIGGER noting AFTER ${event} ON items FOR EACH ROW INSERT INTO notes VALUES (1)`
      : `CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO notes VALUES (1); RETURN NULL; END$$;
        CREATE TRIGGER noting AFTER ${event} ON items FOR EACH ROW EXECUTE FUNCTION note()`;
  const noting = (event: string) => `CREATE TABLE notes (n INT); ${trigger(event)}`;

  test('a large table that cannot be swapped takes it, and gives way when most rows differ', async () => {
    const scene = await nextNight({ ...setup, ...LARGE });
    await scene.target
      .run(`CREATE TABLE codes (code INT PRIMARY KEY); INSERT INTO codes SELECT n FROM ${engine.series(LARGE.rows + 3)};
      ALTER TABLE items ADD FOREIGN KEY (code) REFERENCES codes (code)`);
    if (engine === postgres) await scene.target.run('CREATE PUBLICATION feed FOR TABLE items');
    const plan = await scene.run(0, { dryrun: true });
    expect([plan.word('Publish Route'), plan.field('Compared')]).toEqual(['delta', undefined]);
    const run = await scene.run(0);
    expect([run.word('Publish Route'), changesOf(run)]).toEqual(['delta', NIGHTS_CHANGES]);
    expect(sentBy(run)).toBeLessThan(200);
    await scene.expectNewRows();

    await scene.source.run("UPDATE items SET pad = 'other' WHERE id % 10 > 0");
    const next = await scene.run(0);
    expect(next.field('Compared')).toContain('most rows of a sample differ');
    expect(next.field('Publish Route')).toBe('delete (most rows differ)');
    await scene.expectNewRows();
    await scene.expectNoLeftovers();
  });

  test('a table that others refer to is reloaded, unless a row that they refer to has gone', async () => {
    const scene = await nextNight({ ...setup, ...TINY });
    await scene.target.run(`${referring()}; INSERT INTO parts VALUES (10), (11), (101)`);
    expect((await scene.run(1)).error).toMatch(/refer to a row that the source lacks.*parts/s);
    await scene.expectOldRows();
    await scene.target.run('DELETE FROM parts WHERE item = 101');
    const run = await scene.run(0, TWO_READERS);
    expect([run.field('Publish Route'), changesOf(run)]).toEqual([
      'delta (other tables refer to its rows)',
      NIGHTS_CHANGES,
    ]);
    await scene.expectNewRows();
    expect(await scene.target.column('SELECT item FROM parts ORDER BY 1')).toEqual(['10', '11']);
  });

  test.for(['CASCADE', 'SET NULL'])('a key with ON DELETE %s rules it out', async (action) => {
    const scene = await nextNight({ ...setup, ...TINY });
    await scene.target.run(`${referring(`ON DELETE ${action}`)}; INSERT INTO parts VALUES (101)`);
    for (const flags of [{}, DELTA]) expect((await scene.run(1, flags)).error).toContain(`is ON DELETE ${action}`);
    await scene.expectOldRows();
    expect(await scene.target.column('SELECT item FROM parts')).toEqual(['101']);
  });

  test('an update that would cascade into another table stops it', async () => {
    const scene = await nextNight({ ...setup, ...TINY });
    await scene.target.run(`CREATE UNIQUE INDEX by_code ON items (code);
      CREATE TABLE parts (code INT, FOREIGN KEY (code) REFERENCES items (code) ON UPDATE CASCADE); INSERT INTO parts VALUES (5)`);
    await scene.source.run('UPDATE items SET code = -5 WHERE id = 5');
    expect((await scene.run(1)).error).toContain('would also change');
    expect(await scene.target.column('SELECT code FROM parts')).toEqual(['5']);
  });

  test('a tree that others refer to gains and loses whole branches', async () => {
    const tree = 'CREATE TABLE t (id INT PRIMARY KEY, up INT';
    const source = await freshDatabase(setup.from, `${tree}); INSERT INTO t VALUES (1, NULL), (2, 8), (8, 9), (9, 1)`);
    const target = await freshDatabase(
      engine,
      `${tree}, FOREIGN KEY (up) REFERENCES t (id)); INSERT INTO t VALUES (1, NULL), (3, 1), (4, 3), (2, 4);
      CREATE TABLE leaves (id INT, FOREIGN KEY (id) REFERENCES t (id)); INSERT INTO leaves VALUES (2)`,
    );
    expect(changesOf(await load(source, target, { sourcetable: 't', loadmode: 'Truncate' }))).toEqual([2, 1, 2]);
    expect(await target.rows('SELECT * FROM t ORDER BY id')).toEqual(await source.rows('SELECT * FROM t ORDER BY id'));
  });

  test.for(['INSERT', 'UPDATE', 'DELETE'])(
    'a trigger on %s fires for the changed rows only if that is asked for',
    async (event) => {
      const scene = await nextNight({ ...setup, ...TINY });
      await scene.target.run(`${referring()}; ${noting(event)}`);
      expect((await scene.run(1)).error).toMatch(/trigger noting would fire.*Add --publish delta/);
      await scene.run(0, DELTA);
      await scene.expectNewRows();
      expect(await scene.target.count('notes')).toBe(NIGHTS_CHANGES[['INSERT', 'UPDATE', 'DELETE'].indexOf(event)]);
    },
  );

  test('a column that is not loaded keeps its values only if that is asked for', async () => {
    const scene = await nextNight({ ...setup, ...TINY, flags: { mapmethod: 'Name' } });
    await scene.target.run(`${referring()}; ALTER TABLE items ADD note INT; UPDATE items SET note = 1`);
    expect((await scene.run(1)).error).toMatch(/note.* is not loaded.*Add --publish delta/);
    await scene.run(0, DELTA);
    expect(await scene.target.count('items WHERE note IS NULL')).toBe(3);
  });

  test('two rows may trade a unique value', async () => {
    const scene = await nextNight({ ...setup, ...TINY, flags: DELTA });
    await scene.target.run('CREATE UNIQUE INDEX by_code ON items (code)');
    await scene.source.run('UPDATE items SET code = 3 - id WHERE id IN (1, 2)');
    expect(changesOf(await scene.run(0))).toEqual([3, 7, 7]);
    await scene.expectNewRows();
  });

  test('a key that the source has twice stops it', async () => {
    const scene = await nextNight({ ...setup, ...TINY });
    const flags = { query: 'SELECT * FROM items UNION ALL SELECT * FROM items WHERE id = 7', targettable: 'items' };
    expect(await refusal(scene.source, scene.target, { ...flags, loadmode: 'Truncate', ...DELTA })).toMatch(
      /several rows with id=.7/,
    );
    await scene.expectOldRows();
  });

  test('an account that may not update replaces the changed rows, and one that may not read is told so', async () => {
    const scene = await nextNight({ ...setup, ...TINY, flags: DELTA });
    const work = engine === mysql ? (await freshDatabase(mysql)).name : 'work';
    const account = await scene.target.account({ items: 'INSERT, DELETE' });
    await scene.target.run(
      engine === mysql
        ? `GRANT ALL ON ${work}.* TO ${account.user}`
        : `CREATE SCHEMA work AUTHORIZATION ${account.user}`,
    );
    const run = (code: number) => scene.run(code, { workschema: work }, { target: account });
    expect((await run(1)).error).toMatch(/may not read it|primary key/);
    await scene.target.run(`GRANT SELECT ON items TO ${account.user}`);
    expect(changesOf(await run(0))).toEqual(NIGHTS_CHANGES);
    await scene.expectNewRows();
  });

  test('a table without a primary key has none', async () => {
    const scene = await nextNight({ ...setup, ...TINY, table: `CREATE TABLE ${ITEMS.replace(' PRIMARY KEY', '')}` });
    expect((await scene.run(1, DELTA)).error).toContain('it has no primary key');
  });
});

test("under another role's view, only the changed rows are written", async () => {
  const scene = await nextNight({ from: postgres, to: postgres, ...LARGE });
  const { target } = scene;
  const [loader, analyst] = [await target.account(), await target.account({ items: 'SELECT' })];
  await target.run(`GRANT CREATE ON SCHEMA public TO ${loader.user}; ALTER TABLE items OWNER TO ${loader.user};
    CREATE VIEW report AS SELECT * FROM items; ALTER VIEW report OWNER TO ${analyst.user}`);
  const [[oid, version]] = await target.rows('SELECT tableoid::int, xmin FROM items LIMIT 1');
  expect((await scene.run(0, {}, { target: loader })).word('Publish Route')).toBe('delta');
  expect(await contents(target, 'report')).toBe(await contents(scene.source));
  expect(await target.count(`items WHERE tableoid = ${oid} AND xmin::text <> '${version}'`)).toBe(3 + 5);
});

test('a partitioned table with an identity that no UPDATE can set', async () => {
  const table = `CREATE TABLE items (id INT PRIMARY KEY, code INT GENERATED BY DEFAULT AS IDENTITY, pad VARCHAR(2000)) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF items FOR VALUES FROM (MINVALUE) TO (100); CREATE TABLE high PARTITION OF items DEFAULT`;
  const scene = await nextNight({ from: postgres, to: postgres, ...TINY, table, flags: DELTA });
  await scene.target.run('ALTER TABLE items ALTER code SET GENERATED ALWAYS');
  expect(changesOf(await scene.run(0))).toEqual(NIGHTS_CHANGES);
  await scene.expectNewRows();
  expect(await scene.target.value('INSERT INTO items (id) VALUES (0) RETURNING code')).toBe('204');
});

test("a key that the target's collation respells is updated, and two that it takes for one stop the run", async () => {
  const table = 'CREATE TABLE t (k VARCHAR(5) PRIMARY KEY, v INT); INSERT INTO t VALUES';
  const source = await freshDatabase(postgres, `${table} ('AB', 1), ('cd', 2)`);
  const target = await freshDatabase(mysql, `${table} ('ab', 1), ('cd', 2)`);
  const flags = { sourcetable: 't', loadmode: 'Truncate', ...DELTA };
  await load(source, target, flags);
  await source.run("INSERT INTO t VALUES ('CD', 3)");
  expect(await refusal(source, target, flags)).toContain('keys that its collation takes for one');
  expect(await target.rows('SELECT * FROM t ORDER BY k')).toEqual([
    ['AB', '1'],
    ['cd', '2'],
  ]);
});
