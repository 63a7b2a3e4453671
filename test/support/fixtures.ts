import { inject, onTestFinished } from 'vitest';
import { Database } from './database.js';
import type { Engine } from './engines/engine.js';

/** An administrator's URL for the server that all test files share. */
export function serverUrl(engine: Engine): string {
  return inject('serverUrls')[engine.name];
}

/**
 * A new database, with `sql` run in it, that is dropped when the current test ends. For one that lasts a whole file, use
 * `Database.create(engine, serverUrl(engine))` and `drop()` in hooks.
 */
export async function freshDatabase(engine: Engine, sql?: string, server = serverUrl(engine)): Promise<Database> {
  const database = await Database.create(engine, server);
  onTestFinished(() => database.drop());
  if (sql) await database.run(sql);
  return database;
}
