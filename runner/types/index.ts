/* Neutral column types, and the conversions and value checks between them. */

export { when } from './check-bytes.js';
export { carryDays } from './check-times.js';
export {
  type BitsType,
  type Calendar,
  type Column,
  type ColumnType,
  type DecimalType,
  haveSameType,
  integerOfBits,
  isNumber,
  isWholeNumber,
  type TextType,
  type TimestampType,
  typeTaking,
} from './column.js';
export { canConvert, conversion } from './conversion.js';
export { canonicalJson, hasDuplicateKeys, isJson, jsonTokens, nestsDeeperThan, unquoteJson } from './json-text.js';
export { type Allowance, type ColumnStep, dropOutOfRange, type Judge, LOSS_KINDS, type LossKind } from './loss.js';
export { keptOf, wallClock } from './offsets.js';
export { inPlace, inTurn, mapping, refusing, repairing } from './steps.js';
export { datePrinter, printBytes, type Printer, printerFor, printInteger, textOf } from './text-form.js';
