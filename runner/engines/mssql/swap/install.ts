import { ServerRefusal } from '../../../errors.js';
import type { ShadowTable, SwapOutcome, TableName } from '../../api/index.js';
import { identityOf, nextPast, reseed } from '../identity.js';
import type { MssqlSession } from '../session.js';
import { catalogStateOf, differenceBetween } from './catalog-state.js';

/** New readers queue behind a waiting TRUNCATE, so its lock is asked for only this long at a time. */
export const EXCLUSIVE_TRY_MS = 100;

async function switchPages(
  session: MssqlSession,
  table: TableName,
  { install: [truncate, ...rest] }: ShadowTable,
  verify: () => Promise<boolean>,
  loadedIds: bigint[],
): Promise<SwapOutcome> {
  if (!(await verify())) return 'changed';
  const identity = await identityOf(session, table);
  const before = await catalogStateOf(session, table);
  if (!(await session.tryLocking(truncate, EXCLUSIVE_TRY_MS))) return 'busy';
  for (const statement of rest) await session.run(statement);
  // TRUNCATE sets the identity back to its seed, and SWITCH does not move it past the new rows.
  if (identity) {
    const wanted = nextPast(identity, loadedIds);
    await session.run(reseed(table, wanted));
    const moved = await identityOf(session, table);
    if (!moved || (moved.next - wanted) * moved.step < 0n) return { refused: 'SWITCH would set its identity back' };
  }
  const difference = differenceBetween(before, await catalogStateOf(session, table));
  return difference ? { refused: difference } : 'done';
}

/** Call it with the table's writers locked out. Unless the outcome is `done`, roll the transaction back. */
export function trySwitch(...what: Parameters<typeof switchPages>): Promise<SwapOutcome> {
  return switchPages(...what).catch((error: Error) =>
    error instanceof ServerRefusal
      ? { refused: `SWITCH failed. ${error.message.replace(/\.$/, '')}` }
      : Promise.reject(error),
  );
}
