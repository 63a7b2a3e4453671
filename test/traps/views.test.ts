import { expect, test } from 'vitest';
import { Watcher } from '../support/activity.js';
import { postgres } from '../support/index.js';
import { contents, Scene, TINY } from '../support/scene.js';
import { definition } from './definitions.js';

const SETUP = { from: postgres, to: postgres, ...TINY };

const VIEW_FACTS = `SELECT c.oid, relname, relacl, reloptions, obj_description(c.oid, 'pg_class'), pg_get_viewdef(c.oid),
  (SELECT count(*) FROM pg_trigger WHERE tgrelid = c.oid), (SELECT count(*) FROM pg_attrdef WHERE adrelid = c.oid)
  FROM pg_class c WHERE relkind = 'v' AND c.oid >= 16384 ORDER BY 1`;

test('a swap binds the views to the new table, with all that they had', async () => {
  const scene = await Scene.set(SETUP);
  const { target } = scene;
  await target.run(`CREATE SCHEMA "Other %s";
    CREATE VIEW "Other %s"."it's %I" WITH (security_barrier) AS
      SELECT * FROM items WHERE pad <> E'100%\\\\ ''; --' AND code <> 0.1::float8 WITH LOCAL CHECK OPTION;
    CREATE VIEW nested AS SELECT * FROM "Other %s"."it's %I";
    CREATE VIEW grouped AS SELECT i.id, i.code, i.pad, row_to_json(i)::text FROM items i JOIN nested USING (id) GROUP BY i.id;
    GRANT SELECT ON grouped TO ${(await target.account()).user}; COMMENT ON VIEW grouped IS 'kept';
    ALTER VIEW grouped ALTER code SET DEFAULT 7;
    CREATE FUNCTION ignore() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER instead INSTEAD OF INSERT ON grouped FOR EACH ROW EXECUTE FUNCTION ignore()`);
  const facts = async () => [await definition(target), await target.rows(VIEW_FACTS)];
  const before = await facts();
  const watcher = new Watcher(await scene.session(), 'SELECT COUNT(*) FROM grouped');

  await scene.run(0, { publish: 'swap' });
  const { seen } = await watcher.stop();
  expect([...seen].filter((count) => count !== '100' && count !== '200')).toEqual([]);
  for (const view of ['nested', 'grouped']) expect(await contents(target, view)).toBe(await contents(scene.source));
  expect(await facts()).toEqual(before);
  await scene.expectNoLeftovers();
});

test('a view that its owner could not make again leads to DELETE', async () => {
  const scene = await Scene.set(SETUP);
  const { target } = scene;
  const owner = await target.account({ 'SCHEMA public': 'CREATE' });
  await target.run(`CREATE SCHEMA hidden; CREATE FUNCTION hidden.same(int) RETURNS int LANGUAGE sql AS 'SELECT $1';
    CREATE VIEW listing AS SELECT hidden.same(id) AS id, code, pad FROM items;
    ALTER TABLE items OWNER TO ${owner.user}; ALTER VIEW listing OWNER TO ${owner.user}`);
  const run = await scene.run(0, {}, { target: owner });
  expect(run.output).toContain(
    'delete (no swap, as something on it cannot be defined anew: permission denied for schema hidden)',
  );
  expect(await contents(target, 'listing')).toBe(await contents(scene.source));
  await scene.expectNoLeftovers();
});

test('a load holds no lock on the other tables that a view reads', async () => {
  const scene = await Scene.set({ from: postgres, to: postgres, flags: { degree: 1 } });
  await scene.target.run(
    'CREATE TABLE other (id int); CREATE VIEW joined AS SELECT * FROM items JOIN other USING (id)',
  );
  const { proxy, running } = await scene.startHeld('target');
  const locks = await scene.target.count(`pg_locks JOIN pg_database d ON d.oid = database
    WHERE datname = current_database() AND relation = 'other'::regclass`);
  proxy.release();
  expect((await running.done).expectExit(0).word('Publish Route')).toBe('swap');
  expect(locks).toBe(0);
});
