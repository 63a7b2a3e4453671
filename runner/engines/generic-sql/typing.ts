import type { Column, ColumnType } from '../../types/column.js';
import type { Judge, Step } from '../../types/loss.js';

/** By a type's name in upper case, without its sizes. */
export type TypeTable = Record<string, (...sizes: (number | undefined)[]) => ColumnType>;

/** How values of each type are named and spelled. */
export interface Typing {
  types: TypeTable;
  /** The type that comes nearest to holding every value of a neutral one. */
  design(type: ColumnType, isKey: boolean): string;
  /** An expression that the driver gives unchanged. */
  print(expression: string, type: ColumnType): string;
  /** The server's count of characters or bytes, where a driver may cut a value without a word. */
  measure?: (expression: string, type: ColumnType) => string;
  /** An expression for the name of another's type, where the driver's description falls short. */
  typeOf?(expression: string): string;
  /** The names in a driver's catalog that say more than its type codes do. */
  ownTypeNames?: RegExp;
  /** What stands for a value in an INSERT. Defaults to a question mark. */
  bind?(column: Column): string;
  fit?: (column: Column, judge: Judge) => Step[];
  /** Binary values travel as hexadecimal text. */
  hex?: boolean;
  /** Types that are not listed travel as their text. The query gives a row if the server has such a type. */
  hasType?: (native: string) => string;
  /** The server or the driver may replace a character. This ends a SELECT that has no table. */
  substitutes?: { from: string };
  /** The driver's text may not be UTF-8, which shows as U+FFFD. */
  doubtsEncoding?: boolean;
}
