import { setTimeout as sleep } from 'node:timers/promises';
import { displayName } from '../../sql/names.js';
import { Failure } from '../../errors.js';
import type { Load } from '../model.js';

/* A reader whose snapshot is older than the commit must see the table's old rows or all of its new ones. */

export const PAUSE_MS = 50;
/** How long a route that we chose ourselves waits for readers. */
export const PATIENCE_MS = 3000;

/** Waits for the snapshots that `list` gives now to end. False if they last, or if the account may not see them. */
async function outlive(list: () => Promise<string[] | undefined>, deadline: number): Promise<boolean> {
  let older = await list();
  while (older?.length && performance.now() < deadline) {
    await sleep(PAUSE_MS);
    const open = await list();
    older = older.filter((snapshot) => open?.includes(snapshot));
  }
  return older?.length === 0;
}

/** A snapshot that began while the work table was filling would see only part of it, once it bears the target's name. */
export async function outliveSnapshots(
  { target, plan, harmlessSnapshots = [] }: Load,
  deadline: number,
): Promise<boolean> {
  if (!target.openSnapshots || plan.existing?.transactional === false) return true;
  const list = async (): Promise<string[] | undefined> =>
    (await target.openSnapshots!())?.filter((snapshot) => !harmlessSnapshots.includes(snapshot));
  return outlive(list, deadline);
}

/** Call it last before the commit. Whoever gives `--publish truncate` has accepted what older snapshots see. */
export async function refuseEmptyReads({ target, plan, job, tally }: Load): Promise<void> {
  if (!target.readersLeftEmpty || job.publish || !plan.existing || plan.existing.isEmpty || tally.rows === 0) return;
  const deadline = performance.now() + Math.min(job.lockTimeout * 1000, PATIENCE_MS);
  const list = (): Promise<string[]> => target.readersLeftEmpty!(plan.table);
  // Readers that began during the wait count as well.
  while ((await list()).length > 0) {
    if (performance.now() < deadline && (await outlive(list, deadline))) continue;
    throw new Failure(
      'UNSAFE_PUBLISH',
      `Cannot replace the rows of ${displayName(plan.table)}: after TRUNCATE, transactions that are open now could find it empty. ` +
        'Add --publish truncate to accept that, or --publish delete, which keeps the old rows for them and fires DELETE triggers.',
    );
  }
}
