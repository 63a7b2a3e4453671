import type { InPlace } from '../../engines/api/index.js';
import { displayName, NEW, OLD } from '../../sql/index.js';
import { aboutTarget, requireCount, UnfitRows } from '../failures.js';
import { insertUnless } from '../merge/insert.js';
import { upsert } from '../merge/merge.js';
import { findRepeatedKey } from '../merge/staged-keys.js';
import { equalIn, type Merge, staged } from '../merge/staged-sql.js';
import { sourceRowsOf } from '../publish/guards.js';

/* The statements of a delta that a merge does not have. */

const SAMPLE_ROWS = 1000;

/** A merge into a table that can be changed in place. */
export interface Delta extends Merge {
  readonly inPlace: InPlace;
}

const isIdentical = ({ inPlace, plan }: Delta, old: string): string => inPlace.isSameRow(old, NEW, plan.columns);

/** Some servers fire an UPDATE trigger even for a row that stays as it was, so such rows are left out. */
export const updateChanged = (delta: Delta): Promise<void> =>
  upsert(delta, { isChanged: `NOT ${isIdentical(delta, OLD)}` });

export async function refuseRepeatedKeys(merge: Merge): Promise<void> {
  const repeated = await findRepeatedKey(merge);
  if (!repeated) return;
  const { table } = merge.plan;
  throw new UnfitRows(
    'KEY_CONFLICT',
    `The source has several rows with ${repeated}, which the primary key of ${displayName(table)} takes for one. Correct or filter such rows.`,
    aboutTarget(table, { row: repeated }),
  );
}

/** Estimates from a sample of the staged rows whether more than half of the source's rows are new or changed. */
export async function mostRowsDiffer(merge: Delta): Promise<boolean> {
  const { target, dialect, work, progress } = merge;
  const { rows } = progress.tally;
  if (rows * 2 <= sourceRowsOf(progress)) return false;
  const sample = `(${dialect.limit(`SELECT * FROM ${dialect.table(work)} WHERE ${merge.inPlace.random} < ${SAMPLE_ROWS / rows}`, SAMPLE_ROWS * 2)}) ${NEW}`;
  const on = `${equalIn(merge, merge.increment.key, OLD, NEW)} AND ${isIdentical(merge, OLD)}`;
  const [[sampled, same]] = await target.query(
    `SELECT COUNT(*), COUNT(${OLD}.${dialect.quote(merge.increment.key[0].name)}) FROM ${sample} LEFT JOIN ${dialect.table(merge.plan.table)} ${OLD} ON ${on}`,
  );
  return rows * (1 - Number(same) / Number(sampled)) * 2 > sourceRowsOf(progress);
}

/** Deletes every row that the staged ones stand for, and inserts all of those. */
export async function rewrite({ target, dialect, plan, work, progress }: Merge): Promise<void> {
  const { unchanged, tally } = progress;
  await target.change(`DELETE FROM ${dialect.table(plan.table)}${unchanged ? ` WHERE ${unchanged.others}` : ''}`);
  requireCount(plan.table, await target.copyRows(work, plan.table, plan.columns), tally.rows, 'publishing wrote');
}

/** Deletes the rows that have changed, and then inserts the staged rows that the table lacks. */
export async function replaceChanged(merge: Delta): Promise<void> {
  const { target, dialect, plan, progress } = merge;
  const { key } = merge.increment;
  const name = dialect.quote(plan.table.name);
  const on = `${equalIn(merge, key, name, NEW)} AND NOT ${isIdentical(merge, name)}`;
  const updated = await target.change(dialect.merging.remove({ table: plan.table, staged: staged(merge), on }));
  const written = await insertUnless(merge, staged(merge), key, equalIn(merge, key, OLD, NEW));
  Object.assign(progress.changes, { inserted: written - updated, updated });
}
