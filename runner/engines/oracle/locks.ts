import { setTimeout as sleep } from 'node:timers/promises';
import { notNull } from '../../codec/index.js';
import { isRefusal } from '../../errors.js';
import { BUSY, DENIED, type OracleSession } from './session.js';
import { literal, qualified } from './sql.js';

/*
 * The lock that a run holds on its target. Few accounts may use Oracle's named locks, so the locks on work tables are
 * checked too.
 */

/** DBMS_LOCK leaves the numbers below this one to applications. */
const USER_LOCKS = 1n << 30n;
const EXCLUSIVE = 6;
const [GRANTED, TIMED_OUT, DEADLOCK, ALREADY_HELD] = ['0', '1', '2', '4'];
const PAUSE_MS = 250;

/** Returns true if the lock is held, and also if the account may not use DBMS_LOCK. */
async function requestNamedLock(session: OracleSession, key: string, seconds: number): Promise<boolean> {
  const status = await session.evaluate(`SYS.DBMS_LOCK.REQUEST(id => ${BigInt(`0x${key}`) % USER_LOCKS},
    lockmode => ${EXCLUSIVE}, timeout => ${seconds}, release_on_commit => FALSE)`);
  if (status === undefined || status === GRANTED || status === ALREADY_HELD) return true;
  if (status === TIMED_OUT || status === DEADLOCK) return false;
  throw session.refusal('SERVER_REFUSED', [`DBMS_LOCK.REQUEST returned ${status}`], '');
}

/**
 * A work table's name includes the run's key, and the writer of a live run holds a lock on that table. A busy work
 * table therefore shows that another run is active.
 */
async function hasBusyWorkTable(session: OracleSession, key: string): Promise<boolean> {
  const tables = notNull(
    await session.query(`SELECT owner, table_name FROM all_tables
    WHERE table_name LIKE ${literal(`!_rowferry!_%${key}%`)} ESCAPE '!'`),
  );
  for (const [schema, name] of tables) {
    try {
      await session.run(`LOCK TABLE ${qualified({ schema, name })} IN EXCLUSIVE MODE NOWAIT`);
      await session.run('ROLLBACK');
    } catch (error) {
      if (isRefusal(error, ...BUSY)) return true;
      if (!isRefusal(error, ...DENIED)) throw error;
    }
  }
  return false;
}

/**
 * Call this outside a transaction. Without DBMS_LOCK, two runs can both get true, but their rows still cannot mix.
 * Replacing rows locks the table itself, and a run whose work table is dropped fails, since no other run uses that
 * name.
 */
export async function takeRunLock(session: OracleSession, key: string, wait: boolean): Promise<boolean> {
  const seconds = wait ? session.lockSeconds : 0;
  const deadline = performance.now() + seconds * 1000;
  if (!(await requestNamedLock(session, key, seconds))) return false;
  while (await hasBusyWorkTable(session, key)) {
    if (performance.now() >= deadline) return false;
    await sleep(PAUSE_MS);
  }
  return true;
}
