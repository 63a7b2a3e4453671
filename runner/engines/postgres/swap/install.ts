import { ServerRefusal } from '../../../errors.js';
import type { ShadowTable, SwapOutcome, TableName } from '../../api/index.js';
import type { PostgresSession } from '../session.js';
import { qualified } from '../sql.js';
import { parseTreeDigests } from './parse-trees.js';

/** A waiting exclusive lock makes every new reader wait behind it, so it is asked for only this long at a time. */
export const LOCK_TRY_MS = 100;

/** The class of errors for syntax, names and rights. */
const INVALID_STATEMENT = '42';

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
  if (!(await tryExclusive(session, [table], shadow.locks))) return 'busy';
  if (!(await verify())) return 'changed';
  const before = await parseTreeDigests(session, table);
  await session.run(shadow.install.join('; '));
  const after = await parseTreeDigests(session, table);
  const changed = [...before.keys()].find((name) => before.get(name) !== after.get(name));
  return changed ? { refused: `${changed} would not mean the same if it were defined anew` } : 'done';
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
    // A view may name something that its owner can no longer reach, or use an operator that is off the search path.
    if (error instanceof ServerRefusal && error.serverCode.startsWith(INVALID_STATEMENT))
      return { refused: 'a view on it cannot be defined anew' };
    throw error;
  });
  await session.run(outcome === 'done' ? 'RELEASE swap' : 'ROLLBACK TO swap; RELEASE swap');
  return outcome;
}
