import type { Column } from '../../types/index.js';

/** How an engine compares values when a collation must not take two spellings for one. */
export interface Comparisons {
  /**
   * A condition that two values of the column's type are the same or both NULL. The condition itself is never NULL.
   * Two texts may be of different types.
   */
  identical(one: string, other: string, column: Column): string;
  /** `identical` takes values of every type and ignores collations. Otherwise it has the limits of the standard's `=`. */
  identicalIsExact: boolean;
  /** Gives a text value in a form that compares byte for byte. */
  exactText?: (expression: string) => string;
  /** Gives an expression that is equal for two rows only if all these columns are, byte for byte. */
  fingerprint?: (columns: Column[]) => string;
}
