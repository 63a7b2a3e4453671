/** What each kind of job does, by its command. */
export const JOB_TITLES = {
  transfer: 'Copy a table, a query or files into a table: exact, and all or nothing.',
  export: 'Write a table or a query to CSV, TSV, JSON Lines, Parquet or xlsx files, here or on S3.',
  migrate: 'Copy whole schemas: tables, rows, keys, indexes, defaults and counters, and check every value.',
  diff: 'Compare a table or a schema with its copy, value by value. Differences exit with 3.',
  replicate: "Copy tables, and then apply the source's changes to them from its log, each exactly once.",
  query: 'Run SQL on a database, in one transaction.',
};

export type JobCommand = keyof typeof JOB_TITLES;
