/* These are the defaults of flags. A job that lacks such a flag uses the same value. */

export const DEFAULT_BATCH_ROWS = 1_048_576;

/** A migration reads a table with several readers from this many rows on. */
export const DEFAULT_LARGE_TABLE_ROWS = 1_000_000;

/** A migration profiles this share of a table, or all of one that has fewer rows. */
export const DEFAULT_PROFILING = { percent: 10, fewestRows: 100_000 };
