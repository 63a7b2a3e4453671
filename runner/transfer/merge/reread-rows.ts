import { quoted } from '../../errors.js';
import { displayName, NEW, OLD } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import { aboutTarget, UnfitRows } from '../failures.js';
import { isTime } from '../watermark/source-evidence.js';
import {
  differIn,
  equalIn,
  fingerprintIn,
  keyTexts,
  matched,
  nameOfKey,
  type WatermarkedAppend,
} from './staged-sql.js';

/* An Append with a watermark has to recognise the rows that it reads again. These checks stop it where it cannot. */

/** After the source has started its numbers again, a new row may have the key and the watermark of an old one. */
export async function refuseReusedKeys(merge: WatermarkedAppend): Promise<void> {
  const { target, dialect, plan, increment } = merge;
  const columns = plan.columns.filter(({ name }) => plan.watermark?.restartShowsIn?.includes(name));
  if (columns.length === 0) return;
  const reused = `SELECT ${keyTexts(merge, NEW)} FROM ${matched(merge)}
    WHERE ${equalIn(merge, [increment.watermark], OLD, NEW)} AND ${differIn(merge, columns, OLD, NEW)}`;
  const [row] = await target.query(dialect.limit(reused, 1));
  if (!row) return;
  throw new UnfitRows(
    'KEY_CONFLICT',
    `The source has started again, and its row ${nameOfKey(merge, row)} is not the one that ${displayName(plan.table)} has under that key. ` +
      'Load the table once with --loadmode Truncate or Merge, or append to another table.',
    aboutTarget(plan.table, { row: nameOfKey(merge, row) }),
  );
}

interface Overlap {
  /** The staged rows that equal a row of the target. */
  equal: number;
  /** A watermark that both sides have rows for. */
  shared?: string;
  /** A watermark for which both sides have the same number of rows, but not the same rows. */
  changed?: string;
}

async function overlapBy(merge: WatermarkedAppend, columns: Column[]): Promise<Overlap> {
  const { target, dialect, plan, increment } = merge;
  const { name, type } = increment.watermark;
  const mark = dialect.quote(name);
  const work = dialect.table(plan.destination);
  const rowsOf = (from: string, isNew: number): string =>
    `SELECT ${mark} AS mark, ${fingerprintIn(merge, columns)} AS print, ${isNew} AS is_new FROM ${from}`;
  const recent = `${dialect.table(plan.table)} WHERE ${mark} >= (SELECT MIN(${mark}) FROM ${work}) OR ${dialect.isNull(mark)}`;
  const label = `COALESCE(${dialect.keyText('mark', type)}, 'NULL')`;
  const [[equal, shared, changed]] = await target.query(`
    SELECT SUM(equal_rows), MIN(${label}), MIN(CASE WHEN new_rows = old_rows AND equal_rows < new_rows THEN ${label} END) FROM (
      SELECT mark, SUM(new_rows) AS new_rows, SUM(old_rows) AS old_rows, SUM(LEAST(new_rows, old_rows)) AS equal_rows FROM (
        SELECT mark, SUM(is_new) AS new_rows, SUM(1 - is_new) AS old_rows
        FROM (${rowsOf(work, 1)} UNION ALL ${rowsOf(recent, 0)}) both_sides GROUP BY mark, print
      ) by_row GROUP BY mark
    ) by_mark WHERE new_rows > 0 AND old_rows > 0`);
  return { equal: Number(equal), shared: shared ?? undefined, changed: changed ?? undefined };
}

/** Finds a watermark whose rows are in the target already, with other values. */
async function findChanged(merge: WatermarkedAppend, compared: Column[]): Promise<string | undefined> {
  const { watermark } = merge.increment;
  const { stored, sharesTarget, restartShowsIn } = merge.plan.watermark ?? {};
  if (restartShowsIn) return undefined;
  const { equal, shared, changed } = await overlapBy(merge, compared);
  if (stored) return equal === 0 ? shared : sharesTarget ? undefined : changed;
  // On a job's first run, the target's rows may be another source's. They are this one's if only their times differ.
  const timeless = compared.filter((column) => column === watermark || !isTime(column));
  if (equal > 0 || shared === undefined || timeless.length === compared.length) return undefined;
  return (await overlapBy(merge, timeless)).equal > 0 ? shared : undefined;
}

/** Without a key, a row whose values differ from one reading to the next would be added each time. */
export async function refuseChangedRows(merge: WatermarkedAppend, compared: Column[]): Promise<void> {
  const changed = await findChanged(merge, compared);
  if (changed === undefined) return;
  throw new UnfitRows(
    'KEY_CONFLICT',
    `The rows with ${merge.increment.watermark.name}=${quoted(changed)} are in ${displayName(merge.plan.table)} already, with other values, and would be added again. ` +
      'A column such as the time of loading does that. Name the columns that identify a row with --mergekey.',
    aboutTarget(merge.plan.table, { column: merge.increment.watermark.name }),
  );
}
