import { isSameBucket } from '../../digest/index.js';
import { WHOLE } from '../../engines/api/index.js';
import type { ColumnPair, SqlPlan } from '../../read/index.js';
import { selectFrom } from '../../split/index.js';
import { parenthesized } from '../../sql/index.js';
import { bucketSql, isDense, isNumbered, type KeySpan, type Layout, layoutOf } from './layout.js';
import type { Side, Summing } from './sums.js';

/* Finds the buckets in which two tables differ. */

/** The sample is this many ranges of the key, spread over its span, with about so many rows in each. It has so many buckets that few rows share one. */
const SAMPLE = { ranges: 5n, rows: 200, buckets: 30_000 };

export interface Sides {
  readonly source: Side;
  readonly target: Side;
  /** The sortable columns of the key. */
  readonly key: ColumnPair[];
  /** An estimate of the rows in the larger table. */
  readonly rows: number;
  readonly summing: Summing;
}

export interface Differences {
  /** The conditions that a row of that side is in a bucket which differs. */
  readonly marked: { source: string; target: string };
  readonly sourceRows: number;
  readonly targetRows: number;
  /** The source's rows in those buckets. */
  readonly markedRows: number;
  readonly isAny: boolean;
}

export function within(plan: SqlPlan, condition: string): SqlPlan {
  const { where } = plan.selection;
  return {
    ...plan,
    selection: { ...plan.selection, where: where ? `${parenthesized(where)} AND (${condition})` : condition },
  };
}

async function differencesBy(layout: Layout, { source, target, summing }: Sides): Promise<Differences> {
  const { count } = layout;
  const [from, to] = [bucketSql(layout, source.bucketing, 'from'), bucketSql(layout, target.bucketing, 'to')];
  const [wanted, found] = await Promise.all([summing.sum(source, from, count), summing.sum(target, to, count)]);
  const bitmap = Buffer.alloc(Math.ceil(count / 8));
  let [sourceRows, markedRows] = [0, 0];
  for (let i = 0; i < count; i++) {
    sourceRows += wanted.rows[i];
    if (isSameBucket(wanted, found, i)) continue;
    bitmap[i >> 3] |= 1 << (i & 7);
    markedRows += wanted.rows[i];
  }
  const marked = { source: source.bucketing.isMarked(from, bitmap), target: target.bucketing.isMarked(to, bitmap) };
  const targetRows = found.rows.reduce((sum, rows) => sum + rows, 0);
  return { marked, sourceRows, targetRows, markedRows, isAny: bitmap.some(Boolean) };
}

/** The span of the key's first column in the target, if that is a dense whole number. */
export async function denseSpanOf({ target, key: [leading], rows }: Sides): Promise<KeySpan | undefined> {
  if (!isNumbered(leading)) return undefined;
  const { dialect, selection } = target.plan;
  const column = dialect.quote(leading.to.name);
  const [[first, last]] = await target.session.query(selectFrom(selection, `MIN(${column}), MAX(${column})`));
  if (!first || !last || !/^-?\d+$/.test(last)) return undefined;
  const span = { first: BigInt(first), last: BigInt(last) };
  return isDense(span, rows) ? span : undefined;
}

/** Compares a few ranges of the key row by row, which an index makes cheap. Gives the share of their rows that differ. */
export async function changedShareIn(sides: Sides, { first, last }: KeySpan): Promise<number> {
  const { key, rows } = sides;
  const width = BigInt(Math.ceil((Number(last - first) * SAMPLE.rows) / rows));
  const starts = Array.from(
    { length: Number(SAMPLE.ranges) },
    (_, i) => first + ((last - first) * BigInt(2 * i + 1)) / (2n * SAMPLE.ranges),
  );
  const sampled = (side: Side, name: string): Side => {
    const ranges = starts.map((start) => `${side.plan.dialect.quote(name)} BETWEEN ${start} AND ${start + width}`);
    // A feed closes the reserve that it does not need, and the readings that follow do need it.
    const readers = { ...side.readers, reserve: undefined };
    return { ...side, readers, plan: within(side.plan, ranges.join(' OR ')), chunks: [WHOLE] };
  };
  const source = sampled(sides.source, key[0].from.name);
  const target = sampled(sides.target, key[0].to.name);
  const { sourceRows, markedRows } = await differencesBy(layoutOf(key, SAMPLE.buckets, 1), {
    ...sides,
    source,
    target,
  });
  return markedRows / Math.max(sourceRows, 1);
}

/** If a sample has shown no change, the changes are few or close together, and larger buckets find them as well. */
export function findDifferences(sides: Sides, span: KeySpan | undefined, isQuiet: boolean): Promise<Differences> {
  const { usual, quiet } = sides.summing.rowsPerBucket;
  return differencesBy(layoutOf(sides.key, sides.rows, isQuiet ? quiet : usual, span), sides);
}
