/* The schema of each job kind, which is the source of its flags and flow properties. */

export { readAuthFile } from './auth-file.js';
export { cleanSchema, statusSchema } from './clean.js';
export { clientFiles, clientVariables, FILES_LOST, SECRET_PREFIX } from './client-environment.js';
export { flagsForShell, forShell } from './command-line.js';
export {
  connectionFlags,
  type ConnectionFlags,
  connectionShape,
  type RunSettings,
  runShape,
  type Side,
} from './common.js';
export { DEFAULT_BATCH_ROWS, DEFAULT_LARGE_TABLE_ROWS, DEFAULT_PROFILING } from './defaults.js';
export { type DiffJob, diffSchema, parseDiffJob } from './diff.js';
export {
  type ExportJob,
  exportSchema,
  EXTENSION,
  type FileSettings,
  fileSettingsOf,
  isDefaultCsv,
  mergesParts,
  parseExportJob,
  SPLIT_VALUE,
  TOKEN,
} from './export.js';
export {
  asTyped,
  choicesIn,
  type FieldInfo,
  fieldsOf,
  findFlag,
  flagOf,
  type JobField,
  type JobSchema,
  namesOf,
  parseJob,
  shownFlag,
  shownName,
  splitFlag,
  splitList,
  takesValue,
  variableOf,
  withoutSeparators,
  yesOrNo,
} from './fields.js';
export { bareDatabaseProblem, type FileReading, fileReadingOf, idleFlag, namesFiles, packedProblem } from './files.js';
export { secretsInAddress, secretsInText } from './find-secrets.js';
export type { Lookback } from './increments.js';
export { JOB_KINDS, type JobKind } from './kinds.js';
export { didYouMean, likelyMeant } from './likely-meant.js';
export { type MigrateJob, migrateSchema, parseMigrateJob } from './migrate.js';
export { type Task, TASKS } from './migration-tasks.js';
export { parseQueryJob, querySchema } from './query.js';
export { KEYED_METHODS, type Method, PHYSICAL_METHODS, type ReadingJob } from './reading.js';
export { parseReplicateJob, REPLICATE_ACTIONS, type ReplicateJob, replicateSchema } from './replicate.js';
export { likePattern, type SchemaSelection } from './selection.js';
export { isStorageUrl, type StorageFlags, type StorageScheme, storageSchemeOf } from './storage.js';
export { isPattern, matchesPattern, TABLE_PROPERTIES, type TableEntry } from './table-list.js';
export { readTextFile } from './text-file.js';
export { JOB_TITLES, type JobCommand } from './titles.js';
export {
  jobForTable,
  NAMED_ROUTES,
  parseTransferJob,
  shardSchema,
  type ShardStep,
  type TransferJob,
  transferSchema,
} from './transfer.js';
export type { TypeOverride } from './type-overrides.js';
export { defaultOf, type ValueType, valueTypeOf } from './value-types.js';
