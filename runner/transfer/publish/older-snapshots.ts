import { setTimeout as sleep } from 'node:timers/promises';
import { cannotReplace } from '../failures.js';
import type { Load } from '../model.js';

/* A reader whose snapshot is older than the commit must see the table's old rows or all of its new ones. */

const POLL_MS = 50;

/** A route that the user did not ask for waits no longer than this for readers. */
const SHORT_WAIT_MS = 3000;

/** The full `--locktimeout` applies only where there is no other route to fall back on. */
export function deadlineForReaders({ endpoint: { lockMs }, spec, plan }: Load): number {
  const hasNoFallback = spec.write.publish || plan.existing?.transactional === false;
  return performance.now() + (hasNoFallback ? lockMs : Math.min(lockMs, SHORT_WAIT_MS));
}

/** Waits for the snapshots that `list` gives now to end. False if they last, or if they cannot be seen. */
async function outlive(list: () => Promise<string[] | undefined>, deadline: number): Promise<boolean> {
  let older = await list();
  while (older?.length && performance.now() < deadline) {
    await sleep(POLL_MS);
    const open = await list();
    older = older.filter((snapshot) => open?.includes(snapshot) ?? true);
  }
  return older?.length === 0;
}

/**
 * A snapshot that began while the work table was filling would see only part of its rows once it bears the target's
 * name. So this waits for such snapshots to end, and says whether they did.
 */
export async function outliveSnapshots(load: Load): Promise<boolean> {
  const { target, plan, progress } = load;
  const { olderSnapshots } = target;
  if (!olderSnapshots || plan.existing?.transactional === false) return true;
  const list = async (): Promise<string[] | undefined> =>
    (await olderSnapshots.list())?.filter((snapshot) => !progress.harmlessSnapshots?.includes(snapshot));
  return outlive(list, deadlineForReaders(load));
}

/**
 * On some servers an older snapshot finds a truncated table empty. This waits for such readers, and fails if they stay.
 * Call it last before the commit. Whoever gives `--publish truncate` has accepted what they see.
 */
export async function refuseEmptyReads({ target, endpoint, plan, spec, progress }: Load): Promise<void> {
  const hadRows = plan.existing?.isEmpty === false;
  const leftEmpty = target.olderSnapshots?.leftEmpty;
  if (!leftEmpty || spec.write.publish || !hadRows || progress.tally.rows === 0) return;
  const deadline = performance.now() + Math.min(endpoint.lockMs, SHORT_WAIT_MS);
  const list = (): Promise<string[]> => leftEmpty(plan.table);
  // Readers that began during the wait count as well.
  while ((await list()).length > 0) {
    if (performance.now() < deadline && (await outlive(list, deadline))) continue;
    throw cannotReplace(
      'UNSAFE_PUBLISH',
      plan.table,
      'after TRUNCATE, transactions that are open now could find it empty. ' +
        'Add --publish truncate to accept that, or --publish delete, which keeps the old rows for them and fires DELETE triggers.',
    );
  }
}
