import { describe, expect, test } from 'vitest';
import { activity, until } from '../support/activity.js';
import { type Engine, engines, mysql, postgres } from '../support/index.js';
import { asking, type Link } from '../support/proxy.js';
import { contents, Scene, workTables } from '../support/scene.js';

const ROWS = 130_000;

/** A large table without a key, which has one reader on any machine. PostgreSQL's target is empty, and MySQL's is full. */
async function unsplittable(to: Engine): Promise<Scene> {
  const scene = await Scene.set({ from: mysql, to, rows: ROWS, width: 20, flags: { degree: 3 } });
  await scene.source.run('ALTER TABLE items DROP PRIMARY KEY; ANALYZE TABLE items');
  if (to === postgres) await scene.target.run('TRUNCATE items');
  return scene;
}

describe.for(engines)('writers that share one reader, into $name', (engine) => {
  test('leave the table as it was when killed, and load every row once the next time', async () => {
    const scene = await unsplittable(engine);
    const before = await contents(scene.target);
    await scene.watch();
    const { proxy, running } = await scene.startHeld('target');
    running.kill('SIGKILL');
    await running.done;
    proxy.cut();
    await scene.expectNoSessions();
    expect(await contents(scene.target)).toBe(before);

    expect((await scene.run(0)).field('Load Way')).toBe("fanned (3 writers share one reader's rows)");
    await scene.expectNewRows();
    await scene.expectNoLeftovers();
    await scene.expectWatcherSawWholeTables();
  });

  test('fail on keys that repeat across them', async () => {
    const scene = await unsplittable(engine);
    const before = await contents(scene.target);
    await scene.source.run('UPDATE items SET id = id % 5000');
    expect((await scene.run(1)).error).toMatch(/duplicate|must be unique/i);
    expect(await contents(scene.target)).toBe(before);
    await scene.expectNoLeftovers();
  });
});

test('a snapshot taken between their commits sees none of the rows or all', async () => {
  const scene = await unsplittable(postgres);
  let last: Link | undefined;
  const commits = asking(/COMMIT/);
  const { proxy, running } = await scene.startHeld('target', {}, async (link, direction) => {
    const isWritersCommit = direction === 'up' && link.bytes.up > 100_000 && (await commits(link, direction));
    return isWritersCommit && (last ??= link) === link;
  });
  const [work] = await workTables(scene.target);
  await until('the commit of another writer', async () => (await scene.target.count(work)) > 0);
  const reader = await scene.session();
  await reader.run(activity(postgres).openSnapshot);
  proxy.release();
  (await running.done).expectExit(0);
  expect([0, ROWS]).toContain(await reader.count('items'));
  await scene.expectNewRows();
});

test('a snapshot that is older than all their commits does not hold up the swap', async () => {
  const scene = await unsplittable(postgres);
  const reader = await scene.session();
  await reader.run(activity(postgres).openSnapshot);
  expect((await scene.run(0, { loadmode: 'Append' })).word('Publish Route')).toBe('swap');
  expect(await reader.count('items')).toBe(0);
  await scene.expectNewRows();
});

test('an account with one connection loads alone', async () => {
  const scene = await unsplittable(postgres);
  const owner = await scene.target.account({ 'SCHEMA public': 'CREATE' });
  await scene.target.run(`ALTER TABLE items OWNER TO ${owner.user}; ALTER ROLE ${owner.user} CONNECTION LIMIT 1`);
  expect((await scene.run(0, {}, { target: owner })).field('Load Way')).toBe(
    'direct (the target admits no more writers)',
  );
  await scene.expectNewRows();
});

test("a deadlock in the source is reported as the source's, and tried again", async () => {
  const scene = await unsplittable(mysql);
  await scene.source.run(`CREATE FUNCTION victim(id INT) RETURNS INT DETERMINISTIC BEGIN
    IF id = 5000 THEN SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = 1213, MESSAGE_TEXT = 'Deadlock found'; END IF; RETURN 1; END`);
  const run = await scene.run(1, { where: 'victim(id) = 1', retries: 1 });
  expect(run.error).toContain('Deadlock found');
  expect(run.output).toContain('Trying the table again');
});

test("a lost reply to a writer's commit leaves nothing in doubt", async () => {
  const scene = await unsplittable(postgres);
  const commits = asking(/COMMIT/);
  const { proxy, running } = await scene.startHeld(
    'target',
    {},
    async (link, direction) => direction === 'up' && link.bytes.up > 100_000 && (await commits(link, direction)),
  );
  proxy.cut();
  expect((await running.done).expectExit(1).error).not.toContain('may have succeeded');
});

test("keys that the last of MySQL's rows repeat fail the load without a wait for their locks", async () => {
  const scene = await unsplittable(mysql);
  await scene.source.run(`UPDATE items SET id = (${ROWS + 1} - id) * 4000 WHERE id > ${ROWS - 30}`);
  expect((await scene.run(1, { locktimeout: 10 })).error).toMatch(/duplicate|must be unique/i);
});

test("a new table of MySQL has one writer if the account cannot see others' snapshots", async () => {
  const scene = await unsplittable(mysql);
  const account = await scene.target.account({ [`${scene.target.name}.*`]: 'ALL' });
  const flags = { loadmode: 'Create', targettable: 'fresh', 'dry-run': true } as const;
  expect((await scene.run(0, flags)).word('Load Way')).toBe('fanned');
  expect((await scene.run(0, flags, { target: account })).word('Load Way')).toBe('direct');
});

test('ids that MySQL gives follow the order of the source', async () => {
  const scene = await unsplittable(mysql);
  await scene.target.run('ALTER TABLE items ADD arrival INT AUTO_INCREMENT UNIQUE');
  expect((await scene.run(0, { mapmethod: 'Name' })).word('Load Way')).toBe('direct');
  const steps = '(SELECT id - LAG(id) OVER (ORDER BY arrival) AS step FROM items) AS steps';
  expect(await scene.target.count(`${steps} WHERE step = 1`)).toBe(ROWS - 1);
});
