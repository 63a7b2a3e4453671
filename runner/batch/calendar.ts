export const NANOS_PER_SECOND = 1e9;
export const NANOS_PER_DAY = 86_400 * NANOS_PER_SECOND;

/** Infinite and impossible dates are coded as day numbers beyond the range of any calendar. */
export const INFINITE_FUTURE = 0x7fffffff;
export const INFINITE_PAST = -0x80000000;
export const ZERO_DATE = INFINITE_PAST + 1;
const LAST_IMPOSSIBLE_DATE = ZERO_DATE + (10_000 << 9);

/** Callers fill one such object again and again, so that hot loops allocate nothing. Year 0 is 1 BC. */
export interface CivilDate {
  year: number;
  month: number;
  day: number;
}

/** Whether it is a date such as 0000-00-00 or 2020-02-31, which MySQL can store. */
export function isImpossibleDate(days: number): boolean {
  return days > INFINITE_PAST && days <= LAST_IMPOSSIBLE_DATE;
}

export function isRealDate(days: number): boolean {
  return days > LAST_IMPOSSIBLE_DATE && days < INFINITE_FUTURE;
}

const DAYS_BEFORE_MONTH = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
const DAYS_BEFORE_1970 = 719_528;
/* These two are indexed by the month, from 1. */
const DAYS_IN_MONTH = Uint8Array.of(0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31);
const DAYS_SINCE_MARCH = Uint16Array.of(0, 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275);
const CYCLES_ADDED = 25_000;
const YEARS_ADDED = CYCLES_ADDED * 400;
/** The leap days of the added cycles, and the days from the end of February in year 0 to 1970. */
const MARCH_OFFSET = CYCLES_ADDED * 97 + DAYS_BEFORE_1970 - 59;

function isLeap(year: number): boolean {
  return (year & 3) === 0 && (year % 100 !== 0 || year % 400 === 0);
}

function firstDayOf(year: number): number {
  const leapDays = ((year + 3) >> 2) - Math.floor((year + 99) / 100) + Math.floor((year + 399) / 400);
  return year * 365 + leapDays - DAYS_BEFORE_1970;
}

function daysBefore(month: number, leap: boolean): number {
  return DAYS_BEFORE_MONTH[month - 1] + (leap && month > 2 ? 1 : 0);
}

/** Days since 1970 in the proleptic Gregorian calendar, or the code of an impossible date in the years 0 to 9999. */
export function toDays(year: number, month: number, day: number): number {
  const isReal =
    month >= 1 &&
    month <= 12 &&
    day >= 1 &&
    (day <= DAYS_IN_MONTH[month] || (month === 2 && day === 29 && isLeap(year)));
  if (!isReal) return ZERO_DATE + (year << 9) + (month << 5) + day;
  // A year that starts in March has its leap day last. Whole cycles are added, so that no quotient is negative.
  const marchYear = year + YEARS_ADDED + ((month - 3) >> 31);
  const centuries = (marchYear / 100) | 0;
  const leapDays = (marchYear >> 2) - centuries + (centuries >> 2);
  return (marchYear - YEARS_ADDED) * 365 + (leapDays + DAYS_SINCE_MARCH[month] + day - MARCH_OFFSET);
}

export function toCivil(days: number, date: CivilDate): void {
  if (isImpossibleDate(days)) {
    const code = days - ZERO_DATE;
    date.year = code >> 9;
    date.month = (code >> 5) & 15;
    date.day = code & 31;
    return;
  }
  // The estimate is the year, or the one after it.
  let year = Math.floor((days + DAYS_BEFORE_1970 + 2) / 365.2425);
  let dayOfYear = days - firstDayOf(year);
  if (dayOfYear < 0) dayOfYear = days - firstDayOf(--year);
  const leap = isLeap(year);
  let month = (dayOfYear >> 5) + 1;
  if (dayOfYear >= daysBefore(month + 1, leap)) month++;
  date.year = year;
  date.month = month;
  date.day = dayOfYear - daysBefore(month, leap) + 1;
}
