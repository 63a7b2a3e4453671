import type { Column, ColumnStep, ColumnType, Judge } from '../../types/index.js';

/** Gives the neutral type for each type's name, which is in upper case and without its sizes. */
export type TypeTable = Record<string, (...sizes: (number | undefined)[]) => ColumnType>;

/** How values of each type are named and spelled. */
export interface Typing {
  types: TypeTable;
  /** The type that comes nearest to holding every value of a neutral one. */
  design(type: ColumnType, isKey: boolean): string;
  /** Wraps an expression so that the driver gives its value unchanged. */
  print(expression: string, type: ColumnType): string;
  /**
   * Some drivers cut a long value without an error. This has the server count its characters or bytes, so that a cut
   * shows.
   */
  measure?: (expression: string, type: ColumnType) => string;
  /** Gives SQL for the name of an expression's type, where the driver's description is not enough. */
  typeOf?(expression: string): string;
  /** Matches the type names in a driver's catalog that say more than its type codes do. */
  ownTypeNames?: RegExp;
  /** The placeholder for a value in an INSERT. The default is a question mark. */
  bind?(column: Column): string;
  valueChecks?: (column: Column, judge: Judge) => ColumnStep[];
  /** Binary values travel as hexadecimal text. */
  hex?: boolean;
  /** Types that are not listed travel as their text. The query gives a row if the server has such a type. */
  hasType?: (native: string) => string;
  /**
   * The server or the driver may replace a character, so we ask it about each. `from` ends a SELECT that has no table.
   */
  substitutes?: { from: string };
  /** The driver's text may not be UTF-8, which shows as U+FFFD. */
  doubtsEncoding?: boolean;
}
