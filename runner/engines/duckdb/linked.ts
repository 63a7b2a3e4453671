import { isSameTable, withDescendants } from '../../sql/index.js';
import type { ForeignKey, LinkedLoad, LinkedLoads, Target } from '../api/index.js';
import { foreignKeys } from './describe.js';
import { insertFrom, rebuild } from './rebuild.js';
import { qualified } from './sql.js';
import type { DuckdbTarget } from './target.js';

/**
 * A table that is to be emptied is rebuilt. DuckDB allows no cycle of foreign keys, so the other tables only have to be
 * filled after their parents.
 */
export async function publishLinked(session: Target, { layers }: LinkedLoads): Promise<Map<LinkedLoad, number>> {
  const target = session as DuckdbTarget;
  const loads = layers.flat();
  const keys: ForeignKey[] = [];
  for (const schema of new Set(loads.map(({ table }) => table.schema)))
    keys.push(...(await foreignKeys(target, schema)));
  const counts = new Map<LinkedLoad, number>();
  const fill = async (load: LinkedLoad): Promise<void> => {
    const staged = { rows: qualified(load.work), columns: load.columns.map(({ name }) => name) };
    counts.set(load, await insertFrom(target, load.table, staged, keys));
  };
  const emptied = loads.filter(({ empties }) => empties);
  const rebuilt = withDescendants(
    emptied.map(({ table }) => table),
    keys,
  );
  const isRebuilt = (load: LinkedLoad): boolean => rebuilt.some((table) => isSameTable(table, load.table));
  for (const load of loads) if (!isRebuilt(load)) await fill(load);
  await rebuild(
    target,
    loads.filter(isRebuilt).map((load) => ({ table: load.table, drops: load.empties, fill: () => fill(load) })),
    keys,
  );
  return counts;
}
