import type { Column } from '../../types/index.js';
import type { Ask, TableName } from './catalog.js';

/**
 * The SQL by which a server sorts rows into numbered buckets by their key. Every engine gives the same numbers for the
 * same key, as far as it can. Where two disagree, rows only seem to have changed.
 */
export interface Bucketing {
  /** Numbers a whole number's range of `width` values, from 0 to just below `count`, and then from 0 again. */
  rangeOf(column: Column, width: number, count: number): string;
  /** Gives 24 bits of the SHA-256 of a text, a UUID, a date, a timestamp to the second, or bytes. */
  hashOf(column: Column): string;
  /** A condition that the bucket's bit is set. The lowest bit of the first byte is that of bucket 0. */
  isMarked(bucket: string, bitmap: Buffer): string;
  /**
   * Gives a 64-bit hash of a row, which two servers of the engine can compare if the columns have the same types on
   * both. Undefined if the engine has none for these columns.
   */
  rowHash(columns: Column[]): string | undefined;
  /**
   * `hashes` selects each row's bucket as `b` and its hash as `h`. This gives a row for each bucket: its number, its
   * count of rows, and the sum of their hashes.
   */
  sums(hashes: string): string;
  /** Whether two statements in one snapshot see the same rows of the table. */
  hasSnapshots(table: TableName, ask: Ask): Promise<boolean>;
}
