import type { Failure } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import { aboutTarget, UnfitRows } from '../failures.js';
import type { Load, LoadProgress } from '../model.js';
import { removesRows } from '../spec.js';

/* A source that is half empty by mistake must not replace a full table. */

/** The rows that the source gave, whether they were sent or found to be in the target already. */
export const sourceRowsOf = ({ tally, unchanged }: LoadProgress): number => tally.rows + (unchanged?.rows ?? 0);

/** Notes how many rows the table has, if `--maxshrink` needs that. Call it before the table is emptied. */
export async function countOldRows({ target, dialect, spec: { write }, plan, progress }: Load): Promise<void> {
  if (write.maxShrink === undefined || !plan.existing || !removesRows(write)) return;
  const [[count]] = await target.query(`SELECT ${dialect.countAll} FROM ${dialect.table(plan.table)}`);
  progress.oldRows = Number(count);
}

export function refuseTooFew({ spec, plan: { table }, progress }: Load): void {
  const { minRows = 0, maxShrink = 100 } = spec.write;
  const { oldRows = 0 } = progress;
  const rows = sourceRowsOf(progress);
  const tooFew = (why: string, wayOut: string): Failure =>
    new UnfitRows(
      'TOO_FEW_ROWS',
      `The source gave ${rows} rows${why}, so ${displayName(table)} is unchanged. Check the source, or ${wayOut}.`,
      aboutTarget(table),
    );
  if (rows < minRows) throw tooFew(`, and --minrows is ${minRows}`, 'lower --minrows');
  if ((oldRows - rows) * 100 <= maxShrink * oldRows) return;
  const share = Number(((100 * (oldRows - rows)) / oldRows).toFixed(2));
  throw tooFew(
    ` in place of ${oldRows}, which is ${share}% fewer and past --maxshrink ${maxShrink}`,
    'raise --maxshrink',
  );
}
