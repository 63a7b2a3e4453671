import { describe, expect, onTestFinished, test } from 'vitest';
import { untilRunning } from '../support/activity.js';
import {
  Database,
  type Engine,
  engines,
  freshDatabase,
  load,
  mysql,
  postgres,
  rowferry,
  startTransfer,
  transfer,
  transferArgs,
} from '../support/index.js';
import { asking, Proxy } from '../support/proxy.js';
import { hasPgbouncer, startPgbouncer } from '../support/servers/pgbouncer.js';

const TABLES = ['a', 'b', 'c'];
const IN_TURN = { tables: '*', loadmode: 'Append', concurrency: 1, retries: 0 };
const EMPTY = TABLES.map((table) => `CREATE TABLE ${table} (id INT PRIMARY KEY, note VARCHAR(40))`).join('; ');
const FILLED = `${EMPTY}; ${TABLES.map((table) => `INSERT INTO ${table} VALUES (1, 'x'), (2, 'y')`).join('; ')}`;
const WRITING_B = asking(/(COPY|INTO TABLE) \S*\.["`]b["`] .*(STDIN|CHARACTER SET)/);

async function sides(engine: Engine, inTarget = 'SELECT 1'): Promise<[Database, Database]> {
  return [await freshDatabase(engine, FILLED), await freshDatabase(engine, `${EMPTY}; ${inTarget}`)];
}

async function counts(database: Database): Promise<number[]> {
  const found: number[] = [];
  for (const table of TABLES) found.push(await database.count(table));
  return found;
}

describe.each(engines)('the tables of a list on $name', (engine) => {
  test('a table that the server refuses leaves nothing for the next one to commit', async () => {
    const [source, target] = await sides(engine, "INSERT INTO b VALUES (2, 'old')");
    const run = await transfer(source, target, IN_TURN);
    expect(run.error).toMatch(/1 of 3 tables failed: b\./);
    expect(await target.rows('SELECT * FROM b')).toEqual([['2', 'old']]);
    expect(await counts(target)).toEqual([2, 1, 2]);
  });

  test('a connection that is closed while it is idle fails no table', async () => {
    const [source, target] = await sides(engine);
    const [from, to] = [await Proxy.before(source), await Proxy.before(target)];
    const held = to.hold(asking(/COMMIT\0?$/));
    const running = startTransfer(from, to, IN_TURN);
    await held;
    from.cut();
    to.release();
    (await running.done).expectExit(0);
    expect(await counts(target)).toEqual([2, 2, 2]);
  });

  test('a connection that goes silent while it is idle fails no table', async () => {
    const [source, target] = await sides(engine);
    const [from, to] = [await Proxy.before(source), await Proxy.before(target)];
    const held = to.hold(asking(/COMMIT\0?$/));
    const running = startTransfer(from, to, { ...IN_TURN, stalltimeout: 4 });
    await held;
    const idle = [...from.links];
    const silenced = from.hold((link) => idle.includes(link));
    to.release();
    await silenced;
    (await running.done).expectExit(0);
    expect(await counts(target)).toEqual([2, 2, 2]);
  });

  test('a network that fails while a connection is handed on fails no table', async () => {
    const [source, target] = await sides(engine);
    const [from, to] = [await Proxy.before(source), await Proxy.before(target)];
    // eslint-disable-next-line no-control-regex -- MySQL's command to reset a connection is this one byte.
    const held = to.hold(asking(/DISCARD TEMP|\x01\0\0\0\x1f/));
    const running = startTransfer(from, to, IN_TURN);
    await held;
    for (const proxy of [from, to]) proxy.cut();
    to.release();
    (await running.done).expectExit(0);
    expect(await counts(target)).toEqual([2, 2, 2]);
  });

  test("a loaded table's locks are free while the next one loads", async () => {
    const [source, target] = await sides(engine);
    const to = await Proxy.before(target);
    const held = to.hold(WRITING_B);
    const running = startTransfer(source, to, IN_TURN);
    await held;
    await source.run('ALTER TABLE a ADD CHECK (id > 0)');
    await load(source, target, { sourcetable: 'a', loadmode: 'Truncate', publish: 'delete', locktimeout: 2 });
    to.release();
    (await running.done).expectExit(0);
    expect(await counts(target)).toEqual([2, 2, 2]);
  });

  test('a tiny table is reloaded by DELETE, and one that has grown is swapped', async () => {
    const [source, target] = await sides(
      engine,
      `INSERT INTO a VALUES (7, 'old'); INSERT INTO b SELECT n, REPEAT('x', 40) FROM ${engine.series(40_000)};
       ANALYZE ${engine === mysql ? 'TABLE' : ''} b`,
    );
    const { output } = await load(source, target, { ...IN_TURN, loadmode: 'Truncate' });
    const routes = [...output.matchAll(/Publish Route : (.*)/g)].map(([, route]) => route);
    expect(routes.slice(0, 2)).toEqual(['delete (no swap, as the table is small)', expect.stringMatching(/^swap/)]);
    expect(await target.rows('SELECT * FROM a ORDER BY id')).toEqual(await source.rows('SELECT * FROM a ORDER BY id'));
    expect(await counts(target)).toEqual([2, 2, 2]);
  });

  test('a tiny table keeps its old rows while it is reloaded, and when the run is killed', async () => {
    const [source, target] = await sides(engine, "INSERT INTO b VALUES (7, 'old')");
    const to = await Proxy.before(target);
    const held = to.hold(WRITING_B);
    const running = startTransfer(source, to, { ...IN_TURN, loadmode: 'Truncate' });
    await held;
    expect(to.transcript).toMatch(/DELETE FROM \S*\.["`]b["`]/);
    expect(await target.rows('SELECT * FROM b')).toEqual([['7', 'old']]);
    const writing = target.run("UPDATE b SET note = 'kept' WHERE id = 7");
    running.kill('SIGKILL');
    await running.done;
    to.release();
    await writing;
    expect(await target.rows('SELECT * FROM b')).toEqual([['7', 'kept']]);
  });

  test.for([
    ['with one index', 'SELECT 1'],
    ['with two indexes', 'CREATE INDEX by_note ON b (note)'],
  ])('a writer that comes just before the DELETE of a tiny table %s waits for the new rows', async ([, index]) => {
    const [source, target] = await sides(engine, `INSERT INTO b VALUES (1, 'z'), (2, 'a'); ${index}`);
    const to = await Proxy.before(target);
    const held = to.hold(asking(engine === mysql ? /foreign_key_checks = 0/ : /DELETE FROM \S*\."b"/));
    const running = startTransfer(source, to, { ...IN_TURN, loadmode: 'Truncate' });
    await held;
    const writing = (await target.session()).run("UPDATE b SET note = 'later' WHERE id = 1");
    await untilRunning(target, /'later'/);
    to.release();
    await writing;
    (await running.done).expectExit(0);
    expect(await target.column('SELECT note FROM b ORDER BY id')).toEqual(['later', 'y']);
  });

  test('a migration goes on with the other tables when it may not read one', async () => {
    const source = await freshDatabase(engine, FILLED);
    const reader = await source.account({ a: 'SELECT', b: 'INSERT', c: 'SELECT' });
    const target = await freshDatabase(engine);
    const run = await rowferry(['migrate', ...transferArgs(reader, target, { logdir: 'none' })]);
    expect(run.code).not.toBe(0);
    expect(run.output).toMatch(/GRANT SELECT ON \S*b. TO/);
    expect([await target.count('a'), await target.count('c')]).toEqual([2, 2]);
  });
});

test.each([
  {
    engine: postgres,
    triggers: [
      `CREATE FUNCTION mark() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN NEW.note = current_setting('test.mark', true); PERFORM set_config('test.mark', 'set', false); RETURN NEW; END $$`,
      ...TABLES.map((table) => `CREATE TRIGGER mark BEFORE INSERT ON ${table} FOR EACH ROW EXECUTE FUNCTION mark()`),
    ],
  },
  {
    engine: mysql,
    triggers: TABLES.map(
      (table) =>
        `CREATE TRIGGER mark_${table} BEFORE INSERT ON ${table} FOR EACH ROW SET NEW.note = @mark, @mark = 'set'`,
    ),
  },
])('what a trigger sets in its session is gone for the next table, on $engine.name', async ({ engine, triggers }) => {
  const [source, target] = await sides(engine, triggers.join('; '));
  await load(source, target, IN_TURN);
  for (const table of TABLES)
    expect(await target.column(`SELECT note FROM ${table} ORDER BY id`)).toEqual([null, 'set']);
});

describe('a custom setting that one PostgreSQL table sets is NULL again for the next', () => {
  const MARK = "set_config('test.mark', 'set', false)";
  const SEEN = "current_setting('test.mark', true)";
  const SEEN_IN_B = `ALTER TABLE b ADD seen text DEFAULT ${SEEN}`;
  const HARMLESS = 'CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$';

  test.each(
    Object.entries({
      'a default': `ALTER TABLE a ADD marked text DEFAULT ${MARK}`,
      'a check': `ALTER TABLE a ADD CHECK (${MARK} <> note)`,
      "a domain's default": `CREATE DOMAIN mark AS text DEFAULT ${MARK}; ALTER TABLE a ADD marked mark`,
      "a trigger's condition": `${HARMLESS};
      CREATE TRIGGER mark BEFORE INSERT ON a FOR EACH ROW WHEN (${MARK} = '') EXECUTE FUNCTION pass()`,
      'a statement that is pieced together': `CREATE FUNCTION mark() RETURNS int LANGUAGE plpgsql AS
      $$ BEGIN EXECUTE format('SET %s.mark = 1', 'test'); RETURN 1; END $$; ALTER TABLE a ADD marked int DEFAULT mark()`,
    }),
  )('in %s', async (_, setter) => {
    const [source, target] = await sides(postgres, `${setter}; ${SEEN_IN_B}`);
    await load(source, target, { ...IN_TURN, mapmethod: 'Name' });
    expect(await target.column('SELECT seen FROM b')).toEqual([null, null]);
  });

  test("in an extension's compiled code", async () => {
    const [source, target] = await sides(
      postgres,
      `CREATE EXTENSION pg_trgm; ALTER TABLE a ADD CHECK (similarity(note, 'x') >= 0);
       ALTER TABLE b ADD seen text DEFAULT current_setting('pg_trgm.similarity_threshold', true)`,
    );
    await load(source, target, { ...IN_TURN, mapmethod: 'Name' });
    expect(await target.column('SELECT seen FROM b')).toEqual([null, null]);
  });

  test('in a policy', async () => {
    const [source, target] = await sides(postgres);
    const reader = await source.account({ 'ALL TABLES IN SCHEMA public': 'SELECT' });
    await source.run(`ALTER TABLE a ENABLE ROW LEVEL SECURITY; ALTER TABLE b ENABLE ROW LEVEL SECURITY;
      CREATE POLICY marks ON a USING (${MARK} = 'set'); CREATE POLICY sees ON b USING (${SEEN} IS NULL)`);
    await load(reader, target, { ...IN_TURN, allow: 'rowsecurity' });
    expect(await counts(target)).toEqual([2, 2, 2]);
  });

  test("in the user's filter", async () => {
    const [source, target] = await sides(postgres);
    await load(source, target, { ...IN_TURN, where: `CASE id WHEN 1 THEN ${SEEN} IS NULL ELSE ${MARK} = note END` });
    expect(await counts(target)).toEqual([1, 1, 1]);
  });
});

test("a variable that a MariaDB filter's function counts in starts anew for each table", async () => {
  const [source, target] = await sides(mysql);
  await source.run('CREATE FUNCTION nth() RETURNS INT NO SQL RETURN @n := COALESCE(@n, 0) + 1');
  await load(source, target, { ...IN_TURN, where: 'nth() <= 2' });
  expect(await counts(target)).toEqual([2, 2, 2]);
});

test("what MariaDB's init_connect sets holds for each table", async () => {
  const server = await mysql.startServer({ settings: mysql.testSettings });
  onTestFinished(() => server.stop());
  const source = await Database.create(mysql, server.url);
  onTestFinished(() => source.drop());
  await source.run(`${FILLED}; SET GLOBAL init_connect = 'SET @tenant = 2'`);
  const reader = await source.account({ [`${source.name}.*`]: 'SELECT' });
  const target = await freshDatabase(mysql, EMPTY);
  await load(reader, target, { ...IN_TURN, where: 'id = @tenant' });
  expect(await counts(target)).toEqual([1, 1, 1]);
});

test("a temporary table and a lock that a PostgreSQL default's function leaves are gone for the next table", async () => {
  const [source, target] = await sides(
    postgres,
    `CREATE FUNCTION locks_held() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
       CREATE TEMP TABLE IF NOT EXISTS seen (n int); INSERT INTO seen VALUES (1);
       PERFORM pg_advisory_lock(7, txid_current()::int);
       RETURN (SELECT count(*) FROM seen) * 10 + (SELECT count(*) FROM pg_locks WHERE classid = 7 AND pid = pg_backend_pid());
     END $$; ${TABLES.map((table) => `ALTER TABLE ${table} ADD held int DEFAULT locks_held()`).join('; ')}`,
  );
  await load(source, target, { ...IN_TURN, mapmethod: 'Name' });
  for (const table of TABLES)
    expect(await target.column(`SELECT held FROM ${table} ORDER BY id`)).toEqual(['11', '21']);
});

test('a list is read from a PostgreSQL database that hides its functions', async () => {
  const [source, target] = await sides(postgres);
  const reader = await source.account({ 'ALL TABLES IN SCHEMA public': 'SELECT' });
  await source.run('REVOKE SELECT ON pg_proc FROM PUBLIC');
  await load(reader, target, IN_TURN);
  expect(await counts(target)).toEqual([2, 2, 2]);
});

test.skipIf(!hasPgbouncer)('a list goes through PgBouncer in transaction mode, and leaves no lock', async () => {
  const [source, target] = await sides(postgres);
  const [from, to] = [await startPgbouncer(source.url, 2), await startPgbouncer(target.url, 1)];
  for (const pool of [from, to]) onTestFinished(pool.stop);
  for (const loadmode of ['Append', 'Truncate']) await load(from, to, { ...IN_TURN, loadmode, concurrency: 2 });
  expect(await counts(target)).toEqual([2, 2, 2]);
  const here = 'database = (SELECT oid FROM pg_database WHERE datname = current_database())';
  for (const side of [source, target])
    expect(await side.count(`pg_locks WHERE locktype = 'advisory' AND ${here}`)).toBe(0);
});
