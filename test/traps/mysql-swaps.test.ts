import { expect, test } from 'vitest';
import { mysql } from '../support/index.js';
import { asking, Proxy } from '../support/proxy.js';
import { Scene, TINY, workTables } from '../support/scene.js';
import { definition } from './definitions.js';

/* What a swap on MySQL or MariaDB keeps besides the table's definition, and when it gives way to another route. */

async function tinyScene() {
  const scene = await Scene.set({ from: mysql, to: mysql, ...TINY });
  return { scene, isMariaDb: /MariaDB/.test((await scene.target.value('SELECT VERSION()'))!) };
}

test('the columns that have histograms get them for the new rows, and no others do', async () => {
  const { scene, isMariaDb } = await tinyScene();
  const [collect, highest] = isMariaDb
    ? [
        'PERSISTENT FOR COLUMNS (code) INDEXES ()',
        'SELECT table_name, column_name, max_value FROM mysql.column_stats WHERE db_name = DATABASE()',
      ]
    : [
        'UPDATE HISTOGRAM ON code WITH 7 BUCKETS',
        `SELECT table_name, column_name, histogram->>'$.buckets[6][1]' FROM information_schema.column_statistics
         WHERE schema_name = DATABASE()`,
      ];
  await scene.target.run(`ANALYZE TABLE items ${collect}`);
  expect((await scene.run(0)).word('Publish Route')).toBe('swap');
  expect(await scene.target.rows(highest)).toEqual([
    ['items', 'code', await scene.source.value('SELECT MAX(code) FROM items')],
  ]);
  await scene.expectNewRows();
});

test("InnoDB's statistics describe the new rows, even where it does not renew them itself", async () => {
  const { scene } = await tinyScene();
  await scene.target.run('ALTER TABLE items STATS_PERSISTENT = 1, STATS_AUTO_RECALC = 0');
  expect((await scene.run(0)).word('Publish Route')).toBe('swap');
  const stored = 'SELECT table_name, n_rows FROM mysql.innodb_table_stats WHERE database_name = DATABASE()';
  expect(await scene.target.rows(stored)).toEqual([['items', '200']]);
});

test('a shadow table that differs from the table is not swapped in, and the log says where', async () => {
  const { scene } = await tinyScene();
  const before = await definition(scene.target);
  const target = await Proxy.before(scene.target);
  const held = target.hold(asking(/INNODB_TRX/));
  const running = scene.start({}, { target });
  await held;
  await scene.target.run(`ALTER TABLE ${(await workTables(scene.target))[0]} ALTER code SET DEFAULT 5`);
  target.release();
  const run = (await running.done).expectExit(0);
  expect(run.output).toMatch(/Publish Route : delete \(no swap, as its copy differs from it in `code`/);
  await scene.expectNewRows();
  await scene.expectNoLeftovers();
  expect(await definition(scene.target)).toEqual(before);
});

test.for(['InnoDB', 'MyISAM'])('a unique hash stays one in %s', async (engine) => {
  const { scene } = await tinyScene();
  await scene.target.run(
    `ALTER TABLE items ENGINE = ${engine}, ADD KEY by_pad (pad(10)), ADD UNIQUE one (code) USING HASH`,
  );
  const before = await definition(scene.target);
  expect((await scene.run(0)).output.match(/(?<=Publish Route : )\w+/g)).toEqual(['swap']);
  await scene.expectNewRows();
  expect(await definition(scene.target)).toEqual(before);
});

test('the log names what a copy of the table could not keep', async () => {
  const { scene, isMariaDb } = await tinyScene();
  const [feature, obstacle] = isMariaDb
    ? ['ADD SYSTEM VERSIONING', 'it keeps the history of its rows']
    : ['ADD CONSTRAINT small CHECK (code < 999)', 'a copy cannot have the name of its check constraint small'];
  await scene.target.run(`ALTER TABLE items ${feature}`);
  expect((await scene.run(0)).output).toContain(`Publish Route : delete (no swap, as ${obstacle})`);
  await scene.expectNewRows();
});
