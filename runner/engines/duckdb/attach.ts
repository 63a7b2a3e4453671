import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, renameSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { notNull } from '../../codec/index.js';
import { Failure, messageOf } from '../../errors.js';
import type { Use } from '../api/index.js';
import { waitPolicyFor } from './heartbeat.js';
import type { Instance } from './instance.js';
import { literal, quote } from './sql.js';

const RETRY_MS = 100;
const BUSY = /Conflicting lock|Resource temporarily unavailable|already open in|used by another process/i;

/**
 * DuckDB locks a new file only after creating it, so another process could find it half written. The file is therefore
 * created under a temporary name, and then linked into place.
 */
export async function createFile(instance: Instance, path: string): Promise<void> {
  const draft = `${path}.new-${randomBytes(4).toString('hex')}`;
  try {
    await instance.query(`ATTACH ${literal(draft)} AS draft (TYPE duckdb); DETACH draft`);
    // A write-ahead log without a database file was left by a file that was deleted. A live database's file always
    // exists before its log does.
    if (existsSync(`${path}.wal`) && !existsSync(path)) rmSync(`${path}.wal`);
    try {
      linkSync(draft, path);
    } catch {
      // Either another process created the file first, or the file system has no hard links.
      if (!existsSync(path)) renameSync(draft, path);
    }
  } finally {
    rmSync(draft, { force: true });
  }
}

/**
 * DuckDB finds `schema.table` ambiguous if a schema has the same name as the database, so such a file is attached under
 * an alias. A script keeps the original name, because it may spell out both the database and the schema.
 */
async function attachOnce(instance: Instance, path: string, { endpoint, intent }: Use): Promise<string> {
  const attach = (alias: string): string =>
    `ATTACH ${literal(path)} ${alias} (TYPE duckdb, ${intent === 'read' ? 'READ_ONLY' : 'READ_WRITE'})`;
  const [[name, clashes]] = notNull(
    await instance.query(`${attach('')};
    SELECT database_name, bool_or(lower(schema_name) = lower(database_name)) FROM duckdb_schemas()
    WHERE database_name NOT IN ('memory', 'system', 'temp') GROUP BY ALL`),
  );
  if (clashes === 'false' || endpoint.runsScripts) return name;
  await instance.query(`DETACH ${quote(name)}; ${attach(`AS ${quote(`${name}_db`)}`)}`);
  return `${name}_db`;
}

/**
 * Attaches the file, and waits while another process has it locked. A writer waits for any other process, and a reader
 * waits only for a writer.
 */
export async function attachFile(
  instance: Instance,
  path: string,
  use: Use,
  signal: AbortSignal,
  log: (message: string) => void,
): Promise<void> {
  const { side, location, lockMs } = use.endpoint;
  const mayWait = waitPolicyFor(path, lockMs);
  for (let tries = 0; ; tries++) {
    signal.throwIfAborted();
    try {
      instance.catalog = await attachOnce(instance, path, use);
      return;
    } catch (error) {
      const message = messageOf(error);
      if (!BUSY.test(message)) throw error;
      if (!mayWait()) {
        const holder = /\(PID [1-9]\d*\)/.exec(message)?.[0];
        throw new Failure(
          'LOCK_TIMEOUT',
          `Another process${holder ? ` ${holder}` : ''} holds the lock on the ${side} file ${location}. Let it finish or close it, or raise --locktimeout.`,
          { side },
          { cause: error },
        );
      }
    }
    if (tries === 0) log(`Waiting for another process that has ${location} open`);
    await sleep(RETRY_MS * (1 + Math.random()));
  }
}
