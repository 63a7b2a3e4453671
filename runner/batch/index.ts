/* The column batch, and exact arithmetic on the bytes of numbers and times. */

export { Batch, BATCH_BYTES, Vector } from './batch.js';
export {
  ByteSink,
  copyBytes,
  copyShort,
  hexValue,
  LONG_COPY,
  OVERSHOOT,
  putDigits,
  putFourDigits,
  putLeadingDigits,
} from './byte-sink.js';
export {
  type CivilDate,
  INFINITE_FUTURE,
  INFINITE_PAST,
  isImpossibleDate,
  isRealDate,
  NANOS_PER_DAY,
  NANOS_PER_SECOND,
  toCivil,
  toDays,
  ZERO_DATE,
} from './calendar.js';
export { isOrdinaryDate, isOrdinaryTime, putClock, putDate } from './date-digits.js';
export {
  allZeros,
  findPoint,
  fromUnits,
  isDigit,
  isSpecialDecimal,
  MINUS,
  parseDecimal,
  plainDecimal,
  POINT,
  SAFE_DIGITS,
  safeUnits,
  toUnits,
  withoutTrailingZeros,
  ZERO,
} from './decimals.js';
export { type FloatBits, floatPrintsAs, floatStandsFor, floatText, floatToDecimal, writeFloat } from './floats.js';
export {
  approximateInteger,
  putInteger,
  setBigInteger,
  setInteger,
  TWO_32,
  writeInteger,
  writeUnsigned,
} from './integers.js';
export { copyVector, pickRows, rowsFrom, type VectorCopy } from './pick.js';
export { type DateStyle, type Era, TimeParser, writeDuration, writeTime, writeTimestamp } from './time-text.js';
export { ewkbToIso, fromEwkb, isoToEwkb, toEwkb } from './wkb.js';
