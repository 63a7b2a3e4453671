import type { Vector } from '../batch/index.js';
import { Failure, shorten } from '../errors.js';

/** The result of a catalog query, as the server's text. */
export type Rows = (string | null)[][];

/** Whole rows, encoded for the target's wire. */
export interface Payload {
  bytes: Uint8Array;
  rows: number;
}

export type Encoder = (vectors: Vector[], rows: number) => Uint8Array;

/** Narrows the rows of a catalog query in which no column can be NULL. */
export function notNull(rows: Rows): string[][] {
  if (rows.every((row): row is string[] => !row.includes(null))) return rows;
  const row = shorten(JSON.stringify(rows.find((values) => values.includes(null))), 200);
  throw new Failure(
    'PROTOCOL_ERROR',
    `The server's catalog gave NULL where a value was expected, in the row ${row}. Please report it.`,
  );
}
