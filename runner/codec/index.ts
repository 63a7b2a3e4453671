/* The encodings that several engines share, and the reading of stored JSON. */

export { CharacterSet, checkUnits, markReplacements, REPLACEMENT } from './characters.js';
export { asPattern, contentPattern, isPlaceholder, isValue, mayBeSeveralRows, unescaped } from './csv-quotes.js';
export { delimitedEncoder, type Field, type Layout, TAB_SEPARATED } from './delimited.js';
export { parseDuration } from './durations.js';
export { type Branch, parseTree, type Tree } from './json-tree.js';
export { anyInteger, standardSizes } from './number-types.js';
export { Physical } from './parquet-types.js';
export { type Encoder, notNull, type Payload, type Rows } from './payload.js';
export { COPIED, PRINTED, rowEncoder } from './row-encoder.js';
export { type ColumnDecoder, type QueuedRows, RowQueue } from './row-queue.js';
export { checkStored, maybe, parseStored } from './stored.js';
export {
  bindEncoder,
  type BindValue,
  type Cell,
  type CellParser,
  parserFor,
  toBatches,
  toBindRows,
} from './text-rows.js';
export { printUnits, storeUnits } from './units.js';
export { printUuid, storeUuid, TEXT_ORDER } from './uuids.js';
export { type DateOrder, hasShortYear, readDate, readTime } from './written-dates.js';
export { type DecimalMark, readNumber } from './written-numbers.js';
