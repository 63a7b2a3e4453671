import { Failure } from '../../errors.js';
import { NEW, OLD } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import { aboutTarget } from '../failures.js';
import { fingerprintIn, type Merge } from './staged-sql.js';

/** `rows` is a FROM item with its WHERE. Only a trigger or a rule could make the server insert another number. */
export async function insertFrom(merge: Merge, rows: string): Promise<number> {
  const { target, dialect, plan, work } = merge;
  const { onInsert } = merge.existing;
  const due = onInsert.length > 0 && (await target.query(`SELECT ${dialect.countAll} FROM ${rows}`))[0][0];
  const inserted = await target.copyRows(work, plan.table, merge.plan.columns, rows);
  if (due === false || Number(due) === inserted) return inserted;
  throw new Failure(
    'ROW_COUNT_MISMATCH',
    `${due} rows are new, but the target took ${inserted}. Look at ${onInsert.join(', ')}.`,
    aboutTarget(plan.table),
  );
}

/** Inserts the staged rows that `isThere`, a condition on the columns `by`, finds in no row of the table. */
export function insertUnless(merge: Merge, rows: string, by: Column[], isThere: string): Promise<number> {
  const { dialect, plan, increment } = merge;
  const table = `${dialect.table(plan.table)} ${OLD}`;
  if (!increment.mayLackIndex || !dialect.merging.loopsWithoutIndex)
    return insertFrom(merge, `${rows} WHERE NOT EXISTS (SELECT 1 FROM ${table} WHERE ${isThere})`);
  // An inner join can go through the work table's index, and the server indexes its result by itself.
  const print = fingerprintIn(merge, by);
  const matched = `SELECT ${by.map(({ name }) => `${NEW}.${dialect.quote(name)}`).join(', ')} FROM ${table} JOIN ${rows} ON ${isThere}`;
  const seen = `SELECT DISTINCT ${print} AS rowferry_seen FROM (${matched}) rowferry_matched`;
  return insertFrom(
    merge,
    `${rows} LEFT JOIN (${seen}) ${OLD} ON rowferry_seen = ${print} WHERE rowferry_seen IS NULL`,
  );
}
