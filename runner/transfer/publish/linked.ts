import {
  asTransactional,
  type ForeignKey,
  type LinkedLoad,
  type LinkedLoads,
  type Schemas,
  type TableName,
  type Target,
} from '../../engines/api/index.js';
import { layersOf, linksAmong } from '../../schemas/index.js';
import { displayName, idOf } from '../../sql/index.js';
import { cannotReplace, cannotSwap, requireCount } from '../failures.js';
import type { Load } from '../model.js';
import { replacesRows, type WriteSpec } from '../spec.js';
import { unsafeEmptying, unsafeTruncate } from './emptying.js';

/* Tables that foreign keys link in the target are emptied and filled together, in an order that the engine chooses. */

/** The foreign keys from or to the tables that are published together. */
export interface Links {
  schemas: Schemas;
  keys: ForeignKey[];
}

/** Finds which tables have rows to lose, and by which statement. Fails if that would touch a table outside of them. */
export async function planEmptying(
  target: Target,
  tables: { table: TableName; write: WriteSpec }[],
  keys: ForeignKey[],
): Promise<{ filled: Set<string>; emptyBy: LinkedLoads['emptyBy'] }> {
  const replaced = tables.filter(({ write }) => replacesRows(write));
  const ids = new Set(replaced.map(({ table }) => idOf(table)));
  const names = new Set(replaced.map(({ table }) => displayName(table)));
  const outsideKeys = keys.filter((key) => !ids.has(idOf(key.table)));
  const filled = new Set<string>();
  let emptyBy: LinkedLoads['emptyBy'];
  let spoiled: { table: TableName; why: string } | undefined;
  for (const {
    table,
    write: { publish },
  } of replaced) {
    if (publish === 'swap') throw cannotSwap(table, 'it has foreign keys', 'Use --publish delete.');
    if (publish === 'delta') throw cannotReplace('UNSAFE_PUBLISH', table, 'it is linked. Use --publish delete.');
    const hazards = await target.hazards(table);
    // The hazards also have keys that the list lacks: those to a partition, and those that the catalog only hints at.
    const referrers = [
      ...outsideKeys.filter(({ parent }) => idOf(parent) === idOf(table)).map((key) => displayName(key.table)),
      ...hazards.referrers.filter((referrer) => !names.has(referrer)),
    ];
    if (hazards.isEmpty) continue;
    const firesTriggers = hazards.onDelete.length > 0 && !publish;
    const failure =
      unsafeEmptying(table, { ...hazards, referrers: [...new Set(referrers)] }) ??
      (firesTriggers ? unsafeTruncate(table, hazards, target) : undefined);
    if (failure) throw failure;
    filled.add(idOf(table));
    const how = firesTriggers ? 'truncate' : publish;
    if (how === 'truncate' && !target.transactionalDdl)
      throw cannotReplace('UNSAFE_PUBLISH', table, 'TRUNCATE does not roll back here. Use --publish delete.');
    if (!publish && hazards.spoilsTruncate) spoiled ??= { table, why: hazards.spoilsTruncate };
    if (emptyBy !== 'truncate') emptyBy = how ?? emptyBy;
  }
  if (spoiled && emptyBy === 'truncate') {
    throw cannotReplace(
      'UNSAFE_PUBLISH',
      spoiled.table,
      `${spoiled.why}, and it is truncated with the tables linked to it. Choose with --publish delete or --publish truncate.`,
    );
  }
  return { filled, emptyBy };
}

/** Copies staged tables into tables that have foreign keys, inside the session's transaction. */
export async function putLinkedInPlace(session: Target, loads: Load[], { schemas, keys }: Links): Promise<void> {
  const target = asTransactional(session);
  const tables = loads.map(({ plan, spec }) => ({ table: plan.table, write: spec.write }));
  await target.begin();
  for (const { table, write } of tables) if (replacesRows(write)) await target.lockOutWriters(table);
  const { filled, emptyBy } = await planEmptying(target, tables, keys);
  const linked = loads.map(({ plan: { table, destination, columns } }): LinkedLoad => {
    return { table, work: destination, columns, empties: filled.has(idOf(table)) };
  });
  const layers = layersOf(
    linked,
    linksAmong(linked, ({ table }) => table, keys),
  );
  const counts = await schemas.publishLinked(target, { layers, keys, emptyBy });
  for (const [i, load] of linked.entries())
    requireCount(load.table, counts.get(load) ?? 0, loads[i].progress.tally.rows, 'publishing wrote');
}
