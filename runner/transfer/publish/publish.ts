import { setTimeout as sleep } from 'node:timers/promises';
import type { ShadowTable, Target } from '../../engines/api/target.js';
import { Failure } from '../../errors.js';
import { displayName, idOf } from '../../sql/names.js';
import type { Receipt } from '../../state/ledger.js';
import { type Merge, prepareMerge } from '../merge/merge.js';
import { emptyTarget, type Load, requireCount } from '../model.js';
import { putIsolating } from '../rejects/isolate-staged.js';
import { advanceCounters } from '../runs/housekeeping.js';
import { type Links, putLinkedInPlace } from './linked.js';
import { outliveSnapshots, PATIENCE_MS, PAUSE_MS, refuseEmptyReads } from './older-snapshots.js';
import { mergeAround } from './order.js';

/** Makes the new table from a second copy, filled by one transaction, of which a snapshot sees all or nothing. */
async function installAtOnce({ target, dialect, plan, routing, tally, log }: Load): Promise<void> {
  log.info('Copying the rows once more, as an older snapshot might see only a part of them');
  const columns = plan.pairs.map(({ to }) => to);
  const second = { ...routing.work!, name: `${routing.work!.name}_old` };
  const shadow = target.planNewTable(plan.table, second, columns, plan.primaryKey);
  await target.execute([dialect.dropTable(second), ...shadow.create]);
  await target.begin();
  requireCount(await target.copyRows(routing.work!, second, columns), tally.rows, 'publishing wrote');
  if (!target.transactionalDdl) await target.commit();
  await target.execute(shadow.finish);
  await target.install(shadow);
}

/** Returns what stood in the way, if the shadow table is not in place. */
async function installShadow(load: Load, shadow: ShadowTable): Promise<string | undefined> {
  const { target, plan, routing, job } = load;
  const patience = job.lockTimeout * 1000;
  const mustSwap = job.publish || plan.existing?.transactional === false;
  const deadline = (): number => performance.now() + (mustSwap ? patience : Math.min(patience, PATIENCE_MS));
  // After one transaction, an older snapshot sees all rows or none, and none is right for a table that is new to it.
  const unmistakable = routing.way === 'direct' && (target.transactionalDdl || routing.route === 'create');
  const outlived = unmistakable || (await outliveSnapshots(load, deadline()));
  if (routing.route === 'create')
    return (outlived ? target.install(shadow) : installAtOnce(load)).then(() => undefined);
  if (!outlived) return 'older snapshots are still open';

  const unchanged = async (): Promise<boolean> =>
    JSON.stringify(
      await target.planSwap(
        plan.table,
        routing.work!,
        plan.pairs.map(({ to }) => to),
      ),
    ) === JSON.stringify(shadow) &&
    (job.loadMode !== 'Append' || (await target.hazards(plan.table)).isEmpty);
  for (const until = deadline(); ; await sleep(PAUSE_MS * 4)) {
    const outcome = await target.trySwap(plan.table, shadow, unchanged);
    if (outcome === 'done') return undefined;
    if (outcome === 'changed') return 'the table changed during the load';
    if (outcome !== 'busy') return outcome.refused;
    if (performance.now() > until) return 'readers kept a lock on the table';
  }
}

async function verifyStaged({
  target,
  dialect,
  ledger,
  plan,
  routing: { work, shadow, route },
  tally,
  chunkCount,
}: Load): Promise<void> {
  await ledger.verifyRun(work!, chunkCount, tally.rows);
  // A server that crashed and came back may have emptied the work table. A copy inside a transaction counts for itself.
  if (!shadow && !target.handover && plan.existing?.transactional !== false && route !== 'merge') return;
  const [[count]] = await target.query(`SELECT ${dialect.countAll} FROM ${dialect.table(work!)}`);
  requireCount(Number(count), tally.rows, 'the work table holds');
}

async function putInPlace(load: Load): Promise<void> {
  const { target, dialect, plan, routing, job, log } = load;
  const { work, shadow } = routing;
  if (!work) return;
  if (shadow) {
    const obstacle = await installShadow(load, shadow);
    if (!obstacle) return;
    if (target.handover || plan.existing?.transactional === false)
      throw new Failure('UNSAFE_PUBLISH', `Cannot swap ${displayName(plan.table)}: ${obstacle}. Run it again.`);
    if (job.publish)
      throw new Failure(
        'UNSAFE_PUBLISH',
        `Cannot swap ${displayName(plan.table)}: ${obstacle}. ${/readers|snapshots/.test(obstacle) ? 'Raise --locktimeout, or use' : 'Use'} --publish delete.`,
      );
    log.info(`Publish Route : ${job.loadMode === 'Append' ? 'append' : 'delete'} (no swap, as ${obstacle})`);
  }
  await target.begin();
  await emptyTarget(target, load);
  const columns = plan.pairs.map(({ to }) => to);
  const counts = await putIsolating(load, (part) =>
    target.copyRows(work, plan.table, columns, part && `${dialect.table(work)} WHERE ${part}`),
  );
  requireCount(
    counts.reduce((sum, count) => sum + count, 0),
    load.tally.rows,
    'publishing wrote',
  );
}

export function receiptOf({ log, tally, plan }: Load): Receipt {
  return { runId: log.redactor.mask(log.runId), rows: tally.rows, columns: plan.pairs.length };
}

/** Repeating a replacement does no harm, so only an append needs a guard. */
function guarded(load: Load, put: () => Promise<void>): Promise<void> {
  const { ledger, job, plan, routing } = load;
  if (!ledger.guardAppend || !job.idempotencyKey || routing.route !== 'append') return put();
  return ledger.guardAppend(plan.table, job.idempotencyKey, receiptOf(load), put);
}

/** Makes the loads visible in one commit. `step` runs last inside that transaction, where the target has one. */
export async function publish(target: Target, loads: Load[], step: () => Promise<void>, links?: Links): Promise<void> {
  for (const load of loads) {
    if (load.routing.way === 'staged') await verifyStaged(load);
    if (load.routing.shadow) await target.execute(load.routing.shadow.finish);
  }
  const merges = new Map<Load, Merge>();
  for (const load of loads) if (load.routing.route === 'merge') merges.set(load, await prepareMerge(load));
  const keyed = new Set(links?.keys.flatMap(({ table, parent }) => [idOf(table), idOf(parent)]));
  const linked = loads.filter((load) => keyed.has(idOf(load.plan.table)) && !merges.has(load));
  await mergeAround(target, loads, merges, links, async () => {
    if (linked.length > 0) await putLinkedInPlace(target, linked, links!);
  });
  // A swap keeps readers waiting until the commit, so swaps come last.
  const others = loads
    .filter((load) => !linked.includes(load) && !merges.has(load))
    .sort((a, b) => +!!a.routing.shadow - +!!b.routing.shadow);
  for (const load of others) await guarded(load, () => putInPlace(load));
  await target.begin();
  if (target.transactionalDdl) for (const load of loads) await advanceCounters(load);
  await step();
  for (const load of loads) await refuseEmptyReads(load);
  await target.commit();
}
