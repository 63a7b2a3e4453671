import { Failure } from '../../errors.js';
import { displayName, isSameTable, orphanFailure, orphansOf, publishInOrder } from '../../sql/index.js';
import type { ForeignKey, LinkedLoad, LinkedLoads, TransactionalTarget } from '../api/index.js';
import { dialect, qualified, quote } from './sql.js';

/**
 * SQL Server cannot truncate a table that a foreign key refers to. DELETE has the same effect unless it fires triggers,
 * so such a table is left to DELETE, and refused if it has triggers.
 */
async function truncateWhereNeeded(target: TransactionalTarget, { layers, keys }: LinkedLoads): Promise<LinkedLoad[]> {
  const truncated: LinkedLoad[] = [];
  for (const load of layers.flat().filter(({ empties }) => empties)) {
    const { onDelete } = await target.hazards(load.table);
    if (!keys.some(({ parent }) => isSameTable(parent, load.table))) truncated.push(load);
    else if (onDelete.length > 0) {
      throw new Failure(
        'UNSAFE_PUBLISH',
        `Cannot replace the rows of ${displayName(load.table)}: foreign keys refer to it, so it cannot be truncated, ` +
          `and DELETE would fire ${onDelete.join(', ')}. Add --publish delete to accept that.`,
        { side: 'target', table: displayName(load.table) },
      );
    }
  }
  for (const { table } of truncated) await target.empty(table, 'truncate');
  return truncated;
}

/**
 * The foreign keys of a cycle are disabled during the publish. That is part of the transaction, so other sessions never
 * see them disabled.
 */
export async function publishLinked(target: TransactionalTarget, loads: LinkedLoads): Promise<Map<LinkedLoad, number>> {
  const { layers, keys, emptyBy } = loads;
  const suspended = layers.flatMap((layer) =>
    layer.flatMap(({ table, work }) => {
      const isInCycle = ({ parent }: ForeignKey): boolean =>
        !isSameTable(parent, table) && layer.some((other) => isSameTable(other.table, parent));
      return keys
        .filter((key) => isSameTable(key.table, table) && key.mode !== 'disabled' && isInCycle(key))
        .map((key) => ({ key, work }));
    }),
  );
  const alter = ({ table, name }: ForeignKey, change: string): Promise<void> =>
    target.execute([`ALTER TABLE ${qualified(table)} ${change} CONSTRAINT ${quote(name)}`]);

  const truncated = emptyBy === 'truncate' ? await truncateWhereNeeded(target, loads) : [];
  for (const { key } of suspended) await alter(key, 'NOCHECK');
  const counts = await publishInOrder(target, { ...loads, layers: layers.flat().map((load) => [load]) }, truncated);
  for (const { key, work } of suspended) {
    // An untrusted key is enabled again without a check, but must still hold for the new rows, so they are checked
    // here.
    const [orphan] =
      key.mode === 'untrusted' ? await target.query(dialect.limit(orphansOf(dialect, key, work), 1)) : [];
    if (orphan) throw orphanFailure(key, orphan);
    await alter(key, key.mode === 'trusted' ? 'WITH CHECK CHECK' : 'CHECK');
  }
  return counts;
}
