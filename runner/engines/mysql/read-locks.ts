import { setTimeout as sleep } from 'node:timers/promises';
import { askEach } from '../../connection/index.js';
import { Failure, isRefusal } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import type { TableName } from '../api/index.js';
import { ACCESS_DENIED, DEADLOCK, MysqlSession } from './session.js';
import { isTable, qualified } from './sql.js';

/*
 * Read-locks some tables, to get a moment at which no open transaction has written to them.
 *
 * A session that holds one table and waits for another can deadlock with a writer, and the server then rolls back the
 * writer. So each table is locked by a session of its own, and the locks are released here if the next one takes too
 * long.
 */

const MOST_SESSIONS = 16;
/** How long the locked tables stay locked while the next one is awaited. The time doubles with each round. */
const HOLD_MS = { first: 50, most: 800 };
const PAUSE_AFTER_TIMEOUT_MS = 1000;

class LockHolder {
  /**
   * LOCK TABLES gives way to every new writer, so it may never get the lock. FLUSH TABLES does not, but needs the
   * RELOAD right.
   */
  usesFlush = false;

  constructor(
    readonly session: MysqlSession,
    readonly tables: TableName[],
    public mayUseFlush: boolean,
  ) {}

  /** Returns false if the tables could not be locked within a second. */
  async lock(): Promise<boolean> {
    const { session, usesFlush } = this;
    const names = this.tables.map(qualified);
    const sql = usesFlush ? `FLUSH TABLES ${names.join()} WITH READ LOCK` : `LOCK TABLES ${names.join(' READ, ')} READ`;
    // MariaDB counts this FLUSH as a write.
    if (usesFlush) await session.run('SET SESSION TRANSACTION READ WRITE');
    try {
      if (!(await session.tryLocking(() => session.run(sql)))) return false;
    } catch (error) {
      if (usesFlush && isRefusal(error, ...ACCESS_DENIED)) this.mayUseFlush = false;
      else if (!isRefusal(error, DEADLOCK)) throw error;
      return false;
    }
    // MariaDB's FLUSH does not wait for a prepared transaction whose session has gone.
    return !(usesFlush && session.isMariaDb && (await session.query('XA RECOVER')).length > 0);
  }

  async unlock(): Promise<void> {
    await this.session.run('UNLOCK TABLES');
    await this.session.run('ROLLBACK');
  }
}

/** With more tables than sessions, the tables that were written longest ago share one session. */
async function groupsOf(session: MysqlSession, tables: TableName[]): Promise<TableName[][]> {
  if (tables.length <= MOST_SESSIONS) return tables.map((table) => [table]);
  const times = await askEach(session, tables, (table) =>
    session.value(`SELECT UPDATE_TIME FROM information_schema.TABLES WHERE ${isTable(table)}`),
  );
  const written = new Map(tables.map((table, i) => [table, times[i] ?? '']));
  const sorted = tables.toSorted((a, b) => written.get(b)!.localeCompare(written.get(a)!));
  return [sorted.slice(MOST_SESSIONS - 1), ...sorted.slice(0, MOST_SESSIONS - 1).map((table) => [table])];
}

/**
 * A table that keeps the others waiting is locked first in the next round, until the order matches that of the writers.
 */
async function lockAll(holders: LockHolder[], deadline: number, run: AbortSignal): Promise<boolean> {
  let holdMs = HOLD_MS.first;
  for (let held = 0; held < holders.length;) {
    const next = holders[held];
    const locking = next.lock();
    const limit = held === 0 ? [] : [sleep(holdMs, false, { ref: false })];
    if (await Promise.race([locking, ...limit])) {
      held++;
      continue;
    }
    await Promise.all(holders.slice(0, held).map((holder) => holder.unlock()));
    holders.unshift(...holders.splice(held, 1));
    held = (await locking) ? 1 : 0;
    holdMs = Math.min(holdMs * 2, HOLD_MS.most);
    if (Date.now() >= deadline) return false;
    if (held === 1) continue;
    await next.unlock();
    if (next.usesFlush)
      await sleep(PAUSE_AFTER_TIMEOUT_MS, undefined, { signal: run }).catch(() => run.throwIfAborted());
    next.usesFlush = next.mayUseFlush && !next.usesFlush;
  }
  return true;
}

/** The tables could not all be read-locked in time. */
export class ReadLockTimeout extends Failure {}

export async function withReadLocks<T>(
  session: MysqlSession,
  run: AbortController,
  { tables, waitMs, mayFlush }: { tables: TableName[]; waitMs: number; mayFlush: boolean },
  work: () => Promise<T>,
): Promise<T> {
  const holders: LockHolder[] = [];
  try {
    for (const group of await groupsOf(session, tables)) {
      const holder = new LockHolder(await MysqlSession.open(session.endpoint, run), group, mayFlush);
      holders.push(holder);
      // Only inside a transaction does InnoDB take a lock of its own, which also waits for prepared XA transactions.
      await holder.session.run('SET autocommit = 0, innodb_lock_wait_timeout = 1');
    }
    if (await lockAll(holders, Date.now() + waitMs, run.signal)) {
      const result = await work();
      // UNLOCK fails if a session has ended, which shows that its lock was lost during the work.
      await Promise.all(holders.map((holder) => holder.unlock()));
      return result;
    }
    const [{ tables: busy, mayUseFlush }] = holders;
    const grant = mayUseFlush ? '' : ` If its writers always overlap, run GRANT RELOAD ON *.* TO ${session.account}.`;
    throw new ReadLockTimeout(
      'LOCK_TIMEOUT',
      `The copy must begin at a moment when no open transaction has written ${busy.length > 1 ? 'its tables' : qualified(busy[0])}, ` +
        `and none came. Let long transactions finish, prepared ones included (XA RECOVER), or raise --locktimeout.${grant}`,
      { side: 'source', ...(busy.length === 1 && { table: displayName(busy[0]) }) },
    );
  } finally {
    await Promise.all(holders.map((holder) => holder.session.close()));
  }
}
