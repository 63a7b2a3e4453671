import { NEW, OLD } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import { putIsolating } from '../rejects/isolate-staged.js';
import { insertFrom, insertUnless } from './insert.js';
import { refuseChangedRows, refuseReusedKeys } from './reread-rows.js';
import { equalIn, fingerprintIn, staged, type WatermarkedAppend } from './staged-sql.js';

/** A column that is NULL throughout may have been added after the table's rows were loaded, so it is not compared. */
async function withoutBlankColumns({ target, dialect, plan, increment }: WatermarkedAppend): Promise<Column[]> {
  const { compared, watermark } = increment;
  const counts = compared.map(({ name }) => `COUNT(${dialect.quote(name)})`).join(', ');
  const [[rows, ...filled]] = await target.query(`SELECT COUNT(*), ${counts} FROM ${dialect.table(plan.table)}`);
  return compared.filter((column, i) => column === watermark || rows === '0' || filled[i] !== '0');
}

/**
 * Without a key, equal rows cannot be told apart. So of each set of equal staged rows, this inserts as many as the
 * table lacks.
 */
function insertSurplus(merge: WatermarkedAppend, compared: Column[], part: string | undefined): Promise<number> {
  const { dialect, plan } = merge;
  const { watermark } = merge.increment;
  const all = merge.plan.columns;
  const mark = dialect.quote(watermark.name);
  const rowNumber = part && merge.target.rowIsolation?.rowNumber;
  const work = dialect.table(plan.destination);
  const names = [rowNumber ?? [], ...all.map(({ name }) => dialect.quote(name))].flat().join(', ');
  const ranked = (rows: string, columns: Column[], order: string, as: string): [rows: string, isSurplus: string] => {
    const print = fingerprintIn(merge, columns);
    const numbered = `SELECT ${names}, ${print} AS ${as}_print,
      ROW_NUMBER() OVER (PARTITION BY ${print} ORDER BY ${order}) AS ${as}_nth FROM ${rows}`;
    const counted = `SELECT ${print} AS ${as}_counted, COUNT(*) AS ${as}_count FROM ${dialect.table(plan.table)}
      WHERE ${mark} >= (SELECT MIN(${mark}) FROM ${work}) OR ${dialect.isNull(mark)} GROUP BY 1`;
    const joined = `(${numbered}) ${NEW} LEFT JOIN (${counted}) ${OLD} ON ${as}_counted = ${as}_print`;
    return [joined, `${as}_nth > COALESCE(${as}_count, 0)`];
  };
  const order = rowNumber ?? mark;
  const [whole, isUnseen] = ranked(work, all, order, 'rowferry_whole');
  // Of rows that differ only in later columns, those that the table has in full are the first to count as loaded.
  const [rows, isSurplus] =
    compared.length === all.length
      ? [whole, isUnseen]
      : ranked(whole, compared, `${isUnseen}, ${order}`, 'rowferry_part');
  return insertFrom(merge, `${rows} WHERE ${isSurplus}${part ? ` AND ${part}` : ''}`);
}

/** A row is there already if one has its key and its watermark. A later version of it is a new row. */
export async function appendUnseen(merge: WatermarkedAppend): Promise<void> {
  const { key, watermark } = merge.increment;
  const readsAllRows = merge.plan.watermark?.from === undefined;
  const compared = key.length === 0 && readsAllRows ? await withoutBlankColumns(merge) : merge.increment.compared;
  merge.progress.compared = compared;
  await (key.length > 0 ? refuseReusedKeys(merge) : refuseChangedRows(merge, compared));
  const [old, fresh] = [OLD, NEW].map((alias) => `${alias}.${merge.dialect.quote(watermark.name)}`);
  const sameMark = `(${old} = ${fresh} OR ${old} IS NULL AND ${fresh} IS NULL)`;
  const counts = await putIsolating(merge, (part) =>
    key.length > 0
      ? insertUnless(
          merge,
          staged(merge, [part]),
          [...new Set([...key, watermark])],
          `${equalIn(merge, key, OLD, NEW)} AND ${sameMark}`,
        )
      : insertSurplus(merge, compared, part),
  );
  merge.progress.changes.inserted = counts.reduce((sum, count) => sum + count, 0);
}
