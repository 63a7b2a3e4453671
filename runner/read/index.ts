/* Planning a source, and reading its rows into payloads. */

export { checkValues } from './check.js';
export { comparedOf, inOneSentence, matchesChecksum, type OpenTable, sideOf, targetSide } from './checksum.js';
export { ChunkFeed, startFeed } from './chunk-feed.js';
export { allowedKinds, type ColumnPair } from './column-pairs.js';
export { type DegreeRange, MOST_STREAMS } from './degree-search.js';
export type { GeneratedCheck } from './generated-values.js';
export { fitHeadings } from './headings.js';
export { findingsOf, type Lane, type LaneInSnapshot } from './lane.js';
export { LocalSqlLane, openSqlLane } from './local-lane.js';
export { openSpareInSnapshot } from './open-lanes.js';
export { type ChunkedSource, closeLanes, degreeOf, FEWEST_ROWS_FOR_THREADS, type Readers } from './readers.js';
export { type Reject, rowAt } from './reject.js';
export { type EncodedBatch, rowPath, type RowPath } from './row-path.js';
export { planRowSource } from './row-source-plan.js';
export { openRowSourceReaders } from './row-source-readers.js';
export { readersFor, rowsOf, type Share, SharedSnapshot } from './shared-snapshot.js';
export {
  hasHeadings,
  identityOf,
  isLarge,
  pathsOf,
  type RowSourcePlan,
  type SourcePlan,
  type SqlPlan,
  sqlPlanOf,
  withSelection,
} from './source-plan.js';
export { type AllowedLosses, readingEndpoint, type ReadSpec, readSpecOf, wholeTableSpec } from './spec.js';
export { planOneOfMany, planSource } from './sql-plan.js';
export { cutChunks, splitSource, threadsPay } from './sql-readers.js';
export type { Stream } from './streams.js';
export { addTo, emptyTally, snapshotOf, type Tally } from './tally.js';
export { allowedIn, allowFlag, type Finding, generatedAdvice, mergeFindings } from './verdicts.js';
