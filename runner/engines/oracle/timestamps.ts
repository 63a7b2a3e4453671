import {
  type ByteSink,
  type CivilDate,
  isRealDate,
  MINUS,
  NANOS_PER_SECOND,
  POINT,
  toCivil,
  toDays,
  writeTime,
  ZERO_DATE,
} from '../../batch/index.js';
import type { CellParser } from '../../codec/index.js';
import type { Printer } from '../../types/index.js';

/*
 * Dates are transferred as year, month and day, so each keeps the way it is written. Oracle's calendar is Julian until
 * 1582-10-04, continues with 1582-10-15, and has no year 0.
 */

export const DATE_FORMAT = 'SYYYY-MM-DD HH24:MI:SS';
export const TIMESTAMP_FORMAT = `${DATE_FORMAT}.FF9`;

export const FIRST_DAY = toDays(-4711, 1, 1);
export const LAST_DAY = toDays(9999, 12, 31);
const FIRST_SKIPPED_DAY = toDays(1582, 10, 5);
const LAST_SKIPPED_DAY = toDays(1582, 10, 14);
const FIRST_DAY_AD = toDays(1, 1, 1);

/** Matches one of the formats above. A zoned value is given in UTC, followed by its offset and its region. */
const SELECTED = /^([ 0-])(\d{4})-(\d\d)-(\d\d) (\d\d):(\d\d):(\d\d)(?:\.(\d{9}))?(?:([+-])(\d\d):(\d\d)(.*))?$/;
const NO_REGION = 'UNKNOWN';

const civil: CivilDate = { year: 0, month: 0, day: 0 };

/** Tells whether a day is a leap day that only the Julian calendar has, such as 1500-02-29. */
export function isJulianLeapDay(days: number): boolean {
  toCivil(days, civil);
  return civil.month === 2 && civil.day === 29 && civil.year % 100 === 0 && civil.year > 0 && civil.year < 1582;
}

/** Tells whether Oracle's calendar lacks a Gregorian day. Oracle's leap years BC differ from the Gregorian ones. */
export function isMissingDay(days: number): boolean {
  if (days >= FIRST_DAY_AD) return days > LAST_DAY || (days >= FIRST_SKIPPED_DAY && days <= LAST_SKIPPED_DAY);
  toCivil(days, civil);
  return days < FIRST_DAY || (civil.month === 2 && civil.day === 29);
}

export const parseTimestamp: CellParser = (cell, vector, row) => {
  const parts = SELECTED.exec(String(cell));
  if (!parts) return false;
  const [, era, year, month, day, hour, minute, second, fraction = '0', sign, zoneHour, zoneMinute, region] = parts;
  const days = toDays(era === '-' ? 1 - Number(year) : Number(year), Number(month), Number(day));
  // TO_CHAR prints zeros for stored bytes that are not a valid date.
  const isZero = year === '0000' && days === ZERO_DATE;
  const hasName = era === '-' ? isRealDate(days) && !isMissingDay(days) : isRealDate(days) || isJulianLeapDay(days);
  if (!isZero && (year === '0000' || !hasName)) return false;
  vector.words[row * 2] = days;
  vector.words[row * 2 + 1] = sign ? Number(`${sign}1`) * (Number(zoneHour) * 60 + Number(zoneMinute)) * 60 : 0;
  vector.numbers[row] = ((Number(hour) * 60 + Number(minute)) * 60 + Number(second)) * 1e9 + Number(fraction);
  if (region && region !== NO_REGION) vector.data.utf8(region);
  return true;
};

function writeMoment(sink: ByteSink, days: number, nanos: number): void {
  toCivil(days, civil);
  if (civil.year < 1) sink.byte(MINUS);
  sink.digits(civil.year < 1 ? 1 - civil.year : civil.year, 4);
  sink.markAndPair(MINUS, civil.month);
  sink.markAndPair(MINUS, civil.day);
  sink.ascii(' ');
  writeTime(sink, nanos - (nanos % NANOS_PER_SECOND));
}

export const printDate: Printer = ({ words, numbers }, row, sink) => writeMoment(sink, words[row * 2], numbers[row]);

export const printTimestamp: Printer = (vector, row, sink) => {
  printDate(vector, row, sink);
  sink.byte(POINT);
  sink.digits(vector.numbers[row] % NANOS_PER_SECOND, 9);
};

/**
 * Prints the instant in UTC, a bar, and then the region or the offset. UTC is used because a region's local time
 * repeats an hour each year.
 */
export const printZoned: Printer = (vector, row, sink) => {
  const { words, offsets, data } = vector;
  printTimestamp(vector, row, sink);
  sink.ascii('|');
  if (offsets[row + 1] > offsets[row]) return sink.copy(data, offsets[row], offsets[row + 1]);
  const minutes = Math.abs(words[row * 2 + 1]) / 60;
  sink.markAndPair(words[row * 2 + 1] < 0 ? MINUS : 0x2b, Math.floor(minutes / 60));
  sink.markAndPair(0x3a, minutes % 60);
};
