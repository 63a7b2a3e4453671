import { isDeepStrictEqual } from 'node:util';
import { asTransactional } from '../../../engines/api/index.js';
import { Failure, isRefusal, messageOf, ServerRefusal } from '../../../errors.js';
import { changesReferrers, displayName } from '../../../sql/index.js';
import {
  type Delta,
  mostRowsDiffer,
  refuseRepeatedKeys,
  replaceChanged,
  rewrite,
  updateChanged,
} from '../../delta/apply.js';
import { attachmentsOf, deltaOrObstacle, type DeltaPlan } from '../../delta/survey.js';
import type { Reload } from '../../facts.js';
import { aboutTarget, cannotReplace } from '../../failures.js';
import { deleteMissing, requireSameCount } from '../../merge/merge.js';
import { refuseSpreadingUpdates } from '../../merge/spreading-updates.js';
import { indexStaged, type Merge, staged } from '../../merge/staged-sql.js';
import type { KeyedChanges, KeyedPublisher, Load } from '../../model.js';
import { changeRoute } from '../../plan/report.js';

/* A delta gives the table the source's rows by inserting, updating and deleting only those that differ. */

/** A trigger, an index or a foreign key may have been added since the plan. Call it with other writers locked out. */
async function requireSameTable(merge: Delta, { survey }: DeltaPlan): Promise<void> {
  const { target, plan, existing } = merge;
  const { onInsert, onDelete, children } = await target.hazards(plan.table);
  const today = { onInsert, onDelete, children, ...(await attachmentsOf(merge, merge.inPlace)) };
  const planned = { ...existing, ...survey };
  if (isDeepStrictEqual({ ...planned, ...today }, planned)) return;
  throw new Failure(
    'TARGET_CHANGED',
    `${displayName(plan.table)} was altered during the load. Run it again.`,
    aboutTarget(plan.table),
  );
}

/** The server refuses to delete a row that the source lacks while another table refers to it. */
function explainReferred({ inPlace, plan: { table } }: Delta, error: unknown): unknown {
  if (!isRefusal(error, ...inPlace.stillReferredCodes)) return error;
  return new Failure(
    'AFFECTS_OTHER_TABLES',
    `Cannot replace the rows of ${displayName(table)}, since foreign keys refer to a row that the source lacks. ${messageOf(error)} ` +
      'Replace the referring tables in the same run, or drop the keys for the load.',
    aboutTarget(table),
    { cause: error },
  );
}

/** The server checks a unique index row by row, and rows that others refer to cannot be deleted to make room. */
function explainClash({ plan: { table } }: Merge, { survey }: DeltaPlan, error: unknown): unknown {
  const mayBePassing = survey.hasOtherUnique && survey.keysTo.length > 0;
  if (!mayBePassing || !(error instanceof ServerRefusal) || !/duplicate|unique/i.test(error.message)) return error;
  return new Failure(
    'KEY_CONFLICT',
    `Cannot change the rows of ${displayName(table)} in place. ${error.message} Either the source has that value twice, or it has passed ` +
      'from one row to another. Correct the source, or make that change in the target first.',
    aboutTarget(table),
    { cause: error },
  );
}

/** Without triggers, the table's rows follow from the counts that the server has given, which saves a scan. */
function knownCount({ existing, progress: { lockedRows, changes } }: Delta, { survey }: DeltaPlan): number | undefined {
  const hasTriggers = [existing.onInsert, existing.onDelete, survey.onUpdate].some((fired) => fired.length > 0);
  return hasTriggers || lockedRows === undefined
    ? undefined
    : lockedRows + (changes.inserted ?? 0) - (changes.deleted ?? 0);
}

function changesOf(merge: Delta, delta: DeltaPlan): KeyedChanges {
  const { inPlace, plan, progress, spec } = merge;
  const mayGiveWay = !spec.write.publish && delta.survey.keysTo.length === 0;
  let givesWay = false;
  return {
    excludesWriters: true,
    async refuseSideEffects() {
      if (!progress.unchanged) await inPlace.lockAllRows(plan.table);
      await requireSameTable(merge, delta);
      // Nothing would put right the rows that a cascade changes, not even those of this table.
      await refuseSpreadingUpdates(merge, staged(merge), []);
      givesWay = mayGiveWay && (await mostRowsDiffer(merge));
      if (givesWay) changeRoute(merge, { route: 'delete', reason: 'most rows differ' });
    },
    async deleteMissing() {
      if (givesWay) return;
      await deleteMissing(merge).catch((error: unknown) => {
        throw explainReferred(merge, error);
      });
    },
    upsert: () =>
      (givesWay ? rewrite : delta.updates ? updateChanged : replaceChanged)(merge).catch((error: unknown) => {
        throw explainClash(merge, delta, error);
      }),
    // A key that the source has twice either breaks the primary key, or leaves the table a row short.
    verify: () =>
      requireSameCount(merge, givesWay ? undefined : knownCount(merge, delta)).catch(async (error: unknown) => {
        if (error instanceof Failure && error.code === 'ROW_COUNT_MISMATCH') await refuseRepeatedKeys(merge);
        throw error;
      }),
  };
}

function deltaRoute({ existing }: Reload, delta: DeltaPlan, reason: string): KeyedPublisher {
  const { key, survey } = delta;
  const increment = {
    ...{ key, compared: [], isUniqueInSource: false, mayLackIndex: false },
    guardedKeys: survey.keysTo.filter(({ onUpdate }) => changesReferrers(onUpdate)),
  };
  return {
    kind: 'keyed',
    route: 'delta',
    reason,
    rights: ['INSERT', 'DELETE'],
    keepsRows: true,
    // The routes that a delta stands in for need only one connection to the target.
    staging: { isRequired: false, reason: 'the server compares the rows' },
    mirrorsBy: key,
    async prepare(load: Load) {
      const target = asTransactional(load.target);
      const { inPlace } = target;
      if (!inPlace) throw new Failure('INTERNAL_ERROR', 'A delta was planned for a target that has none.');
      const merge = { ...load, target, inPlace, work: load.plan.destination, existing, increment };
      await indexStaged(merge);
      return changesOf(merge, delta);
    },
  };
}

export function deltaIfPossible(situation: Reload, reason: string): KeyedPublisher | undefined {
  const delta = deltaOrObstacle(situation);
  return typeof delta === 'object' ? deltaRoute(situation, delta, reason) : undefined;
}

/** For the rules that come after a delta has proved impossible. */
export function whyNoDelta(situation: Reload): string {
  const obstacle = deltaOrObstacle(situation);
  return typeof obstacle === 'string' ? obstacle : 'another route was chosen';
}

export function noDelta(situation: Reload): Failure {
  const why = `--publish delta is not possible, as ${whyNoDelta(situation)}. Leave it out.`;
  return cannotReplace('UNSAFE_PUBLISH', situation.table, why);
}

/** Adds to the refusal to empty a table that others refer to why its rows cannot be changed in place either. */
export function referredWithoutDelta(situation: Reload, refusal: Failure): Failure {
  const wouldDo = typeof deltaOrObstacle(situation, true) === 'object';
  const why = situation.write.publish
    ? ''
    : ` Only the rows that differ could be changed, but ${whyNoDelta(situation)}.`;
  const accept = situation.write.publish ? ' Or use --publish delta.' : ' Add --publish delta to accept that.';
  return new Failure(refusal.code, `${refusal.message}${why}${wouldDo ? accept : ''}`, refusal.subject);
}
