/* Standard SQL, and the bases that every SQL engine builds on. */

export { askIn, askWithSavepoint } from './asking.js';
export { BaseCatalog } from './base-catalog.js';
export { baseComparisons, baseDialect, baseOrigins } from './base-dialect.js';
export { baseSchemas } from './base-schemas.js';
export { embeddable, parenthesized } from './embedding.js';
export { evaluate, type Question, unionTable, valuesTable } from './evaluating.js';
export { parseExpression } from './expressions/parse.js';
export { type Destination, printCondition, printDefault } from './expressions/print.js';
export { COMMON_READS, isInstant, standardCalls } from './expressions/spelling.js';
export { loneFromItems, type NamePart } from './from-items.js';
export { hasHiddenColumns } from './hidden-columns.js';
export { pointerTo, withNumbersQuoted } from './json-numbers.js';
export { changesReferrers, parentsFirst, refersToItself, withDescendants } from './key-order.js';
export { codeOf, outerCodeOf } from './lexing.js';
export { deletionOf, orphanFailure, orphansOf, publishInOrder } from './linked.js';
export { answerOf, lookUpMany } from './many-lookups.js';
export { namesIn, readerOf } from './mentions.js';
export { assignments, NEW, OLD, ROW_NUMBER, standardMerging, withTextKeys } from './merging.js';
export {
  absenceOf,
  displayName,
  findSchema,
  findTable,
  fullName,
  hasTable,
  idOf,
  inCase,
  isSameTable,
  looseName,
  matchHeading,
  matchName,
  OWN_PREFIX,
  qualify,
  requireSchema,
} from './names.js';
export { inexactColumns } from './parquet-exactness.js';
export { literal, namesQuotedBy, quote } from './quoting.js';
export { type Bound, evenCuts, rangeChunks } from './ranges.js';
export { glance } from './script-result.js';
export {
  addKey,
  columnIn,
  foreignKeyClause,
  indexParts,
  keyColumns,
  sequenceOptions,
  standardDdl,
  undeferred,
  wholeIndex,
  withActions,
} from './standard-ddl.js';
