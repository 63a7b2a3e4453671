import type { TableName } from '../../engines/api/catalog.js';
import type { ForeignKey } from '../../engines/api/foreign-key.js';
import type { LinkedLoad, LinkedLoads, Schemas } from '../../engines/api/schema.js';
import type { Target } from '../../engines/api/target.js';
import { Failure } from '../../errors.js';
import { replacesRows } from '../../job/increments.js';
import type { TransferJob } from '../../job/transfer.js';
import { layersOf, linksAmong } from '../../schemas/links.js';
import { displayName, idOf } from '../../sql/names.js';
import { type Load, requireCount } from '../model.js';
import { refuseUnsafeEmptying, requireQuietTruncate } from '../plan/decide.js';

/** The foreign keys from or to the tables that are published together. */
export interface Links {
  schemas: Schemas;
  keys: ForeignKey[];
}

/** Which tables have rows to lose, and how. Fails if that would touch a table outside of them. */
export async function planEmptying(
  target: Target,
  tables: { table: TableName; job: TransferJob }[],
  keys: ForeignKey[],
): Promise<{ filled: Set<string>; emptyBy: LinkedLoads['emptyBy'] }> {
  const replaced = tables.filter(({ job }) => replacesRows(job));
  const ids = new Set(replaced.map(({ table }) => idOf(table)));
  const names = new Set(replaced.map(({ table }) => displayName(table)));
  const strangers = keys.filter((key) => !ids.has(idOf(key.table)));
  const filled = new Set<string>();
  let emptyBy: LinkedLoads['emptyBy'];
  let spoiled: string | undefined;
  for (const { table, job } of replaced) {
    const name = displayName(table);
    if (job.publish === 'swap')
      throw new Failure('UNSAFE_PUBLISH', `Cannot swap ${name}: it has foreign keys. Use --publish delete.`);
    const hazards = await target.hazards(table);
    // The hazards also have keys that the list lacks: those to a partition, and those that the catalog only hints at.
    const referrers = [
      ...strangers.filter(({ parent }) => idOf(parent) === idOf(table)).map((key) => displayName(key.table)),
      ...hazards.referrers.filter((referrer) => !names.has(referrer)),
    ];
    refuseUnsafeEmptying(table, { ...hazards, referrers: [...new Set(referrers)] });
    if (hazards.isEmpty) continue;
    filled.add(idOf(table));
    const fires = hazards.onDelete.length > 0 && !job.publish;
    const how = fires ? 'truncate' : job.publish;
    if (fires) requireQuietTruncate(target, table, hazards);
    if (how === 'truncate' && !target.transactionalDdl)
      throw new Failure(
        'UNSAFE_PUBLISH',
        `Cannot replace the rows of ${name}: TRUNCATE does not roll back here. Use --publish delete.`,
      );
    if (!job.publish && hazards.spoilsTruncate) spoiled ??= `${name}: ${hazards.spoilsTruncate}`;
    if (emptyBy !== 'truncate') emptyBy = how ?? emptyBy;
  }
  if (spoiled && emptyBy === 'truncate') {
    throw new Failure(
      'UNSAFE_PUBLISH',
      `Cannot replace the rows of ${spoiled}, and it is truncated with the tables linked to it. Choose with --publish delete or --publish truncate.`,
    );
  }
  return { filled, emptyBy };
}

/** Copies staged tables into tables that have foreign keys, inside the session's transaction. */
export async function putLinkedInPlace(target: Target, loads: Load[], { schemas, keys }: Links): Promise<void> {
  await target.begin();
  for (const { plan, job } of loads) if (replacesRows(job)) await target.lockOutWriters(plan.table);
  const { filled, emptyBy } = await planEmptying(
    target,
    loads.map(({ plan, job }) => ({ table: plan.table, job })),
    keys,
  );
  const linked = loads.map(({ plan: { table, pairs }, routing }): LinkedLoad => ({
    table,
    work: routing.work!,
    columns: pairs.map(({ to }) => to),
    empties: filled.has(idOf(table)),
  }));
  const layers = layersOf(
    linked,
    linksAmong(linked, ({ table }) => table, keys),
  );
  const counts = await schemas.publishLinked(target, { layers, keys, emptyBy });
  linked.forEach((load, i) => requireCount(counts.get(load)!, loads[i].tally.rows, 'publishing wrote'));
}
