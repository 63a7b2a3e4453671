import { beginIfTransactional, commitIfTransactional, type Target } from '../../engines/api/index.js';
import { idOf } from '../../sql/index.js';
import type { BulkPublisher, KeyedChanges, Load } from '../model.js';
import { type Links, putLinkedInPlace } from './linked.js';
import { refuseEmptyReads } from './older-snapshots.js';
import { applyInKeyOrder } from './order.js';
import { advanceCounters, measureCounters } from './tidy.js';

/** Makes the loads visible in one commit. `recordState` runs last inside that transaction, where the target has one. */
export async function publish(
  target: Target,
  loads: Load[],
  recordState: () => Promise<void>,
  links?: Links,
): Promise<void> {
  for (const load of loads) {
    const { loader, publisher } = load.plan;
    await loader.verify?.(load);
    if (publisher.shadow) await target.execute(publisher.shadow.finish);
    await measureCounters(load);
  }

  const linkedTables = new Set(links?.keys.flatMap(({ table, parent }) => [idOf(table), idOf(parent)]));
  const keyed = new Map<Load, KeyedChanges>();
  const linked: Load[] = [];
  const others: [Load, BulkPublisher][] = [];
  for (const load of loads) {
    const { table, work, publisher } = load.plan;
    if (publisher.kind === 'keyed') keyed.set(load, await publisher.prepare(load));
    else if (linkedTables.has(idOf(table))) linked.push(load);
    else if (work) others.push([load, publisher]);
  }

  await applyInKeyOrder(target, loads, keyed, links, async () => {
    if (links && linked.length > 0) await putLinkedInPlace(target, linked, links);
  });
  // A swap keeps readers waiting until the commit, so swaps come last.
  others.sort(([, a], [, b]) => Number(a.shadow !== undefined) - Number(b.shadow !== undefined));
  for (const [load, publisher] of others) await publisher.publish(load);

  await beginIfTransactional(target);
  if (target.transactionalDdl) for (const load of loads) await advanceCounters(load);
  await recordState();
  for (const load of loads) await refuseEmptyReads(load);
  await commitIfTransactional(target);
}
