import { NEW, OLD, standardUpdate } from '../../sql/merging.js';
import { displayName } from '../../sql/names.js';
import { Failure, quoted } from '../../errors.js';
import type { Column } from '../../types/column.js';
import { type Load, UnfitRows } from '../model.js';
import { refuseConflatedKeys } from './conflated-keys.js';
import { refuseChangedRows, refuseReusedKeys } from './reread-rows.js';
import { equalIn, indexStaged, keyTexts, nameOfKey, staged } from './staged-sql.js';
import { putIsolating } from '../rejects/isolate-staged.js';

/* Brings a work table's rows into a table that keeps its own. Only the server compares values. */

const LATER = 'rowferry_later';

async function findRepeatedKey(load: Load, condition?: string): Promise<string | undefined> {
  const { target, dialect } = load;
  const { key } = load.increment!;
  const names = key.map(({ name }) => dialect.quote(name)).join(', ');
  const repeated = `SELECT ${keyTexts(load, NEW)} FROM ${staged(load, [condition])} GROUP BY ${names} HAVING COUNT(*) > 1`;
  const [found] = await target.query(dialect.limit(repeated, 1));
  return found && nameOfKey(load, found);
}

async function refuseNullKeys(load: Load): Promise<void> {
  const { target, dialect } = load;
  for (const { name } of load.increment!.key.filter(({ nullable }) => nullable)) {
    const [[count]] = await target.query(
      `SELECT ${dialect.countAll} FROM ${staged(load)} WHERE ${dialect.isNull(dialect.quote(name))}`,
    );
    if (count !== '0')
      throw new UnfitRows(
        'KEY_CONFLICT',
        `${count} rows have NULL in the key column ${quoted(name)}, so they match nothing. Filter them with --where, or use another --mergekey.`,
      );
  }
}

/** The condition that leaves one staged row for each key, if one is needed. */
async function newestOnly(load: Load): Promise<string | undefined> {
  const { dialect, routing } = load;
  const { key, watermark } = load.increment!;
  let repeated = await findRepeatedKey(load);
  if (!repeated) return undefined;
  await refuseConflatedKeys(load, repeated);
  // A number or a time that has become text no longer sorts as it did.
  const orders =
    watermark &&
    load.plan.pairs.some(({ from, to }) => to === watermark && (to.type.kind !== 'text' || from.type.kind === 'text'));
  if (!orders)
    throw new UnfitRows(
      'KEY_CONFLICT',
      `The source has several rows with ${repeated}. Add to --mergekey, or have a --watermark say which is the newest.`,
    );
  const column = dialect.quote(watermark.name);
  const newest = `NOT EXISTS (SELECT 1 FROM ${dialect.table(routing.work!)} ${LATER}
    WHERE ${equalIn(load, key, LATER, NEW)} AND ${LATER}.${column} > ${NEW}.${column})`;
  repeated = await findRepeatedKey(load, newest);
  if (!repeated) return newest;
  throw new UnfitRows(
    'KEY_CONFLICT',
    `The source has several rows with ${repeated}, and ${quoted(watermark.name)} does not say which is the newest. Add to --mergekey.`,
  );
}

/** One load's merge, in the steps that linked tables have to take in different orders. */
export interface Merge {
  /** The staged rows that it takes, as a FROM item. */
  rows: string;
  upsert(): Promise<void>;
  deleteMissing(): Promise<void>;
}

const columnsOf = ({ plan }: Load): Column[] => plan.pairs.map(({ to }) => to);

/** `rows` is a FROM item with its WHERE. Only a trigger or a rule could make the server insert another number. */
async function insertFrom(load: Load, rows: string): Promise<number> {
  const { target, dialect, plan, routing } = load;
  const { onInsert } = plan.existing!;
  const due = onInsert.length > 0 && (await target.query(`SELECT ${dialect.countAll} FROM ${rows}`))[0][0];
  const inserted = await target.copyRows(routing.work!, plan.table, columnsOf(load), rows);
  if (due === false || Number(due) === inserted) return inserted;
  throw new Failure(
    'ROW_COUNT_MISMATCH',
    `${due} rows are new, but the target took ${inserted}. Look at ${onInsert.join(', ')}.`,
  );
}

/** Inserts the staged rows that `isThere`, a condition on the columns `by`, finds in no row of the table. */
function insertUnless(load: Load, rows: string, by: Column[], isThere: string): Promise<number> {
  const { dialect, plan, increment } = load;
  const table = `${dialect.table(plan.table)} ${OLD}`;
  if (!increment!.mayLackIndex || !dialect.merging?.loopsWithoutIndex)
    return insertFrom(load, `${rows} WHERE NOT EXISTS (SELECT 1 FROM ${table} WHERE ${isThere})`);
  // An inner join can go through the work table's index, and the server indexes its result by itself.
  const print = dialect.merging.fingerprint!(by);
  const matched = `SELECT ${by.map(({ name }) => `${NEW}.${dialect.quote(name)}`).join(', ')} FROM ${table} JOIN ${rows} ON ${isThere}`;
  const seen = `SELECT DISTINCT ${print} AS rowferry_seen FROM (${matched}) rowferry_matched`;
  return insertFrom(load, `${rows} LEFT JOIN (${seen}) ${OLD} ON rowferry_seen = ${print} WHERE rowferry_seen IS NULL`);
}

async function upsert(load: Load, newest: string | undefined): Promise<void> {
  const { target, dialect, plan, changes } = load;
  const { key } = load.increment!;
  const on = equalIn(load, key, OLD, NEW);
  const others = columnsOf(load).filter((column) => !key.includes(column));
  const counts = await putIsolating(load, async (part) => {
    const matching = { table: plan.table, staged: staged(load, [newest, part]), key, others, on };
    const statement = dialect.merging?.update ? dialect.merging.update(matching) : standardUpdate(dialect, matching);
    const update = async (): Promise<number> => (statement ? target.change(statement) : 0);
    // An update may free a unique value that a new row takes, but it may also point at a new row.
    const early = load.selfReferring ? 0 : await update();
    const inserted = await insertUnless(load, matching.staged, key, on);
    return { inserted, updated: load.selfReferring ? await update() : early };
  });
  for (const count of ['inserted', 'updated'] as const)
    changes[count] = counts.reduce((sum, part) => sum + part[count], 0);
}

async function deleteMissing(load: Load): Promise<void> {
  const { target, dialect, plan, job } = load;
  if (!job.deleteMissing) return;
  const table = dialect.table(plan.table);
  const isStaged = equalIn(load, load.increment!.key, NEW, dialect.quote(plan.table.name));
  load.changes.deleted = await target.change(
    `DELETE FROM ${table} WHERE NOT EXISTS (SELECT 1 FROM ${staged(load)} WHERE ${isStaged})`,
  );
}

/** With its missing rows deleted, a table has a row for each of the source's, unless a key repeats or a deletion spread. */
export async function requireSameCount({ target, dialect, plan, job, tally }: Load): Promise<void> {
  if (!job.deleteMissing) return;
  const [[count]] = await target.query(`SELECT ${dialect.countAll} FROM ${dialect.table(plan.table)}`);
  if (Number(count) === tally.rows) return;
  throw new Failure(
    'ROW_COUNT_MISMATCH',
    `After the merge, ${displayName(plan.table)} would have ${count} rows and the source ${tally.rows}. Look for a key that repeats in it, or use --loadmode Truncate.`,
  );
}

/** A column that is NULL throughout may have been added after the table's rows were loaded. */
async function withoutBlankColumns({ target, dialect, plan, increment }: Load): Promise<Column[]> {
  const { compared, watermark } = increment!;
  const counts = compared.map(({ name }) => `COUNT(${dialect.quote(name)})`).join(', ');
  const [[rows, ...filled]] = await target.query(`SELECT COUNT(*), ${counts} FROM ${dialect.table(plan.table)}`);
  return compared.filter((column, i) => column === watermark || rows === '0' || filled[i] !== '0');
}

/** Of equal staged rows, those beyond the number that the table has. */
function insertSurplus(load: Load, part: string | undefined): Promise<number> {
  const { dialect, plan, routing } = load;
  const { compared, watermark } = load.increment!;
  const all = columnsOf(load);
  const mark = dialect.quote(watermark!.name);
  const rowNumber = part && dialect.rowIsolation!.rowNumber;
  const work = dialect.table(routing.work!);
  const names = [rowNumber ?? [], ...all.map(({ name }) => dialect.quote(name))].flat().join(', ');
  const ranked = (rows: string, columns: Column[], order: string, as: string): [rows: string, isSurplus: string] => {
    const print = dialect.merging!.fingerprint!(columns);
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
  return insertFrom(load, `${rows} WHERE ${isSurplus}${part ? ` AND ${part}` : ''}`);
}

/** A row is there already if one has its key and its watermark. A later version of it is a new row. */
async function appendUnseen(load: Load): Promise<void> {
  const { key, watermark } = load.increment!;
  if (key.length === 0 && load.watermark!.from === undefined)
    load.increment!.compared = await withoutBlankColumns(load);
  await (key.length > 0 ? refuseReusedKeys(load) : refuseChangedRows(load));
  const [old, fresh] = [OLD, NEW].map((alias) => `${alias}.${load.dialect.quote(watermark!.name)}`);
  const sameMark = `(${old} = ${fresh} OR ${old} IS NULL AND ${fresh} IS NULL)`;
  const counts = await putIsolating(load, (part) =>
    key.length > 0
      ? insertUnless(
          load,
          staged(load, [part]),
          [...new Set([...key, watermark!])],
          `${equalIn(load, key, OLD, NEW)} AND ${sameMark}`,
        )
      : insertSurplus(load, part),
  );
  load.changes.inserted = counts.reduce((sum, count) => sum + count, 0);
}

/** Checks the staged keys. Call it before the publishing transaction has changed anything, as it may run DDL. */
export async function prepareMerge(load: Load): Promise<Merge> {
  await indexStaged(load);
  await refuseNullKeys(load);
  if (load.job.loadMode === 'Append')
    return { rows: staged(load), upsert: () => appendUnseen(load), deleteMissing: () => Promise.resolve() };
  const newest = await newestOnly(load);
  return { rows: staged(load, [newest]), upsert: () => upsert(load, newest), deleteMissing: () => deleteMissing(load) };
}
