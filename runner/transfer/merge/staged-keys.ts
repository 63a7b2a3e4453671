import { quoted } from '../../errors.js';
import { NEW } from '../../sql/index.js';
import { aboutTarget, UnfitRows } from '../failures.js';
import { refuseConflatedKeys } from './conflated-keys.js';
import { equalIn, keyTexts, type Merge, nameOfKey, staged } from './staged-sql.js';

const LATER = 'rowferry_later';

export async function findRepeatedKey(merge: Merge, condition?: string): Promise<string | undefined> {
  const { target, dialect } = merge;
  const { key } = merge.increment;
  const names = key.map(({ name }) => dialect.quote(name)).join(', ');
  const repeated = `SELECT ${keyTexts(merge, NEW)} FROM ${staged(merge, [condition])} GROUP BY ${names} HAVING COUNT(*) > 1`;
  const [found] = await target.query(dialect.limit(repeated, 1));
  return found && nameOfKey(merge, found);
}

export async function refuseNullKeys(merge: Merge): Promise<void> {
  const { target, dialect } = merge;
  for (const { name } of merge.increment.key.filter(({ nullable }) => nullable)) {
    const [[count]] = await target.query(
      `SELECT ${dialect.countAll} FROM ${staged(merge)} WHERE ${dialect.isNull(dialect.quote(name))}`,
    );
    if (count !== '0')
      throw new UnfitRows(
        'KEY_CONFLICT',
        `${count} rows have NULL in the key column ${quoted(name)}, so they match nothing. Filter them with --where, or use another --mergekey.`,
        aboutTarget(merge.plan.table, { column: name }),
      );
  }
}

/**
 * If the source has several versions of a row, gives the condition that keeps only the newest. Fails if none is the
 * newest.
 */
export async function newestOnly(merge: Merge): Promise<string | undefined> {
  const { dialect, work } = merge;
  const { key, watermark } = merge.increment;
  let repeated = await findRepeatedKey(merge);
  if (!repeated) return undefined;
  await refuseConflatedKeys(merge, repeated);
  // A number or a time that has become text no longer sorts as it did.
  const orders =
    watermark &&
    merge.plan.pairs.some(({ from, to }) => to === watermark && (to.type.kind !== 'text' || from.type.kind === 'text'));
  if (!orders)
    throw new UnfitRows(
      'KEY_CONFLICT',
      `The source has several rows with ${repeated}. Add to --mergekey, or have a --watermark say which is the newest.`,
      aboutTarget(merge.plan.table, { row: repeated }),
    );
  const column = dialect.quote(watermark.name);
  const newest = `NOT EXISTS (SELECT 1 FROM ${dialect.table(work)} ${LATER}
    WHERE ${equalIn(merge, key, LATER, NEW)} AND ${LATER}.${column} > ${NEW}.${column})`;
  repeated = await findRepeatedKey(merge, newest);
  if (!repeated) return newest;
  throw new UnfitRows(
    'KEY_CONFLICT',
    `The source has several rows with ${repeated}, and ${quoted(watermark.name)} does not say which is the newest. Add to --mergekey.`,
    aboutTarget(merge.plan.table, { row: repeated }),
  );
}
