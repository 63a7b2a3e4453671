import { displayName } from '../../sql/names.js';
import { replacesRows } from '../../job/increments.js';
import { type Load, type TargetClaim, UnfitRows } from '../model.js';
import type { TargetPlan } from '../plan/target-plan.js';

/* A source that is half empty by mistake must not replace a full table. */

/** Call it before the table is emptied. Undefined unless `--maxshrink` applies. */
export async function countOldRows(
  { target, dialect, job }: TargetClaim,
  { table, existing }: TargetPlan,
): Promise<number | undefined> {
  if (job.maxShrink === undefined || !existing || !(replacesRows(job) || job.deleteMissing)) return undefined;
  return Number((await target.query(`SELECT ${dialect.countAll} FROM ${dialect.table(table)}`))[0][0]);
}

export function refuseTooFew({
  job: { minRows = 0, maxShrink = 100 },
  plan,
  tally: { rows },
  oldRows = 0,
}: Load): void {
  const unchanged = `so ${displayName(plan.table)} is unchanged. Check the source, or`;
  if (rows < minRows)
    throw new UnfitRows(
      'TOO_FEW_ROWS',
      `The source gave ${rows} rows, and --minrows is ${minRows}, ${unchanged} lower --minrows.`,
    );
  if ((oldRows - rows) * 100 <= maxShrink * oldRows) return;
  const share = Number(((100 * (oldRows - rows)) / oldRows).toFixed(2));
  throw new UnfitRows(
    'TOO_FEW_ROWS',
    `The source gave ${rows} rows in place of ${oldRows}, which is ${share}% fewer and past --maxshrink ${maxShrink}, ${unchanged} raise --maxshrink.`,
  );
}
