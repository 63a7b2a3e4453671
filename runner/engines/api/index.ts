/* The roles that an engine can implement. */

export { aliasesIn, type Applying, type TableAlias, type Trigger, withCalled } from './applying.js';
export type { Bucketing } from './bucketing.js';
export type { Ask, Catalog, Makeup, TableName } from './catalog.js';
export type {
  Captured,
  Change,
  ChangeLog,
  Following,
  Identity,
  Image,
  LogEvent,
  LogStatus,
  Position,
} from './changes.js';
export { type Chunk, WHOLE } from './chunk.js';
export type { Comparisons } from './comparisons.js';
export type { Dialect, FromItem, PhysicalMethod, Selecting, StateTypes, Syntax } from './dialect.js';
export type { Engine, Script, ScriptResult, ScriptRunner, Use } from './engine.js';
export type { EngineEntry, EngineRoles } from './entry.js';
export type { Evaluator } from './evaluator.js';
export type { Builtin, Expression, Spelling } from './expressions.js';
export type { ForeignKey, Key, KeyAction } from './foreign-key.js';
export type { InPlace, InPlaceFacts } from './in-place.js';
export type { Matching, Merging } from './merging.js';
export { type Origins, type Storage, type TransactionFilter, UNNAMED_TRANSACTION } from './origins.js';
export type { ReadBack } from './read-back.js';
export {
  type Collection,
  percentEncoded,
  type RowSink,
  type RowSinkEntry,
  type RowWrite,
  STATE_COLLECTION,
  type StateFields,
  type TextRow,
} from './row-sink.js';
export type { Arrival, FindColumn, RowReader, RowSource, RowsWanted, RowTable } from './row-source.js';
export {
  bareTable,
  type Check,
  ddl,
  type Ddl,
  type DdlWriter,
  type Default,
  type Index,
  type IndexPart,
  lacking,
  type LinkedLoad,
  type LinkedLoads,
  type Naming,
  none,
  type Remaking,
  REMAKING,
  type Sampling,
  type SchemaFacts,
  type Schemas,
  type Sequence,
  type TableDesign,
  type TableSchema,
  type UniqueKey,
} from './schema.js';
export type { PassThrough, Reader, RowListener, Source, SourceTable } from './source.js';
export { labelState, type StateLabel } from './state-label.js';
export type { Deletion, HiddenKeys, LogReader, OlderSnapshots, RowIsolation } from './target-roles.js';
export {
  asTransactional,
  beginIfTransactional,
  commitIfTransactional,
  type Destination,
  type Hazards,
  type NonTransactionalPublish,
  type NonTransactionalTarget,
  type Right,
  type ShadowTable,
  type SwapOutcome,
  type Target,
  type TargetTable,
  type TransactionalTarget,
  type WireFormat,
} from './target.js';
