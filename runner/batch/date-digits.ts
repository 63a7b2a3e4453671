import { putFourDigits, twoDigits } from './byte-sink.js';
import { NANOS_PER_DAY, NANOS_PER_SECOND, toDays } from './calendar.js';
import { MINUS, POINT, ZERO } from './decimals.js';

/*
 * An ordinary date lies in the years 1 to 9999, and an ordinary time within its day. Their text has a known greatest
 * size, so it is written straight into a view. Each function returns where the text ends.
 */

const COLON = 0x3a;
export const FIRST_DAY_AD = toDays(1, 1, 1);
const LAST_FOUR_DIGIT_DAY = toDays(9999, 12, 31);
const FIRST_OF_MARCH_IN_YEAR_0 = toDays(0, 3, 1);

export function isOrdinaryDate(days: number): boolean {
  return days >= FIRST_DAY_AD && days <= LAST_FOUR_DIGIT_DAY;
}

export function isOrdinaryTime(nanos: number): boolean {
  return nanos >= 0 && nanos < NANOS_PER_DAY;
}

/**
 * Writes `YYYY-MM-DD`. The years are counted from March, so that a leap day comes last, and the days in quarters, so
 * that a century and a year each have a whole length. Nothing here branches or leaves 32 bits.
 */
export function putDate(view: DataView, at: number, days: number): number {
  const quarters = ((days - FIRST_OF_MARCH_IN_YEAR_0) << 2) | 3;
  const century = (quarters / 146_097) | 0;
  const ofCentury = (quarters - century * 146_097) | 3;
  const year = (ofCentury / 1461) | 0;
  const dayOfYear = (ofCentury - year * 1461) >> 2;
  // From March on, every five months have 153 days.
  const month = ((dayOfYear * 5 + 2) / 153) | 0;
  const day = dayOfYear - (((month * 153 + 2) / 5) | 0) + 1;
  const isNextYear = (9 - month) >>> 31;
  putFourDigits(view, at, century * 100 + year + isNextYear);
  view.setInt32(at + 4, MINUS | (twoDigits(month + 3 - isNextYear * 12) << 8) | (MINUS << 24), true);
  view.setUint16(at + 8, twoDigits(day), true);
  return at + 10;
}

/** Writes a point and the nanoseconds without their trailing zeros. They must not be zero. */
export function putFraction(view: DataView, at: number, nanos: number): number {
  const upper = (nanos / 10_000) | 0;
  const leading = (upper / 10_000) | 0;
  view.setUint16(at, POINT | ((ZERO + leading) << 8), true);
  let end = putFourDigits(view, putFourDigits(view, at + 2, upper - leading * 10_000), nanos - upper * 10_000);
  while (view.getUint8(end - 1) === ZERO) end--;
  return end;
}

/** Writes `HH:MM:SS[.fraction]`. */
export function putClock(view: DataView, at: number, nanos: number): number {
  const seconds = (nanos / NANOS_PER_SECOND) | 0;
  const minutes = (seconds / 60) | 0;
  const hours = (minutes / 60) | 0;
  const pastHour = twoDigits(minutes - hours * 60);
  view.setInt32(at, twoDigits(hours) | (COLON << 16) | (pastHour << 24), true);
  view.setInt32(at + 4, (pastHour >> 8) | (COLON << 8) | (twoDigits(seconds - minutes * 60) << 16), true);
  const fraction = (nanos - seconds * NANOS_PER_SECOND) | 0;
  return fraction === 0 ? at + 8 : putFraction(view, at + 8, fraction);
}
