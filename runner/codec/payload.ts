import type { Vector } from '../batch/batch.js';

/** The result of a catalog query, as the server's text. */
export type Rows = (string | null)[][];

/** Whole rows, encoded for the target's wire. */
export interface Payload {
  bytes: Uint8Array;
  rows: number;
}

export type Encoder = (vectors: Vector[], rows: number) => Uint8Array;
