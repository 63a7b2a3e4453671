import type { Connection } from '../../connection/index.js';
import type { Column } from '../../types/index.js';
import type { Evaluator } from './evaluator.js';

/** Asks the target what it would store for values, without storing them. */
export interface ReadBack extends Connection {
  /** Computes generated columns. */
  readonly evaluator: Evaluator;
  /** Returns what the server would store. An engine has this if it marks any column as `readBack`. */
  stored?(column: Column, values: Buffer[]): Promise<Buffer[]>;
  /** Returns the bytes that a bulk load takes. An engine has this if it marks any column as `serverEncoded`. */
  encoded?(column: Column, values: Buffer[]): Promise<Buffer[]>;
}
