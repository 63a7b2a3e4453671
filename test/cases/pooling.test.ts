import { describe, expect, onTestFinished, test } from 'vitest';
import { type Database, freshDatabase, load, mysql, postgres } from '../support/index.js';
import { hasPgbouncer, startPgbouncer } from '../support/servers/pgbouncer.js';

// PgBouncer sets the application name itself, from each client's login.
const SETTINGS = "SELECT name, setting FROM pg_settings WHERE name <> 'application_name' ORDER BY name";

/** A pool of one, so that the next client is sure to get the connection that rowferry used. */
async function pooled(database: Database) {
  await database.run(`ALTER DATABASE ${database.name} SET datestyle = 'SQL, DMY'`);
  const pool = await startPgbouncer(database.url, 1);
  onTestFinished(pool.stop);
  const client = await database.session(pool.url);
  // The test's own sessions set their output styles, which would hide a leak of the same ones.
  await client.run('RESET ALL');
  const state = async () => ({
    settings: await client.rows(SETTINGS),
    locks: await client.count("pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"),
    prepared: await client.count('pg_prepared_statements'),
    temporary: await client.count('pg_class WHERE relnamespace = pg_my_temp_schema()'),
  });
  return { url: pool.url, state, before: await state() };
}

// https://github.com/pgbouncer/pgbouncer/issues/976
describe.skipIf(!hasPgbouncer)('through PgBouncer in transaction mode', () => {
  const DAYS = 'CREATE TABLE days (day DATE, span VARCHAR(40))';

  test('a source is read exactly, and its connection is left as it was', async () => {
    const source = await freshDatabase(
      postgres,
      "CREATE TABLE days (day date, span daterange); INSERT INTO days VALUES ('2025-04-07', '[2025-04-07,2025-05-06)')",
    );
    const [pool, target] = [await pooled(source), await freshDatabase(mysql, DAYS)];
    await load(pool, target, { sourcetable: 'days' });
    expect(await target.rows('SELECT * FROM days')).toEqual([['2025-04-07', '[2025-04-07,2025-05-06)']]);
    expect(await pool.state()).toEqual(pool.before);
  });

  test('a target is written exactly, and its connection is left as it was', async () => {
    const source = await freshDatabase(mysql, `${DAYS}; INSERT INTO days VALUES ('2025-04-07', 'spring')`);
    const target = await freshDatabase(postgres, `${DAYS}; INSERT INTO days VALUES (NULL, 'old')`);
    const pool = await pooled(target);
    await load(source, pool, { sourcetable: 'days', loadmode: 'Truncate' });
    expect(await target.rows('SELECT * FROM days')).toEqual([['2025-04-07', 'spring']]);
    expect(await pool.state()).toEqual(pool.before);
  });
});
