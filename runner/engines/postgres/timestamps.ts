import { INFINITE_FUTURE, INFINITE_PAST, TWO_32, type Vector } from '../../batch/index.js';

/*
 * A binary timestamp is 64 bits of microseconds since 2000. A day is 2^13 * 10,546,875 of them, so counting in units
 * of 2^13 keeps every step below 2^53 and exact, with no BigInt.
 */

export const DAYS_1970_TO_2000 = 10_957;
const UNIT = 8192;
const UNITS_PER_DAY = 10_546_875;
const UNITS_PER_HIGH_WORD = TWO_32 / UNIT;

export function isInfinite(days: number): boolean {
  return days === INFINITE_FUTURE || days === INFINITE_PAST;
}

export function encodeDate(days: number): number {
  return isInfinite(days) ? days : days - DAYS_1970_TO_2000;
}

export function decodeTimestamp(view: DataView, at: number, vector: Vector, row: number): void {
  const high = view.getInt32(at);
  const low = view.getUint32(at + 4);
  if ((high === INFINITE_FUTURE && low === 0xffffffff) || (high === INFINITE_PAST && low === 0)) {
    vector.words[row * 2] = high;
    vector.numbers[row] = 0;
    return;
  }
  const units = high * UNITS_PER_HIGH_WORD + (low >>> 13);
  const days = Math.floor(units / UNITS_PER_DAY);
  vector.words[row * 2] = days + DAYS_1970_TO_2000;
  vector.numbers[row] = ((units - days * UNITS_PER_DAY) * UNIT + (low & (UNIT - 1))) * 1000;
}

export function encodeTimestamp(days: number, nanos: number, view: DataView, at: number): void {
  if (isInfinite(days)) {
    view.setInt32(at, days);
    view.setInt32(at + 4, days > 0 ? -1 : 0);
    return;
  }
  const micros = nanos / 1000;
  const unitsIntoDay = Math.floor(micros / UNIT);
  const units = (days - DAYS_1970_TO_2000) * UNITS_PER_DAY + unitsIntoDay;
  const high = Math.floor(units / UNITS_PER_HIGH_WORD);
  view.setInt32(at, high);
  view.setUint32(at + 4, (units - high * UNITS_PER_HIGH_WORD) * UNIT + (micros - unitsIntoDay * UNIT));
}
