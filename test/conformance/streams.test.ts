import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { guests } from '../support/engines/index.js';
import { type Endpoint, type Flags, freshDatabase, load, mysql, postgres, rowferry } from '../support/index.js';
import { asking, type Link, past, Proxy } from '../support/proxy.js';
import {
  contents,
  INFLATE_STATISTICS,
  insertItems,
  ITEMS,
  MID_LOAD_BYTES,
  promptly,
  Scene,
  TINY,
  TWO_READERS,
} from '../support/scene.js';

const LARGE = { rows: 6000, width: 500, looksLarge: true };
const PAIRS = [
  { name: 'into PostgreSQL', from: postgres, to: postgres },
  { name: 'into MariaDB', from: postgres, to: mysql },
];
/** PostgreSQL's snapshot can be joined at any time. MariaDB's cannot, and its statistics cannot be made to lie. */
const SOURCES = [
  { name: 'PostgreSQL', from: postgres, to: postgres, ...LARGE },
  { name: 'MariaDB', from: mysql, to: postgres, rows: 130_000, width: 10 },
];
/** More than the filler by which a connection is timed. */
const PAST_FILLER = 600_000;

type Side = 'source' | 'target';

async function slow(endpoint: Endpoint): Promise<Proxy> {
  return Object.assign(await Proxy.before(endpoint), { bytesPerSecond: 1e6 });
}

/** Starts a run through a slow link, and returns once the rule holds a connection. */
async function startSlowHeld(scene: Scene, side: Side, rule: (proxy: Proxy, link: Link) => boolean) {
  const proxy = await slow(scene[side]);
  const held = proxy.hold((link) => rule(proxy, link));
  const running = scene.start({}, { [side]: proxy });
  const early = await Promise.race([held, running.done]);
  if (early) throw new Error(`The run ended before the proxy could hold it.\n${early}`);
  return { proxy, running };
}

/** An account on that side which may have only so many connections. */
async function limited(scene: Scene, side: Side, limit: number): Promise<Endpoint> {
  const database = scene[side];
  const isPostgres = database.engine === postgres;
  const account = await database.account(
    isPostgres ? { items: 'ALL', 'SCHEMA public': 'ALL' } : { [`${database.name}.*`]: 'ALL' },
  );
  await database.run(
    isPostgres
      ? `ALTER ROLE ${account.user} CONNECTION LIMIT ${limit}`
      : `ALTER USER ${account.user} WITH MAX_USER_CONNECTIONS ${limit}`,
  );
  return account;
}

/** The connections that carried rows. */
const carriers = ({ links }: Proxy, direction: 'up' | 'down') =>
  links.filter(({ bytes }) => bytes[direction] > 50_000).length;

describe.for(PAIRS)('finding the degree, $name', (pair) => {
  test.for(['Append', 'Truncate', 'Merge', 'Create'])('%s over a slow link gets more writers', async (loadmode) => {
    const scene = await Scene.set({ ...pair, ...LARGE, oldRows: loadmode === 'Merge' ? 0 : 100, flags: { loadmode } });
    if (loadmode === 'Create') await scene.target.run('DROP TABLE items');
    const target = await slow(scene.target);
    const run = await scene.run(0, {}, { target });
    expect(run.messages).toContainEqual(expect.stringMatching(/^Streams : 8 \(6 moved/));
    // The session that publishes has carried the filler.
    expect(carriers(target, 'up') - 1).toBeGreaterThan(6);
    expect(carriers(target, 'up') - 1).toBeLessThanOrEqual(8);
    expect([run.word('Load Way'), run.field('Snapshot')]).toEqual(['staged', 'shared']);
    await (loadmode === 'Append' ? scene.expectAppendedOnce() : scene.expectNewRows());
    await scene.expectNoLeftovers();
  });

  test('SIGKILL after streams were added leaves the old rows', async () => {
    const scene = await Scene.set({ ...pair, ...LARGE });
    await scene.watch();
    const { proxy, running } = await startSlowHeld(scene, 'target', (target) => carriers(target, 'up') > 7);
    running.kill('SIGKILL');
    await running.done;
    proxy.release();
    await scene.expectRecovery();
  });

  test('rows that others add to the target during an append are kept', async () => {
    const scene = await Scene.set({ ...pair, ...LARGE, flags: { loadmode: 'Append' } });
    const { proxy, running } = await startSlowHeld(scene, 'target', (target) => carriers(target, 'up') > 2);
    await scene.target.run("INSERT INTO items VALUES (0, 0, 'meanwhile')");
    proxy.release();
    (await running.done).expectExit(0);
    await scene.expectAppendedOnce();
    expect(await scene.target.count('items WHERE id = 0')).toBe(1);
  });

  test.for([1, 3])('a target that admits %i connections is enough', async (limit) => {
    const scene = await Scene.set({ ...pair, ...LARGE, width: 100, flags: { loadmode: 'Append' } });
    const run = await scene.run(0, {}, { target: await slow(await limited(scene, 'target', limit)) });
    expect(run.word('Load Way')).toBe(limit === 1 ? 'direct' : 'staged');
    expect(run.output.includes('Doing with fewer streams')).toBe(limit > 1);
    await scene.expectAppendedOnce();
  });

  test('a degree that is given is kept, however few the cores', async () => {
    const scene = await Scene.set({ ...pair, ...LARGE, flags: { loadmode: 'Append', degree: 9 } });
    const target = await slow(scene.target);
    const run = await scene.run(0, {}, { target });
    expect(run.field('Load Way')).toBe('staged (9 writers in parallel)');
    expect(run.field('Streams')).toBeUndefined();
    expect(carriers(target, 'up') - 1).toBe(9);
    await scene.expectAppendedOnce();
  });

  test('a small table is not timed, and has one connection to each side', async () => {
    const scene = await Scene.set({ ...pair, rows: 100, width: 10, flags: { loadmode: 'Append' } });
    const [source, target] = [await slow(scene.source), await slow(scene.target)];
    await scene.run(0, { sourcetls: 'off', targettls: 'off' }, { source, target });
    expect([source.links.length, target.links.length]).toEqual([1, 1]);
    expect(source.links[0].bytes.down + target.links[0].bytes.up).toBeLessThan(MID_LOAD_BYTES);
  });
});

describe.for(SOURCES)('finding the degree, from $name', (source) => {
  const setup = { ...source, flags: { loadmode: 'Append', sourcetls: 'off' } };

  test('readers that are added later see the snapshot of the first', async () => {
    const scene = await Scene.set(setup);
    const before = await contents(scene.source);
    const isReading = (proxy: Proxy, link: Link) => link !== proxy.links[0] && link.bytes.down > 50_000;
    const { proxy, running } = await startSlowHeld(scene, 'source', isReading);
    await scene.source.run('UPDATE items SET code = code + 1');
    proxy.release();
    expect((await running.done).expectExit(0).word('Load Way')).toBe('direct');
    expect(carriers(proxy, 'down') - 1).toBeGreaterThan(6);
    expect(await contents(scene.target, 'items WHERE id > 0')).toBe(before);
  });

  test('a source that admits few connections is enough', async () => {
    const scene = await Scene.set({ ...setup, flags: { sourcetls: 'off' } });
    for (const limit of [1, 6]) {
      await scene.target.run('DELETE FROM items');
      const run = await scene.run(0, {}, { source: await slow(await limited(scene, 'source', limit)) });
      expect(run.output).toContain('Doing with fewer streams');
      expect(run.field('Snapshot')).toBe(limit === 1 ? 'single' : 'shared');
      await scene.expectNewRows();
    }
  });
});

describe('the degree is also found', () => {
  const setup = { from: postgres, to: postgres, ...LARGE, width: 300 };

  test('for a delta, which reads the source twice in one snapshot', async () => {
    const scene = await Scene.set({ ...setup, to: mysql, oldRows: 0, flags: { publish: 'delta' } });
    await scene.run(0, { publish: undefined, degree: 1 });
    await scene.source.run('UPDATE items SET code = -code WHERE id % 1000 = 0');
    const source = await slow(scene.source);
    const run = await scene.run(0, {}, { source });
    expect(carriers(source, 'down') - 1).toBeGreaterThan(6);
    expect(run.field('Compared')).toMatch(/of 6000 rows may differ/);
    await scene.expectNewRows();
  });

  test.for<Flags>([{ verify: true }, { resumable: true, runid: 'night' }])('with %o', async (flags) => {
    const scene = await Scene.set({ ...setup, flags });
    const target = await slow(scene.target);
    await scene.run(0, {}, { target });
    expect(carriers(target, 'up') - 1).toBeGreaterThan(6);
    await scene.expectNewRows();
  });

  test('for a server on another machine, however fast the link', async () => {
    const scene = await Scene.set(setup);
    const remote = { url: scene.target.url.replace('127.0.0.1', 'db.test'), engine: postgres };
    const nodeArgs = ['--import', new URL('../cli/loopback-names.mjs', import.meta.url).href];
    const flags = { sourcetable: 'items', loadmode: 'Truncate', targettls: 'off' };
    const run = await load(scene.source, remote, flags, { nodeArgs });
    expect(run.field('Streams')).toBeDefined();
    await scene.expectNewRows();
  });
});

test.for(guests)('a writer on its lane’s thread, into $name', async (to) => {
  const flags = { ...TWO_READERS, useworktables: true as const, loadmode: 'Create', targettable: 'fresh' };
  const source = await freshDatabase(
    postgres,
    `CREATE TABLE ${ITEMS}; ${insertItems(postgres, 200, 10)}; ${INFLATE_STATISTICS}`,
  );
  const target = await freshDatabase(to);
  await load(source, target, { ...flags, sourcetable: 'items' });
  expect(await target.count(target.quoted('fresh'))).toBe(200);
});

test('a migration makes do with the readers that the source admits', async () => {
  const scene = await Scene.set({ from: postgres, to: postgres, ...TINY });
  await scene.target.run('DROP TABLE items');
  const { url } = await limited(scene, 'source', 5);
  const flags = ['--degree', '12', '--largetablerows', '0'];
  const run = await rowferry(['migrate', '--source', url, '--target', scene.target.url, ...flags]);
  expect(run.expectExit(0).output).toContain('Doing with fewer streams');
  await scene.expectNewRows();
});

describe.for(PAIRS)('writers on their lanes’ threads, $name', (pair) => {
  const setup = { ...pair, ...LARGE, flags: { ...TWO_READERS, useworktables: true as const, loadmode: 'Append' } };
  const amidRows = past(PAST_FILLER, 'up');
  const isWriting = asking(/xxxx/);

  test('a lost writer costs one chunk', async () => {
    const scene = await Scene.set(setup);
    const { proxy, running } = await scene.startHeld('target', { retries: 1 }, (link, direction) =>
      link.bytes.up > PAST_FILLER ? isWriting(link, direction) : false,
    );
    proxy.cut(({ held }) => held);
    expect((await promptly(running)).expectExit(0).output).toMatch(/Trying the chunk/);
    await scene.expectAppendedOnce();
  });

  test('a lost reply to a chunk’s commit does not load it twice', async () => {
    const scene = await Scene.set({ ...setup, table: 'CREATE TABLE items (id INT, code INT, pad VARCHAR(2000))' });
    const { proxy, running } = await scene.startHeld(
      'target',
      { retries: 1 },
      async (link, direction) =>
        direction === 'down' && (await amidRows(link, direction)) && /\bCOMMIT\b/.test(link.request),
    );
    proxy.cut(({ held }) => held);
    expect((await promptly(running)).expectExit(0).output).toMatch(/Trying the chunk.*reply was lost/);
    await scene.expectAppendedOnce();
  });

  test('a writer that stalls ends the run', async () => {
    const scene = await Scene.set(setup);
    const { proxy, running } = await scene.startHeld('target', { stalltimeout: 2 }, (link, direction) =>
      link.bytes.up > PAST_FILLER ? isWriting(link, direction) : false,
    );
    proxy.stall();
    expect((await promptly(running)).expectExit(1).error).toMatch(/target.*--stalltimeout/);
    proxy.cut();
    await scene.expectOldRows();
  });

  test('rejected rows reach their file, and too many stop the run', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'rowferry-streams-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const rejects = join(folder, 'bad.jsonl');
    const table = 'CREATE TABLE items (id INT PRIMARY KEY, code SMALLINT NOT NULL, pad VARCHAR(2000))';
    const scene = await Scene.set({ ...setup, table });
    await scene.source.run('UPDATE items SET code = 99999 WHERE id IN (1, 2, 5999)');
    expect((await scene.run(1, { rejects, maxerrors: 1 })).error).toContain('--maxerrors');
    await scene.expectOldRows();
    await scene.run(0, { rejects, maxerrors: 3 });
    const lines = readFileSync(rejects, 'utf8').trim().split('\n');
    expect(lines.map((line) => JSON.parse(line).row.id).sort()).toEqual(['1', '2', '5999']);
    expect(await contents(scene.target, 'items WHERE id > 0')).toBe(
      await contents(scene.source, 'items WHERE code < 99999'),
    );
  });

  test('a resumed run reads only the chunks that are missing', async () => {
    const scene = await Scene.set({ ...setup, flags: { ...setup.flags, resumable: true, runid: 'night' } });
    const { proxy, running } = await scene.startHeld('target', {}, (link, direction) =>
      link.bytes.up > 1_000_000 ? isWriting(link, direction) : false,
    );
    running.kill('SIGKILL');
    await running.done;
    proxy.cut();
    await scene.expectNoSessions();
    expect((await scene.run(0)).field('Resuming')).toMatch(/^[1-7] of 8 chunks/);
    await scene.expectAppendedOnce();
  });
});
