import { ReportedRefusal } from '../../../connection/index.js';
import { isRefusal } from '../../../errors.js';
import type { ShadowTable, SwapOutcome, TableName } from '../../api/index.js';
import { LOCK_NOT_AVAILABLE, type PostgresSession } from '../session.js';
import { qualified } from '../sql.js';
import { catalogStateOf, differenceBetween } from './catalog-state.js';

/** A waiting exclusive lock makes every new reader wait behind it, so it is asked for only this long at a time. */
export const LOCK_TRY_MS = 100;

/** The classes of errors for unsupported features, values, dependent objects, and syntax, names and rights. */
const INVALID_STATEMENT = /^(0A|22|2B|42)/;

/** The server has no code of its own for a catalog row that another transaction has just changed, as by GRANT. */
const CATALOG_ROW_CHANGED = 'XX000';

const DEADLOCK = '40P01';

const exclusiveLock = (tables: TableName[]): string =>
  `LOCK TABLE ${tables.map(qualified).join(', ')} IN ACCESS EXCLUSIVE MODE`;

export const writersLock = (table: TableName): string => `LOCK TABLE ${qualified(table)} IN SHARE ROW EXCLUSIVE MODE`;

/** Makes one short try for the tables' exclusive locks. */
export function tryExclusive(session: PostgresSession, tables: TableName[]): Promise<boolean> {
  return session.tryLocking(exclusiveLock(tables), LOCK_TRY_MS);
}

/**
 * Writers are locked out when this starts. If the run waited for a reader meanwhile, and that reader then wrote, the
 * server would end the reader's transaction as a deadlock. So writers are let in again before any wait for readers.
 */
async function takeLocks(session: PostgresSession, table: TableName, shadow: ShadowTable): Promise<boolean> {
  // GRANT and REVOKE take no lock on a table. Rewriting its catalog row makes them wait or fail, so that none is lost.
  const holdGrants = `ALTER TABLE ${qualified(table)} RESET (rowferry)`;
  const locks = [holdGrants, ...(shadow.locks ?? []), exclusiveLock([table])].join('; ');
  if (await session.tryLocking(`${locks} NOWAIT`, LOCK_TRY_MS)) return true;
  await session.run('ROLLBACK TO swap');
  return session.tryLocking(locks, LOCK_TRY_MS);
}

async function swap(
  session: PostgresSession,
  table: TableName,
  shadow: ShadowTable,
  verify: () => Promise<boolean>,
): Promise<SwapOutcome> {
  if (!(await takeLocks(session, table, shadow))) return 'busy';
  // Printing a view or a policy locks the tables that it reads, and the table's readers wait while that does.
  await session.run(`SET LOCAL lock_timeout = ${LOCK_TRY_MS}`);
  if (!(await verify())) return 'changed';
  const before = await catalogStateOf(session, table);
  // Autovacuum may have the shadow table, and gives way only after a longer wait.
  await session.run([`SET LOCAL lock_timeout = ${session.endpoint.lockMs}`, ...shadow.install].join('; '));
  const difference = differenceBetween(before, await catalogStateOf(session, table));
  return difference ? { refused: difference } : 'done';
}

/** Unless the outcome is `done`, the transaction is left as it was, without any of the locks taken here. */
export async function trySwap(
  session: PostgresSession,
  table: TableName,
  shadow: ShadowTable,
  verify: () => Promise<boolean>,
): Promise<SwapOutcome> {
  await session.begin();
  // Waiting for writers holds up no reader, so it may take as long as the user allows.
  await session.run(`SAVEPOINT swap; ${writersLock(table)}`);
  const outcome = await swap(session, table, shadow, verify).catch((error: unknown): SwapOutcome => {
    if (isRefusal(error, LOCK_NOT_AVAILABLE, DEADLOCK)) return 'busy';
    if (isRefusal(error, CATALOG_ROW_CHANGED)) return 'changed';
    // A view or a policy may name something that the account cannot reach, or use an operator off the search path.
    if (error instanceof ReportedRefusal && INVALID_STATEMENT.test(error.serverCode))
      return { refused: `something on it cannot be defined anew: ${error.said}` };
    throw error;
  });
  await session.run(outcome === 'done' ? 'RELEASE swap' : 'ROLLBACK TO swap; RELEASE swap');
  return outcome;
}
