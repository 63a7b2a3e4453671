export const EXIT_CODES = {
  failed: 1,
  /** A connection was lost while it was in use. */
  lost: 1,
  usage: 2,
  differences: 3,
  configuration: 10,
  connection: 12,
  validation: 20,
  someTables: 40,
  allTables: 41,
} as const;

export type FailureKind = keyof typeof EXIT_CODES;

/**
 * The code of every failure, with the kind that decides the exit code, and its meaning for the manual. Users' programs
 * match these codes, so a released one is never renamed or given another meaning.
 */
export const ERROR_CODES = {
  USAGE: ['usage', 'A flag is unknown or missing, has a wrong value, or contradicts another.'],
  CONFIGURATION: ['configuration', 'An address, a certificate, a settings file or a flow cannot be used.'],
  CONFLICTING_SETTINGS: ['validation', 'The settings contradict each other or those of the run that is continued.'],
  CONNECTION_FAILED: ['connection', 'A server could not be reached, or refused the login.'],
  CONNECTION_LOST: ['lost', 'A connection broke or stalled while it was in use.'],
  DIFFERENCES: ['differences', 'A comparison found that the two sides differ.'],
  SOME_TABLES_FAILED: ['someTables', 'Some tables of the run failed, and the others succeeded.'],
  ALL_TABLES_FAILED: ['allTables', 'Every table of the run failed.'],

  NOT_FOUND: ['failed', 'A schema, table, column, file, run or pipeline that was named does not exist.'],
  AMBIGUOUS_NAME: ['failed', 'A name could mean several things.'],
  INVALID_NAME: ['failed', 'The target cannot take a name, or would give two things the same one.'],
  NOTHING_SELECTED: ['failed', 'No table or no column is left to work on.'],
  INVALID_QUERY: ['failed', 'A query or a script is not of the kind that the flag takes.'],
  INVALID_WATERMARK: ['failed', 'The column cannot serve as a watermark.'],
  CANNOT_SPLIT: ['failed', 'The source cannot be split by that method or on that key.'],
  UNSUPPORTED: ['failed', 'The server or the table lacks a feature that the job needs.'],
  UNSUPPORTED_TYPE: ['failed', "A column's type cannot be moved exactly, or cannot go into the target's type."],
  COLUMN_MISMATCH: ['failed', "The source's columns do not line up with the target's."],
  KEY_MISSING: ['failed', 'The job needs a key to tell rows apart, and the table has none.'],
  PERMISSION_DENIED: ['failed', 'The account lacks a right.'],
  HIDDEN_DATA: ['failed', 'Row security, masking or missing rights may hide data from the account.'],
  SAME_SOURCE_AND_TARGET: ['failed', 'The run would read its own target.'],
  TARGET_IN_USE: ['failed', 'The target holds data that belongs to another export, pipeline or table of the run.'],
  UNSAFE_PUBLISH: ['failed', 'The rows cannot be replaced all or nothing by the route that is available or asked for.'],
  AFFECTS_OTHER_TABLES: ['failed', 'The run would change other tables, through foreign keys, triggers or the like.'],

  VALUE_DOES_NOT_FIT: ['failed', 'A value would not arrive unchanged.'],
  VALUE_UNREADABLE: ['failed', 'The source holds a value that is not valid for its own type or encoding.'],
  KEY_CONFLICT: ['failed', 'A key is NULL or repeated, or a row has no parent for its foreign key.'],
  TOO_FEW_ROWS: ['failed', 'The source gave fewer rows than `--minrows` or `--maxshrink` allows.'],
  TOO_MANY_REJECTS: ['failed', 'More rows were rejected than `--maxerrors` allows.'],
  ROW_COUNT_MISMATCH: ['failed', 'The target took another number of rows than it was sent.'],
  SOURCE_CHANGED: ['failed', 'The source changed in a way that the run cannot follow.'],
  TARGET_CHANGED: ['failed', 'Something else changed the target in a way that the run cannot follow.'],
  LOCK_TIMEOUT: ['failed', 'Another session or run held a lock for longer than `--locktimeout`.'],
  SERVER_REFUSED: ['failed', 'A server refused a statement for another reason.'],
  PROTOCOL_ERROR: ['failed', 'A server sent something that its protocol does not allow.'],
  COMMIT_IN_DOUBT: ['failed', 'A commit got no clear answer, so the rows may or may not be published.'],
  LIMIT_EXCEEDED: ['failed', 'A value, a row or a file is past a stated limit.'],

  FILE_ACCESS: ['failed', 'A file or a bucket cannot be read or written.'],
  FILE_MALFORMED: ['failed', 'A file is damaged, or is not valid in its format.'],
  FILE_AMBIGUOUS: ['failed', 'A file could be read in several ways, and a flag has to say which.'],

  STATE_MISMATCH: ['failed', 'The state in the target belongs to another job, or the run is not ready for this step.'],
  STATE_UNREADABLE: ['failed', 'The state in the target is damaged.'],
  STATE_TOO_NEW: ['failed', 'The state in the target was written by a newer release.'],
  CANNOT_REPLICATE: ['failed', "The source's log does not hold all that a pipeline needs."],
  LOG_LOST: ['failed', "The source's log no longer reaches back to the pipeline's position."],
  TABLE_FAILED: [
    'failed',
    'A table failed for a reason that another event gives, such as the failure of a table that is linked to it.',
  ],

  INVALID_EXPRESSION: ['failed', 'An expression of a flow has no usable value.'],
  TASK_FAILED: ['failed', 'A task of a flow failed or timed out.'],
  ORCHESTRATOR_ERROR: ['failed', 'Docker or Kestra refused a request.'],
  STOPPED: ['failed', 'The run was stopped from outside, as by a signal.'],
  INTERNAL_ERROR: ['failed', 'This is a fault in rowferry. Please report it.'],
} as const satisfies Record<string, [kind: FailureKind, meaning: string]>;

export type ErrorCode = keyof typeof ERROR_CODES;
