import { Failure } from '../../errors.js';
import { displayName, NEW, OLD, refersToItself } from '../../sql/index.js';
import { aboutTarget } from '../failures.js';
import { sourceRowsOf } from '../publish/guards.js';
import { putIsolating } from '../rejects/isolate-staged.js';
import { insertUnless } from './insert.js';
import { equalIn, type Merge, staged } from './staged-sql.js';

/* Brings a work table's rows into a table that keeps its own. Only the server compares values. */

export interface Upserting {
  /** The condition that `newestOnly` gave. */
  readonly newest?: string;
  /** A condition on `OLD` and `NEW`, without which a row is not updated. */
  readonly isChanged?: string;
}

/** Updates the rows that have a staged key, and inserts the others. */
export async function upsert(merge: Merge, { newest, isChanged }: Upserting): Promise<void> {
  const { target, dialect, plan } = merge;
  const { key } = merge.increment;
  const on = equalIn(merge, key, OLD, NEW);
  const others = merge.plan.columns.filter((column) => !key.includes(column));
  const counts = await putIsolating(merge, async (part) => {
    const matching = { table: plan.table, staged: staged(merge, [newest, part]), key, others, on };
    const statement = dialect.merging.update(isChanged ? { ...matching, on: `${on} AND ${isChanged}` } : matching);
    const update = async (): Promise<number> => (statement ? target.change(statement) : 0);
    // An update may free a unique value that a new row takes, but it may also point at a new row.
    const early = merge.plan.refersToItself ? 0 : await update();
    const inserted = await insertUnless(merge, matching.staged, key, on);
    const updated = merge.plan.refersToItself ? await update() : early;
    // A cascade within the table may have changed rows that had the source's values already.
    if (merge.increment.guardedKeys.some(refersToItself)) await update();
    return { inserted, updated };
  });
  for (const count of ['inserted', 'updated'] as const)
    merge.progress.changes[count] = counts.reduce((sum, part) => sum + part[count], 0);
}

export async function deleteMissing(merge: Merge): Promise<void> {
  const { target, dialect, plan, progress } = merge;
  const { key } = merge.increment;
  const isStaged = equalIn(merge, key, NEW, dialect.quote(plan.table.name));
  const conditions = [progress.unchanged?.others, `NOT EXISTS (SELECT 1 FROM ${staged(merge)} WHERE ${isStaged})`];
  const isMissing = conditions.filter(Boolean).join(' AND ');
  const names = key.map(({ name }) => name);
  const leaves = (plan.refersToItself && (await target.inPlace?.deleteLeaves?.(plan.table, isMissing, names))) || 0;
  progress.changes.deleted =
    leaves + (await target.change(`DELETE FROM ${dialect.table(plan.table)} WHERE ${isMissing}`));
}

/**
 * With its missing rows deleted, a table has a row for each of the source's, unless a key repeats or a deletion spread.
 * The rows are counted unless their number is `known`.
 */
export async function requireSameCount(
  { target, dialect, plan, spec, progress }: Merge,
  known?: number,
): Promise<void> {
  const count = known ?? (await target.query(`SELECT ${dialect.countAll} FROM ${dialect.table(plan.table)}`))[0][0];
  const rows = sourceRowsOf(progress);
  if (Number(count) === rows) return;
  const [step, wayOut] = spec.write.mode === 'Merge' ? ['merge', '--loadmode Truncate'] : ['delta', '--publish delete'];
  throw new Failure(
    'ROW_COUNT_MISMATCH',
    `After the ${step}, ${displayName(plan.table)} would have ${count} rows and the source ${rows}. Look for a key that repeats in it, or for keys that its collation takes for one, or use ${wayOut}.`,
    aboutTarget(plan.table),
  );
}
