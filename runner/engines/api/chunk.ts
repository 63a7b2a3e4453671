export interface Chunk {
  label: string;
  /** Its place among all chunks, where a process gets only some. */
  number?: number;
  /** Absent for the whole selection. */
  condition?: string;
  /** The key's value or the period that it holds, where it is one. */
  value?: string | null;
  /** A FROM item to read in place of the table, such as one of its partitions. */
  from?: string;
  /** For a source without SQL: what its reader takes in order to read this chunk. */
  request?: unknown;
  /** How many rows the snapshot holds in it, where that is known. */
  rows?: number;
  /** The same for each day of a period. */
  days?: Record<string, number>;
}

export const WHOLE: Chunk = { label: 'all rows' };
