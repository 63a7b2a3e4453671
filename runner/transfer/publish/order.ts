import { asTransactional, type Target } from '../../engines/api/index.js';
import { layersOf, linksAmong } from '../../schemas/index.js';
import type { KeyedChanges, Load } from '../model.js';
import type { Links } from './linked.js';

/**
 * Applies the changes of several tables so that their foreign keys hold after each statement: parents get their new
 * rows first, and lose their old ones last. `publishOthers` fills the linked tables that are not changed by key. It
 * runs after the changes to their parents, and before those to their children.
 */
export async function applyInKeyOrder(
  session: Target,
  loads: Load[],
  changes: Map<Load, KeyedChanges>,
  links: Links | undefined,
  publishOthers: () => Promise<void>,
): Promise<void> {
  if (changes.size === 0) return publishOthers();
  const target = asTransactional(session);
  const references = linksAmong(loads, ({ plan }) => plan.table, links?.keys ?? []);
  const parentsFirst = layersOf(loads, references).flat();
  const late = new Set<Load>();
  for (const load of parentsFirst)
    if (!changes.has(load) || references.some(([child, parent]) => child === load && late.has(parent))) late.add(load);

  await target.begin();
  for (const [{ plan }, { excludesWriters }] of changes) if (excludesWriters) await target.lockOutWriters(plan.table);
  for (const own of changes.values()) await own.refuseSideEffects(loads);

  // A vanished row may hold a unique value that a new one takes, so it is deleted early where nothing can refer to it.
  const isParent = (load: Load): boolean =>
    load.plan.refersToItself || references.some(([, parent]) => parent === load);
  for (const load of parentsFirst.filter((load) => !isParent(load))) await changes.get(load)?.deleteMissing();
  for (const load of parentsFirst.filter((load) => !late.has(load))) await changes.get(load)?.upsert();
  await publishOthers();
  for (const load of late) await changes.get(load)?.upsert();
  for (const load of parentsFirst.filter(isParent).reverse()) await changes.get(load)?.deleteMissing();
  for (const own of changes.values()) await own.verify();
}
