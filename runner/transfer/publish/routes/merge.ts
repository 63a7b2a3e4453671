import { asTransactional } from '../../../engines/api/index.js';
import { refersToItself } from '../../../sql/index.js';
import type { Reload } from '../../facts.js';
import { appendUnseen } from '../../merge/append-unseen.js';
import { refuseRespelledKeys } from '../../merge/conflated-keys.js';
import { deleteMissing, requireSameCount, upsert } from '../../merge/merge.js';
import { refuseSpreadingUpdates } from '../../merge/spreading-updates.js';
import { newestOnly, refuseNullKeys } from '../../merge/staged-keys.js';
import { indexStaged, isWatermarkedAppend, type Merge, staged } from '../../merge/staged-sql.js';
import type { Increment, KeyedPublisher, Load } from '../../model.js';

/** Stages the rows, and has the server compare them with the table's own. */
export function mergeRoute({ write, existing }: Reload, increment: Increment, reason: string): KeyedPublisher {
  const mergeOf = (load: Load): Merge => ({
    ...load,
    target: asTransactional(load.target),
    work: load.plan.destination,
    existing,
    increment,
  });
  const updates = write.mode === 'Merge';
  return {
    kind: 'keyed',
    route: 'merge',
    reason,
    rights: ['INSERT', ...(updates ? ['UPDATE' as const] : []), ...(write.deleteMissing ? ['DELETE' as const] : [])],
    keepsRows: true,
    staging: { isRequired: true, reason: 'the server compares the rows' },
    // A cascade within the table could change a row that a comparison has left out.
    mirrorsBy: write.deleteMissing && !increment.guardedKeys.some(refersToItself) ? increment.key : undefined,
    checkAgainstSource: (load, source, read) => refuseRespelledKeys(mergeOf(load), source, read),
    async prepare(load) {
      const merge = mergeOf(load);
      await indexStaged(merge);
      await refuseNullKeys(merge);
      const newest = updates ? await newestOnly(merge) : undefined;
      return {
        excludesWriters: write.deleteMissing === true,
        refuseSideEffects: (together) => refuseSpreadingUpdates(merge, staged(merge, [newest]), together),
        deleteMissing: async () => void (write.deleteMissing && (await deleteMissing(merge))),
        upsert: () => (isWatermarkedAppend(merge) ? appendUnseen(merge) : upsert(merge, { newest })),
        verify: async () => void (write.deleteMissing && (await requireSameCount(merge))),
      };
    },
  };
}
