import { Failure } from '../../errors.js';
import { displayName, parentsFirst, publishInOrder } from '../../sql/index.js';
import type { LinkedLoad, LinkedLoads, TransactionalTarget } from '../api/index.js';

/** Disabling a foreign key is DDL and would commit, so each cycle must include a key that can be deferred. */
export async function publishLinked(target: TransactionalTarget, loads: LinkedLoads): Promise<Map<LinkedLoad, number>> {
  if (loads.layers.every((layer) => layer.length === 1)) return publishInOrder(target, loads);
  const binding = loads.keys.filter(({ deferrable, mode }) => !deferrable && mode !== 'disabled');
  const ordered = loads.layers.flatMap((layer) => {
    const inOrder = parentsFirst(layer, ({ table }) => table, binding);
    if (inOrder) return inOrder;
    throw new Failure(
      'UNSUPPORTED',
      `The foreign keys of ${layer.map(({ table }) => displayName(table)).join(', ')} form a cycle, and Oracle checks ` +
        'each statement. Add one of them again as DEFERRABLE, or disable it for the load.',
      { side: 'target' },
    );
  });
  await target.query('SET CONSTRAINTS ALL DEFERRED');
  const counts = await publishInOrder(target, { ...loads, layers: ordered.map((load) => [load]) });
  await target.query('SET CONSTRAINTS ALL IMMEDIATE');
  return counts;
}
