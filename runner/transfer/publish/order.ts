import type { Target } from '../../engines/api/target.js';
import { layersOf, linksAmong } from '../../schemas/links.js';
import { type Merge, requireSameCount } from '../merge/merge.js';
import { refuseSpreadingUpdates } from '../merge/spreading-updates.js';
import type { Load } from '../model.js';
import type { Links } from './linked.js';

/** Parents get their new rows first, and lose their old ones last. `putOthers` runs after the merges that refer to none of its tables. */
export async function mergeAround(
  target: Target,
  loads: Load[],
  merges: Map<Load, Merge>,
  links: Links | undefined,
  putOthers: () => Promise<void>,
): Promise<void> {
  if (merges.size === 0) return putOthers();
  const references = linksAmong(loads, ({ plan }) => plan.table, links?.keys ?? []);
  const parentsFirst = layersOf(loads, references).flat();
  const late = new Set<Load>();
  for (const load of parentsFirst)
    if (!merges.has(load) || references.some(([child, parent]) => child === load && late.has(parent))) late.add(load);
  await target.begin();
  for (const load of merges.keys()) if (load.job.deleteMissing) await target.lockOutWriters(load.plan.table);
  for (const [load, { rows }] of merges) await refuseSpreadingUpdates(load, rows, loads);
  // A row that is gone may hold a unique value that a new one takes, so it goes early where nothing can refer to it.
  const isParent = (load: Load): boolean =>
    load.selfReferring === true || references.some(([, parent]) => parent === load);
  for (const load of parentsFirst.filter((load) => !isParent(load))) await merges.get(load)?.deleteMissing();
  for (const load of parentsFirst.filter((load) => !late.has(load))) await merges.get(load)!.upsert();
  await putOthers();
  for (const load of late) await merges.get(load)?.upsert();
  for (const load of parentsFirst.filter(isParent).reverse()) await merges.get(load)?.deleteMissing();
  for (const load of merges.keys()) await requireSameCount(load);
}
