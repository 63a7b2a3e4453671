/* The log, its fields and formats, and the summary of a run. */

export { runProcess } from './exit.js';
export {
  failureFields,
  type LogFields,
  PROGRESS_LEVEL,
  PROGRESS_VARIABLE,
  type RecordWithFields,
  subjectOf,
} from './fields.js';
export { levelFromKestra } from './formats.js';
export { escapeField, jsonInLine, type LogRecord, unicodeEscape } from './line.js';
export { Log } from './log.js';
export {
  type ChunkFigures,
  OUTPUT_NAMES,
  OutputReader,
  type Outputs,
  parseLine,
  parseLog,
  type SnapshotGuarantee,
} from './outputs.js';
export { type Progress, startProgress } from './progress.js';
export { MASK, Redactor } from './redaction.js';
export { maskerOfParts } from './secret-parts.js';
export {
  type Checksum,
  elapsedMs,
  logFigures,
  logJson,
  logOutput,
  logSnapshot,
  logSummary,
  logTables,
  MOST_LISTED,
  type Summary,
  summaryFields,
  sumOf,
  totalOf,
} from './summary.js';
export { showAsCommandLine } from './title.js';
