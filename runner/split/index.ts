/* The methods that cut a source into chunks. */

export {
  chooseRangeKey,
  chooseSplit,
  chooseWideSplit,
  computeDegree,
  resumableRanges,
  type SplitRequest,
} from './choose.js';
export { columnKey, resolveKey, type SplitKey } from './key.js';
export { chunksBetween, computeChunks, findRanges, type KeyRanges, type Split } from './methods.js';
export { readPeriodKey } from './periods.js';
export { mayVary, selectFrom, type Selection, selectRows, statement } from './selection.js';
export {
  backfillMark,
  hasValue,
  lookbackSeconds,
  type Range,
  rangeOf,
  startOf,
  type Window,
  windowOf,
} from './window.js';
