import { setTimeout as sleep } from 'node:timers/promises';
import { digest } from '../../../digest/index.js';
import type { ShadowTable } from '../../../engines/api/index.js';
import { type Probe, type Reload, rowIsolationIn } from '../../facts.js';
import { cannotSwap } from '../../failures.js';
import type { BulkPublisher, Load } from '../../model.js';
import { changeRoute } from '../../plan/report.js';
import { outlivesProcess } from '../../spec.js';
import { deadlineForReaders, outliveSnapshots } from '../older-snapshots.js';
import { appendRoute } from './append.js';
import { deleteRoute } from './delete.js';

/* A swap loads a shadow table beside the target, builds its indexes, and renames it into the target's place. */

const RETRY_PAUSE_MS = 200;
const MOST_BYTES_TO_DELETE = 2 ** 20;

export const MISSING_GRANT_TO_CREATE: Probe<string | undefined> = ({ target, plan }) =>
  target.missingGrantToCreate(plan.table.schema);

/** A shadow table on which everything that the target has would survive, or what stands in the way of one. */
export const SHADOW_FOR_SWAP: Probe<ShadowTable | string> = ({ target, plan, shadowName }) =>
  target.planSwap(plan.table, shadowName, plan.columns);

/** Among tables that share a snapshot, a swap is worth the wait for older snapshots only if it saves much. */
function obstacleAmongTables({ server, write, isLarge, readers, sharesServer, linkage }: Reload): string | undefined {
  if (linkage && !server.transactionalDdl) return 'a rename cannot commit together with the linked tables';
  if (write.publish) return undefined;
  if (!isLarge) return 'the table is small';
  const waits = linkage !== undefined || readers > 1 || !server.transactionalDdl;
  return sharesServer && waits ? "the run's own snapshot is open on this server" : undefined;
}

/**
 * In a list, a tiny table's time is its round trips, and DELETE takes half of a swap's. Dead rows count towards the
 * size, so a table that nothing vacuums is swapped once it has outgrown the limit.
 */
function isQuickerToDelete({ run, write, existing, isTiny }: Reload): boolean {
  const { transactional, bytesToDelete = Infinity, onDelete, barsDelete, slowsDelete } = existing;
  const isPlain = transactional && onDelete.length === 0 && !barsDelete && !slowsDelete;
  const isOneOfMany = run.tablesAtOnce !== undefined && !outlivesProcess(run);
  return isOneOfMany && !write.publish && isTiny === true && isPlain && bytesToDelete <= MOST_BYTES_TO_DELETE;
}

/** The shadow table to swap in, or why there can be no swap. */
export function shadowOrObstacle(situation: Reload): ShadowTable | string {
  const { server, write, sharesSnapshot, answer } = situation;
  // A table without transactions has no other safe route, and nothing commits together with its rows on any route.
  const { transactional } = situation.existing;
  const obstacle = transactional && sharesSnapshot && obstacleAmongTables(situation);
  if (obstacle) return obstacle;
  if (isQuickerToDelete(situation)) return 'the table is small';
  if (write.commitsChunks) return '--commit chunk writes straight to it';
  if (rowIsolationIn(situation)) return 'each row has to meet its constraints as it arrives';
  if (transactional && write.idempotencyKey && !server.transactionalDdl)
    return 'a rename cannot commit together with the idempotency key';
  if (answer(MISSING_GRANT_TO_CREATE)) return 'the account may not create tables';
  return answer(SHADOW_FOR_SWAP);
}

interface Obstacle {
  why: string;
  /** Other sessions were in the way, and a longer wait might have outlasted them. */
  isWait?: boolean;
}

async function isStillSwappable({ target, plan, spec }: Load, shadow: ShadowTable): Promise<boolean> {
  const today = await target.planSwap(plan.table, plan.destination, plan.columns);
  if (JSON.stringify(today) !== JSON.stringify(shadow)) return false;
  return spec.write.mode !== 'Append' || (await target.hazards(plan.table)).isEmpty;
}

/** Gives what stood in the way, unless the shadow table is now in place. */
async function swapIn(load: Load, shadow: ShadowTable): Promise<Obstacle | undefined> {
  const { target, plan, progress } = load;
  // An older snapshot sees no rows of a table that was filled after it began, unless the rename is in that transaction
  // too.
  const isUnmistakable = progress.tookOneTransaction && target.transactionalDdl;
  if (!isUnmistakable && !(await outliveSnapshots(load)))
    return { why: 'older snapshots are still open', isWait: true };
  for (const deadline = deadlineForReaders(load); ; await sleep(RETRY_PAUSE_MS)) {
    const outcome = await target.trySwap(plan.table, shadow, () => isStillSwappable(load, shadow), plan.destination);
    if (outcome === 'done') return undefined;
    if (outcome === 'changed') return { why: 'the table changed during the load' };
    if (outcome !== 'busy') return { why: outcome.refused };
    if (performance.now() > deadline) return { why: 'readers kept a lock on the table', isWait: true };
  }
}

/** Where a swap that the user did not ask for fails at the last moment, the shadow table's rows are copied instead. */
export function swapRoute(situation: Reload, shadow: ShadowTable, reason: string): BulkPublisher {
  const { table, existing, server, write } = situation;
  const fallback = (why: string): BulkPublisher =>
    write.mode === 'Append' ? appendRoute(why) : deleteRoute(situation, why);
  const publisher: BulkPublisher = {
    kind: 'bulk',
    route: 'swap',
    reason,
    rights: ['INSERT'],
    keepsRows: false,
    shadow,
    async publish(load) {
      const obstacle = await swapIn(load, shadow);
      if (!obstacle) return;
      const { why, isWait } = obstacle;
      if (!server.hasTransactions || !existing.transactional) throw cannotSwap(table, why, 'Run it again.');
      if (write.publish)
        throw cannotSwap(table, why, `${isWait ? 'Raise --locktimeout, or use' : 'Use'} --publish delete.`);
      const instead = fallback(`no swap, as ${why}`);
      changeRoute(load, instead);
      await instead.publish(load);
    },
    resume({ isIndexed, shadowDigest }) {
      // An earlier attempt may have committed only some of the statements that finish the shadow table.
      if (isIndexed && shadow.finish.length > 0) return fallback('an earlier swap stopped part way');
      return digest(shadow) === shadowDigest ? publisher : fallback('the table has changed since the plan');
    },
  };
  return publisher;
}

export function swapIfPossible(situation: Reload, reason: string): BulkPublisher | undefined {
  const shadow = shadowOrObstacle(situation);
  return typeof shadow === 'object' ? swapRoute(situation, shadow, reason) : undefined;
}

/** For the rules that come after a swap has proved impossible. */
export function whyNoSwap(situation: Reload): string {
  const obstacle = shadowOrObstacle(situation);
  return typeof obstacle === 'string' ? obstacle : 'another route was chosen';
}
