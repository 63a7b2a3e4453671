import type { Rows } from '../../codec/index.js';
import type { Column } from '../../types/index.js';

/** How one engine spells and runs a SELECT that computes generated columns for rows of literals. */
export interface Evaluator {
  /** The most rows in one statement. */
  mostRows: number;
  quote(name: string): string;
  /** Spells a value of the column, which is given as its neutral text. */
  literal(text: string, column: Column): string;
  /** A FROM item that holds rows of literals, under the given column names. */
  table(rows: string[][], names: string[]): string;
  /** Gives a value the column's type and collation, as storing it there would. */
  cast(expression: string, column: Column): string;
  /** Prints a value of the column's type with all its digits. */
  print(expression: string, column: Column): string;
  query(select: string): Promise<Rows>;
}
