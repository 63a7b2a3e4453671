import type { Bucketing } from '../../engines/api/index.js';
import type { ColumnPair } from '../../read/index.js';
import { type Column, isWholeNumber } from '../../types/index.js';

/*
 * How rows are sorted into buckets by their key. Whole numbers go by ranges, so that a change to the newest keys touches
 * few buckets, and all other keys go by their hash. The layout only decides how many rows are sent. With any layout, a
 * bucket whose sums agree holds the same rows on both sides.
 */

/** This bounds the memory of a comparison. A larger table has more rows in each bucket. */
const MOST_BUCKETS = 2 ** 18;
/** An estimate of the rows may be far too low. */
const FEWEST_BUCKETS = 4096;
/** Mixes the parts of a key. Its product with a bucket's number stays far within 64 bits. */
const MIXER = 7919;
/** Whole numbers count as dense if their span is within this factor of their count. */
const DENSE = 16;

/** The least and the greatest value of a key's first column. */
export interface KeySpan {
  first: bigint;
  last: bigint;
}

export interface Layout {
  count: number;
  /** The columns of the key that decide on the bucket. A range has a `width`, and a hash has none. */
  parts: { pair: ColumnPair; width?: number }[];
}

export const isNumbered = ({ from, to }: ColumnPair): boolean => isWholeNumber(from.type) && isWholeNumber(to.type);

const isPrinted = ({ type }: Column): boolean => ['text', 'uuid', 'date'].includes(type.kind);

/** Whether the two servers would hash the same bytes for a value of this pair. */
const hashesAlike = ({ from, to }: ColumnPair): boolean =>
  (isPrinted(from) && isPrinted(to)) ||
  (from.type.kind === to.type.kind && ['binary', 'timestamp'].includes(to.type.kind));

/** The columns of a key by which both servers can find the same bucket. */
export const sortableParts = (key: ColumnPair[]): ColumnPair[] =>
  key.filter((pair) => isNumbered(pair) || hashesAlike(pair));

export function isDense({ first, last }: KeySpan, rows: number): boolean {
  const values = Number(last - first + 1n);
  return values <= rows * DENSE && values * DENSE >= rows;
}

/** With a prime number of buckets, keys that go up in steps still reach them all. */
function primeUpTo(limit: number): number {
  for (let candidate = limit; ; candidate--) {
    let divisor = 2;
    while (divisor * divisor <= candidate && candidate % divisor !== 0) divisor++;
    if (divisor * divisor > candidate) return candidate;
  }
}

/** `span` is given if the first column is dense. Its ranges then need no bucket twice. */
export function layoutOf(key: ColumnPair[], rows: number, rowsPerBucket: number, span?: KeySpan): Layout {
  const count = primeUpTo(Math.min(Math.max(Math.ceil(rows / rowsPerBucket), FEWEST_BUCKETS), MOST_BUCKETS));
  const widthOf = (pair: ColumnPair): number =>
    Math.max(Math.round((span && pair === key[0] ? Number(span.last - span.first) : rows) / count), 1);
  return { count, parts: key.map((pair) => ({ pair, width: isNumbered(pair) ? widthOf(pair) : undefined })) };
}

/** The SQL for the number of a row's bucket, on the side whose columns are the pairs' `from` or `to`. */
export function bucketSql({ count, parts }: Layout, bucketing: Bucketing, side: 'from' | 'to'): string {
  return parts
    .map(({ pair, width }) =>
      width ? bucketing.rangeOf(pair[side], width, count) : `${bucketing.hashOf(pair[side])} % ${count}`,
    )
    .map((number) => `COALESCE(${number}, 0)`)
    .reduce((earlier, number) => `((${earlier}) * ${MIXER} + ${number}) % ${count}`);
}
