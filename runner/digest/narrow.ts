import {
  BUCKETS,
  type Digest,
  type DigestRequest,
  isSameBucket,
  type KeptRow,
  MOST_KEPT,
  requestedPart,
} from './digest.js';

/*
 * Finds the rows that differ, in bounded memory. Each pass puts the rows into buckets by their key, and the next pass
 * looks only at the buckets that differ, until their rows are few enough to be held and compared one by one.
 */

/**
 * Each level leaves a 4096th of the rows. A bucket that is still too large after these has one key in very many rows.
 */
const MOST_LEVELS = 4;
const FEWEST_BUCKETS = 20;

export type Both<T> = [source: T, target: T];

export function mapBoth<T, U>([source, target]: Both<T>, convert: (side: T) => U): Both<U> {
  return [convert(source), convert(target)];
}

export interface RowDifference {
  key: string;
  /** The number of rows with this key on each side. */
  counts: Both<number>;
  /** The positions of the columns that differ. They are known only if each side has one distinct row with this key. */
  columns: number[];
}

export interface Narrowed {
  rows: RowDifference[];
  /** Whether `rows` holds every row that differs. */
  complete: boolean;
}

/** Lists the buckets that differ, the smallest first. */
function differingBuckets(sides: Both<Digest>): { bucket: number; rows: number }[] {
  const [a, b] = mapBoth(sides, (digest) => requestedPart(digest, 'buckets'));
  return Array.from({ length: BUCKETS }, (_, bucket) => bucket)
    .filter((i) => !isSameBucket(a, b, i))
    .map((bucket) => ({ bucket, rows: Math.max(a.rows[bucket], b.rows[bucket]) }))
    .sort((first, second) => first.rows - second.rows);
}

function rowDifferences(sides: Both<Digest>): RowDifference[] {
  const byKey = new Map<string, Both<Map<string, KeptRow>>>();
  sides.forEach((digest, side) => {
    for (const [hash, row] of requestedPart(digest, 'kept')) {
      const withKey = byKey.get(row.keyHash) ?? [new Map(), new Map()];
      withKey[side].set(hash, row);
      byKey.set(row.keyHash, withKey);
    }
  });
  return [...byKey.values()].flatMap(([source, target]) => {
    if (source.size === target.size && [...source].every(([hash, { count }]) => target.get(hash)?.count === count))
      return [];
    const rows = mapBoth([source, target], (side) => [...side.values()]);
    const counts = mapBoth(rows, (side) => side.reduce((sum, { count }) => sum + count, 0));
    const [[one], [other]] = rows;
    const isPair = source.size === 1 && target.size === 1;
    const columns = isPair ? one.values.flatMap((hash, column) => (hash === other.values[column] ? [] : column)) : [];
    return { key: (one ?? other).key, counts, columns };
  });
}

/** `first` holds the digests of a pass that put all rows into buckets, and `pass` reads both sides once more. */
export async function narrow(
  first: Both<Digest>,
  pass: (request: Pick<DigestRequest, 'within' | 'keep'>) => Promise<Both<Digest>>,
): Promise<Narrowed> {
  const within: number[][] = [];
  let complete = true;
  for (let digests = first; within.length < MOST_LEVELS; digests = await pass({ within })) {
    const differing = differingBuckets(digests);
    let rows = 0;
    const fitting = differing.filter((bucket) => (rows += bucket.rows) <= MOST_KEPT);
    const keep = fitting.length >= Math.min(differing.length, FEWEST_BUCKETS);
    const chosen = keep ? fitting : differing.slice(0, FEWEST_BUCKETS);
    complete &&= chosen.length === differing.length;
    within.push(chosen.map(({ bucket }) => bucket));
    if (keep) return { rows: rowDifferences(await pass({ within, keep })), complete };
  }
  return { rows: [], complete: false };
}
