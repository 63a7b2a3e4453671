import { describe, expect, test } from 'vitest';
import { activity, until, untilRunning } from '../support/activity.js';
import { engines, mysql, postgres } from '../support/index.js';
import { QUEUED_CHUNKS, Scene, TINY, workTables } from '../support/scene.js';
import { definition } from './definitions.js';

const CODES = 'CREATE TABLE codes (code INT PRIMARY KEY); INSERT INTO codes SELECT n - 500 FROM';

/** `{user}` stands for another account. */
type Features = Record<string, string>;

/** A swap would lose these. */
const NOT_SWAPPED: Record<string, Features> = {
  postgres: {
    'a grant': 'GRANT SELECT ON items TO {user}',
    'a column grant': 'GRANT SELECT (id) ON items TO {user}',
    "another role's view": 'CREATE VIEW listing AS SELECT id FROM items; ALTER VIEW listing OWNER TO {user}',
    'a view of its row type': 'CREATE VIEW listing AS SELECT items FROM items',
    'a materialized view': 'CREATE MATERIALIZED VIEW listing AS SELECT id FROM items',
    'a trigger': activity(postgres).trigger('on_update', 'BEFORE UPDATE', 'items', 'NULL'),
    'a rule': 'CREATE RULE frozen AS ON UPDATE TO items DO INSTEAD NOTHING',
    'a policy': 'ALTER TABLE items ENABLE ROW LEVEL SECURITY; CREATE POLICY mine ON items USING (id > 0)',
    'a foreign key': `${CODES} ${postgres.series(1000)}; ALTER TABLE items ADD FOREIGN KEY (code) REFERENCES codes`,
    'a sequence': `CREATE SEQUENCE ids OWNED BY items.id; ALTER TABLE items ALTER id SET DEFAULT nextval('ids')`,
    'a publication': 'CREATE PUBLICATION feed FOR TABLE items',
    'storage options': 'ALTER TABLE items SET (fillfactor = 70)',
    'a function that returns its rows': `CREATE FUNCTION all_items() RETURNS SETOF items LANGUAGE sql AS 'TABLE items'`,
  },
  mysql: {
    'a trigger': activity(mysql).trigger('on_update', 'BEFORE UPDATE', 'items', 'SET NEW.code = 0'),
    'a foreign key': `${CODES} ${mysql.series(1000)}; ALTER TABLE items ADD FOREIGN KEY (code) REFERENCES codes (code)`,
  },
};

/** These may take either route. */
const KEPT: Record<string, Features> = {
  postgres: {
    'another owner': 'ALTER TABLE items OWNER TO {user}',
    'default privileges that came later': 'ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {user}',
    'row security without a policy': 'ALTER TABLE items ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY',
    'named indexes and constraints': `ALTER TABLE items RENAME CONSTRAINT items_pkey TO "The Key";
      CREATE INDEX by_pad ON items (lower(pad) DESC) INCLUDE (code) WITH (fillfactor = 50) WHERE code > 0;
      ALTER TABLE items ADD CONSTRAINT one_code UNIQUE (code) DEFERRABLE, ADD CONSTRAINT small CHECK (code < 999)`,
    'an exclusion constraint': 'ALTER TABLE items ADD CONSTRAINT apart EXCLUDE (code WITH =)',
    'a constraint not yet validated': 'ALTER TABLE items ADD CONSTRAINT positive CHECK (code > 0) NOT VALID',
    comments: `COMMENT ON TABLE items IS 'it''s a table'; COMMENT ON COLUMN items.pad IS 'a column'`,
    'comments on keys': `COMMENT ON INDEX items_pkey IS 'an index'; COMMENT ON CONSTRAINT items_pkey ON items IS 'a key'`,
    'column settings': `ALTER TABLE items ALTER pad SET DEFAULT 'none', ALTER pad SET STORAGE EXTERNAL,
      ALTER pad SET COMPRESSION pglz, ALTER pad TYPE varchar(2000) COLLATE "POSIX"`,
    'a statistics target': 'ALTER TABLE items ALTER code SET STATISTICS 500',
    'column options': 'ALTER TABLE items ALTER code SET (n_distinct = 7)',
    'extended statistics': 'CREATE STATISTICS together ON id, code FROM items',
    'TOAST options': 'ALTER TABLE items SET (toast.autovacuum_enabled = false)',
    'a replica identity': 'ALTER TABLE items REPLICA IDENTITY FULL',
    'a clustering index': 'ALTER TABLE items CLUSTER ON items_pkey',
    'no logging': 'ALTER TABLE items SET UNLOGGED',
    'a generated column': 'ALTER TABLE items ADD twice int GENERATED ALWAYS AS (code * 2) STORED',
    'a parent': `CREATE TABLE whole (LIKE items) PARTITION BY RANGE (id); ALTER TABLE whole ATTACH PARTITION items DEFAULT`,
  },
  mysql: {
    'a grant and a view': 'GRANT SELECT ON items TO {user}; CREATE VIEW listing AS SELECT id FROM items',
    'an AUTO_INCREMENT counter':
      'ALTER TABLE items MODIFY id INT AUTO_INCREMENT; ALTER TABLE items AUTO_INCREMENT = 5000',
    'named indexes and constraints': `ALTER TABLE items ADD INDEX \`by pad\` (pad(10), code DESC) COMMENT 'a, b',
      ADD UNIQUE one_code (code), ADD INDEX a_last (code, id), ADD CONSTRAINT small CHECK (code < 999)`,
    'a full-text index': 'ALTER TABLE items ADD FULLTEXT words (pad)',
    'comments and options': `ALTER TABLE items COMMENT 'it''s a table', ROW_FORMAT = COMPACT, STATS_PERSISTENT = 0,
      MODIFY pad VARCHAR(2000) CHARACTER SET latin1 DEFAULT 'none' COMMENT 'a\\n  KEY column'`,
    'a generated column': 'ALTER TABLE items ADD twice INT AS (code * 2) STORED, ADD INDEX by_twice (twice)',
    partitions: 'ALTER TABLE items PARTITION BY HASH (id) PARTITIONS 3',
  },
};

describe.for(engines)('replacing the rows of a $name table', (engine) => {
  const setup = { from: engine, to: engine };

  async function having(feature: string) {
    const scene = await Scene.set({ ...setup, ...TINY });
    await scene.target.run(feature.replace('{user}', (await scene.target.account()).user));
    return { scene, before: await definition(scene.target) };
  }

  test.for(Object.entries(NOT_SWAPPED[engine.dialect]))('keeps %s, by refusing to swap', async ([, feature]) => {
    const { scene, before } = await having(feature);
    expect((await scene.run(1, { publish: 'swap' })).error).toMatch(/swap/i);
    await scene.expectOldRows();
    expect((await scene.run(0)).word('Publish Route')).toBe('delete');
    await scene.expectNewRows();
    expect(await definition(scene.target)).toEqual(before);
  });

  test.for(Object.entries(KEPT[engine.dialect]))('keeps %s', async ([, feature]) => {
    const { scene, before } = await having(feature);
    // One writer and several make their copies differently.
    for (const flags of [{}, { useworktables: true as const, degree: 2 }]) {
      await scene.run(0, flags);
      await scene.expectNewRows();
      expect(await definition(scene.target)).toEqual(before);
    }
  });

  test.for([
    ...(engine === postgres ? [['a view', 'CREATE VIEW late AS SELECT id FROM items']] : []),
    ['an index', 'CREATE INDEX late ON items (code)'],
    ['a trigger', NOT_SWAPPED[engine.dialect]['a trigger']],
  ])('keeps %s made during the load', async ([, change]) => {
    const scene = await Scene.set(setup);
    const { proxy, running } = await scene.startHeld('source', { useworktables: true });
    await scene.target.run(change);
    const changed = await definition(scene.target);
    proxy.release();
    expect((await running.done).expectExit(0).word('Publish Route')).toBe('delete');
    await scene.expectNewRows();
    expect(await definition(scene.target)).toEqual(changed);
  });

  test.for(['swap', 'delete'])(
    'by %s fails when the work table has lost rows that the ledger counts',
    async (publish) => {
      const scene = await Scene.set(setup);
      const { proxy, running } = await scene.startHeld('source', { ...QUEUED_CHUNKS, useworktables: true, publish });
      const [work] = await workTables(scene.target);
      await until('a committed chunk', async () => (await scene.target.count(work)) > 0);
      const id = await scene.target.value(`SELECT MIN(id) FROM ${work}`);
      // Not awaited yet, since on MySQL it may queue behind an open chunk.
      const lost = (await scene.session()).run(`DELETE FROM ${work} WHERE id = ${id}`);
      await Promise.race([lost, untilRunning(scene.target, /^DELETE/)]);
      proxy.release();
      await lost;
      expect((await running.done).expectExit(1).error).toMatch(/9,?999/);
      await scene.expectOldRows();
    },
  );
});

test('a mysql trigger that the account cannot see is kept', async () => {
  const scene = await Scene.set({ from: mysql, to: mysql, ...TINY });
  const { target } = scene;
  await target.run(NOT_SWAPPED.mysql['a trigger']);
  const rights = { [`${target.name}.*`]: 'SELECT, INSERT, DELETE, CREATE, DROP, ALTER, INDEX', '*.*': 'PROCESS' };
  const account = await target.account(rights);
  const before = await definition(target);
  expect((await scene.run(0, {}, { target: account })).word('Publish Route')).toBe('delete');
  await scene.expectNewRows();
  expect(await definition(target)).toEqual(before);
});

test('state tables work in a postgres database that publishes all tables', async () => {
  const scene = await Scene.set({ from: postgres, to: postgres, ...TINY });
  await scene.target.run('CREATE PUBLICATION feed FOR ALL TABLES');
  const run = await scene.run(0, { ...QUEUED_CHUNKS, useworktables: true, idempotencykey: 'key' });
  expect(run.word('Publish Route')).toBe('delete');
  await scene.expectNewRows();
  await scene.expectNoLeftovers();
});

test.for(['swap', 'delete'])('postgres statistics are fresh after a %s', async (publish) => {
  const scene = await Scene.set({ from: postgres, to: postgres, rows: 10_000, width: 5 });
  await scene.target.run('ANALYZE items');
  await scene.run(0, { publish });
  expect(await scene.target.value(`SELECT reltuples FROM pg_class WHERE oid = 'items'::regclass`)).toBe('10000');
});
