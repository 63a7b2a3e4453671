import { Failure } from '../errors.js';
import { combinedRange, type ValueRange } from './extremes.js';
import type { ValueForm } from './values.js';

/*
 * A digest is the result of one pass over some rows. The rows' hashes are added up, so the digest depends neither on
 * the order of the rows nor on how they were cut into chunks.
 */

export const BUCKETS = 4096;
/** The most rows that are held in memory to find those that differ. Each is held as its key and a hash per column. */
export const MOST_KEPT = 50_000;

export interface DigestRequest {
  forms: ValueForm[];
  /** Asks for the figures of each column, in `Digest.columns`. */
  statistics?: boolean;
  /** The positions of the key's columns. The rows are put into buckets by the hash of their key. */
  key?: number[];
  /**
   * Limits the buckets and kept rows to these buckets, level by level. Each level divides the rows of the one before.
   */
  within?: number[][];
  /** Asks for the rows themselves, in `Digest.kept`, in place of another level of buckets. */
  keep?: boolean;
  /** Asks for this many buckets, in place of those by `key`. The last column holds the number of each row's bucket. */
  numberedBuckets?: number;
}

export interface ColumnDigest {
  nulls: number;
  hash: number;
  range?: ValueRange;
}

/** Rows that are equal in every column share one entry, which counts them. */
export interface KeptRow {
  keyHash: string;
  key: string;
  values: number[];
  count: number;
}

/** Each bucket has a count of its rows, and two sums for the halves of their hashes. */
export interface Buckets {
  rows: Float64Array;
  sums: Int32Array;
}

export function emptyBuckets(count: number): Buckets {
  return { rows: new Float64Array(count), sums: new Int32Array(count * 2) };
}

export function isSameBucket(a: Buckets, b: Buckets, i: number): boolean {
  return a.rows[i] === b.rows[i] && a.sums[i * 2] === b.sums[i * 2] && a.sums[i * 2 + 1] === b.sums[i * 2 + 1];
}

export interface Digest {
  rows: number;
  sums: [number, number];
  columns?: ColumnDigest[];
  buckets?: Buckets;
  /** The kept rows, by the hash of the whole row. */
  kept?: Map<string, KeptRow>;
}

export function hashOf({ sums }: Digest): string {
  return sums.map((sum) => (sum >>> 0).toString(16).padStart(8, '0')).join('');
}

/** Gives an optional part of a digest whose request asked for that part. */
export function requestedPart<Part extends 'columns' | 'buckets' | 'kept'>(
  digest: Digest,
  part: Part,
): NonNullable<Digest[Part]> {
  const value = digest[part];
  if (value) return value;
  throw new Failure('INTERNAL_ERROR', `A digest lacks the ${part} that it was asked for.`);
}

/** Adds up two digests that were made for the same request. The kept rows are added to those of `a` in place. */
function merge(a: Digest, b: Digest): Digest {
  const { kept } = a;
  if (kept)
    for (const [hash, row] of requestedPart(b, 'kept'))
      kept.set(hash, { ...row, count: row.count + (kept.get(hash)?.count ?? 0) });
  return {
    rows: a.rows + b.rows,
    sums: [(a.sums[0] + b.sums[0]) | 0, (a.sums[1] + b.sums[1]) | 0],
    columns: a.columns?.map((column, i) => mergeColumns(column, requestedPart(b, 'columns')[i])),
    buckets: a.buckets && mergeBuckets(a.buckets, requestedPart(b, 'buckets')),
    kept,
  };
}

function mergeColumns(a: ColumnDigest, b: ColumnDigest): ColumnDigest {
  return { nulls: a.nulls + b.nulls, hash: (a.hash + b.hash) | 0, range: combinedRange(a.range, b.range) };
}

function mergeBuckets(a: Buckets, b: Buckets): Buckets {
  return { rows: a.rows.map((rows, i) => rows + b.rows[i]), sums: a.sums.map((sum, i) => sum + b.sums[i]) };
}

export const mergeDigests = (digests: Digest[]): Digest => digests.reduce(merge);
