import type { Column } from '../../types/index.js';
import type { TableName } from './catalog.js';

export interface Matching {
  table: TableName;
  /** A FROM item, with the alias `NEW`. */
  staged: string;
  key: Column[];
  /** The columns outside the key. */
  others: Column[];
  /** The condition that a row of `OLD` and one of `NEW` have the same key. */
  on: string;
  /** The staged values come from another table's columns, so their types may not be those of this one. */
  hasOtherTypes?: boolean;
}

/** The statements that bring a work table's rows into a table that has rows of its own. */
export interface Merging {
  /** Gives the matching rows their new values. Undefined if there is no column to set. */
  update(matching: Matching): string | undefined;
  /** Some servers stamp columns that an UPDATE does not set. This is appended to `update` so that they keep their values. */
  keepStamps(columns: Column[]): string;
  /** Deletes the matching rows. Here `on` refers to the table by its name, and not as `OLD`. */
  remove(matching: Pick<Matching, 'table' | 'staged' | 'on'>): string;
  /** The statements that make lookups by key in a filled work table fast. */
  prepare(work: TableName, key: Column[]): string[];
  /** A FROM item, without an alias, by which the planner knows that a work table has so many rows. */
  sized(table: string, rows: number): string;
  /**
   * Without an index on the table, NOT EXISTS reads all of it for each staged row. An engine that does so must have
   * `Comparisons.fingerprint`.
   */
  loopsWithoutIndex: boolean;
}
