import { ReportedRefusal } from '../../../connection/index.js';
import { isRefusal } from '../../../errors.js';
import type { ShadowTable, SwapOutcome, TableName } from '../../api/index.js';
import type { PostgresSession } from '../session.js';
import { qualified } from '../sql.js';
import { catalogStateOf, differenceBetween } from './catalog-state.js';

/** A waiting exclusive lock makes every new reader wait behind it, so it is asked for only this long at a time. */
export const LOCK_TRY_MS = 100;

/** The classes of errors for unsupported features, values, dependent objects, and syntax, names and rights. */
const INVALID_STATEMENT = /^(0A|22|2B|42)/;

/** The server has no code of its own for a catalog row that another transaction has just changed, as by GRANT. */
const CATALOG_ROW_CHANGED = 'XX000';

/** Makes one short try for the tables' exclusive locks, after the statements that take other locks. */
export function tryExclusive(
  session: PostgresSession,
  tables: TableName[],
  earlierLocks: string[] = [],
): Promise<boolean> {
  const lock = `LOCK TABLE ${tables.map(qualified).join(', ')} IN ACCESS EXCLUSIVE MODE`;
  return session.tryLocking([...earlierLocks, lock].join('; '), LOCK_TRY_MS);
}

async function swap(
  session: PostgresSession,
  table: TableName,
  shadow: ShadowTable,
  verify: () => Promise<boolean>,
): Promise<SwapOutcome> {
  // GRANT and REVOKE take no lock on a table. Rewriting its catalog row makes them wait, or fail, instead of being
  // lost.
  const holdGrants = `ALTER TABLE ${qualified(table)} RESET (rowferry)`;
  if (!(await tryExclusive(session, [table], [holdGrants, ...(shadow.locks ?? [])]))) return 'busy';
  if (!(await verify())) return 'changed';
  const before = await catalogStateOf(session, table);
  await session.run(shadow.install.join('; '));
  const difference = differenceBetween(before, await catalogStateOf(session, table));
  return difference ? { refused: difference } : 'done';
}

/** Unless the outcome is `done`, the transaction is left as it was. Call it with other writers locked out. */
export async function trySwap(
  session: PostgresSession,
  table: TableName,
  shadow: ShadowTable,
  verify: () => Promise<boolean>,
): Promise<SwapOutcome> {
  await session.run('SAVEPOINT swap');
  const outcome = await swap(session, table, shadow, verify).catch((error: unknown): SwapOutcome => {
    if (isRefusal(error, CATALOG_ROW_CHANGED)) return 'changed';
    // A view or a policy may name something that the account cannot reach, or use an operator off the search path.
    if (error instanceof ReportedRefusal && INVALID_STATEMENT.test(error.serverCode))
      return { refused: `something on it cannot be defined anew: ${error.said}` };
    throw error;
  });
  await session.run(outcome === 'done' ? 'RELEASE swap' : 'ROLLBACK TO swap; RELEASE swap');
  return outcome;
}
