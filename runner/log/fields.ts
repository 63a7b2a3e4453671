import type { ErrorCode } from '../error-codes.js';
import { Failure, ServerRefusal, type Subject } from '../errors.js';
import type { LogRecord } from './line.js';
import type { Outputs } from './outputs.js';
import type { Redactor } from './redaction.js';

/**
 * What an event says, in a form for programs. The JSON log prints each as a top-level field, and the other formats leave
 * them out. Users' programs read these names, so docs/log.md lists them and a released one is never renamed.
 */
export interface LogFields extends Subject, Omit<Outputs, 'runId' | 'row' | 'nullColumns' | 'warnings' | 'error'> {
  code?: ErrorCode;
  /** The server's own code for a refusal, such as an SQLSTATE. */
  serverCode?: string;
  /** The output `row` of a query. It has another name here because `row` names the row that a failure is about. */
  firstRow?: Outputs['row'];
  cellsPerSecond?: number;
  truncatedTables?: number;
  totalShards?: number;
  totalChunks?: number;
  /** The publish route, such as `merge`. */
  route?: string;
  /** The rows that a delta did not read, as the target has them already. They are counted in `totalRows`. */
  unchangedRows?: number;
  /** The label of the chunk that the event's figures are about. */
  chunk?: string;
  /** The number of the retry that comes next, counted from 1. */
  retry?: number;
  /** The pause before that retry. */
  delayMs?: number;
  /** The task of a flow or of a migration that the event is about. */
  task?: string;
  /** How a flow, one of its tasks, or a table of a migration or a diff ended. */
  state?: string;
}

/** What a runner tells the flow that started it while it works. The flow shows it, and keeps it out of its log. */
export interface ProgressFields {
  /** The labels of all the tables of a run over several. */
  tables?: string[];
  /** The rows of the table that have been read so far. */
  readRows?: number;
  estimatedRows?: number;
}

/** The level of the events that hold `ProgressFields`. */
export const PROGRESS_LEVEL = 'PROGRESS';

/** A runner writes events of progress only if this variable is set. */
export const PROGRESS_VARIABLE = 'ROWFERRY_PROGRESS_EVENTS';

/** One line of the log, as the JSON format prints it. */
export type RecordWithFields = LogRecord & LogFields & ProgressFields;

/** The code and the subject of whatever was thrown. */
export function failureFields(error: unknown): LogFields {
  if (!(error instanceof Failure)) return { code: 'INTERNAL_ERROR' };
  return {
    code: error.code,
    ...(error instanceof ServerRefusal && { serverCode: error.serverCode }),
    ...error.subject,
  };
}

export const subjectOf = ({ side, table, column, row }: LogFields = {}): Subject => ({ side, table, column, row });

/** These hold one of our own words. Masking one would break a program that matches it, and give the password away. */
const FIXED_WORDS: string[] = ['code', 'side', 'status', 'snapshot', 'state', 'route'] satisfies (keyof LogFields)[];

/** Masks all the text that comes from users or servers, and drops the fields that have no value. */
export function maskFields(fields: LogFields & ProgressFields, redactor: Redactor): LogFields {
  return Object.fromEntries(
    Object.entries(fields)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, FIXED_WORDS.includes(name) ? value : redactor.maskWithKeys(value)]),
  );
}
