import { describe, expect, onTestFinished, test } from 'vitest';
import { type Database, freshDatabase, mysql, postgres } from '../support/index.js';
import { hasRedis, startRedis } from '../support/servers/redis.js';
import { expectSameRows, loggingServer, pipeline } from './support.js';

const sources = { postgres: loggingServer(postgres), mysql: loggingServer(mysql) };

const TABLE = 'CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)';
const MANY_TYPES = {
  postgres: `CREATE TYPE mood AS ENUM ('a', 'b'); CREATE TABLE t (id serial PRIMARY KEY, n int, a numeric, b money, c real,
    d char(3) COLLATE "C", e bytea, f bit(3), g date, h timestamptz(3), i time, j interval, k uuid, l jsonb, m real[],
    o mood, p boolean DEFAULT true)`,
  mysql: `CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, n int, a bigint unsigned, b year, c float(7,2),
    d char(3) CHARACTER SET cp1251, e blob, f bit(3), g date, h timestamp(3) NULL, i time, j set('a', 'b'), l json,
    o enum('a', 'b'), p datetime)`,
};

const storedText = async (target: Database) =>
  (await target.rows('SELECT note FROM _rowferry_pipelines ORDER BY piece')).join('');

test.for(['postgres', 'mysql'] as const)(
  'a definition from %s loses no field and is not rewritten without need, whatever the order of the keys in its columns',
  async (name) => {
    const source = await sources[name](`${MANY_TYPES[name]}; INSERT INTO t (n) VALUES (1)`);
    const target = await freshDatabase(postgres);
    const copy = pipeline(source, target, { namecase: 'lower', allow: 'round:c' });
    await copy.catchUp({ columntype: 't.n=bigint' });
    await copy.catchUp();
    const definition = JSON.parse(await storedText(target));
    const reversed = (object: object) => Object.fromEntries(Object.entries(object).reverse());
    for (const table of definition.tables)
      table.columns = table.columns.map((column: { type: object }) =>
        reversed({ ...column, type: reversed(column.type) }),
      );
    const reordered = JSON.stringify(definition);
    await target.run(`UPDATE _rowferry_pipelines SET note = $$${reordered}$$`);

    await source.run('UPDATE t SET n = 2');
    expect((await copy.catchUp()).field('Copied rows')).toBe('0');
    expect(await target.rows('SELECT n FROM t')).toEqual([['2']]);
    const stored = await storedText(target);
    expect(JSON.parse(stored).tables[0].columns).toEqual(definition.tables[0].columns);
    // A PostgreSQL table's mark moves on with the log, and the definition is then stored again for that reason.
    const hasMoved = JSON.parse(stored).tables[0].mark !== definition.tables[0].mark;
    expect(stored === reordered).toBe(!hasMoved);
  },
);

test('damaged state tables are named, and the way out works', async () => {
  const source = await sources.postgres(TABLE);
  const target = await freshDatabase(postgres);
  const copy = pipeline(source, target);
  await copy.catchUp();

  await target.run('DELETE FROM _rowferry_positions');
  expect((await copy.drain()).expectExit(1).error).toMatch(/has tables and no position.*--recopy %/);
  await copy.catchUp({ recopy: '%' });

  await target.run(`UPDATE _rowferry_pipelines SET note = replace(note, '"kind":"integer"', '"kind":"whole"')`);
  expect((await copy.drain()).expectExit(1).error).toContain(
    `pipeline ${copy.name} in public._rowferry_pipelines is damaged, as its field tables.0.columns.0.type.kind`,
  );
  await target.run('UPDATE _rowferry_pipelines SET note = left(note, 50)');
  const { error } = (await copy.drain()).expectExit(1);
  expect(error).toMatch(/is damaged, as it is not valid JSON.*replicate drop --name \w+ --force/);

  const slots = `pg_replication_slots WHERE database = current_database()`;
  (await copy.act('drop')).expectExit(1);
  expect(await source.count(slots)).toBe(1);
  (await copy.act('drop', { force: true })).expectExit(0);
  expect([await source.count(slots), await target.count('_rowferry_pipelines')]).toEqual([0, 0]);
  await source.run('INSERT INTO t VALUES (2, 2)');
  await copy.catchUp({ recopy: 't' });
  await expectSameRows(source, target, ['t']);
});

describe.skipIf(!hasRedis)('in Redis', () => {
  test('each damaged field of the state is named, and no row changes', async () => {
    const redis = await startRedis();
    onTestFinished(redis.stop);
    const source = await sources.postgres(TABLE);
    const cache = pipeline(source, redis);
    await cache.catchUp();
    await source.run('UPDATE t SET n = 2');
    const key = `rowferry:${cache.name}`;
    const sound = await redis.client.hgetall(key);
    for (const [field, damaged, fault, flags] of [
      ['pipeline', sound.pipeline.replace('"home":"t"', '"home":7'), 'its field tables.0.home', {}],
      ['progress', '{"position":7}', 'its field position', {}],
      ['journal', '[["t","1",{}]]', 'its field 0.2', {}],
      ['ahead', '[["t","1"]]', 'its field 0.1', {}],
      ['homes', '["t"', 'it is not valid JSON', { recopy: 't' }],
    ] as const) {
      await redis.client.hset(key, field, damaged);
      const { error } = (await cache.drain(flags)).expectExit(1);
      expect(error).toContain(`in the key "${key}", under "${field}", is damaged, as ${fault}`);
      expect(await redis.client.hget('t:1', 'n')).toBe('1');
      await redis.client.hset(key, field, sound[field]);
    }
    await cache.catchUp();
    expect(await redis.client.hget('t:1', 'n')).toBe('2');
  });
});
