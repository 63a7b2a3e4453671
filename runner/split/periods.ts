import { type CivilDate, isRealDate, toCivil, toDays } from '../batch/index.js';
import type { Rows } from '../codec/index.js';
import { Failure, quoted } from '../errors.js';

const PERIODS = { year: 'year', 'year,month': 'month', 'year,week': 'week', 'year,month,day': 'day' } as const;

export type Period = (typeof PERIODS)[keyof typeof PERIODS];

/** Reads Timepartition's key, such as `(ordered_at,year,month)`. */
export function readPeriodKey(typed: string): { key: string; period: Period } {
  const units = String.raw`((?:\s*,\s*(?:year|month|week|day))+)`;
  const parts = new RegExp(String.raw`^\(([^]+?)${units}\s*\)$|^([^]+?)${units}$`, 'i').exec(typed.trim());
  const named = (parts?.[2] ?? parts?.[4] ?? '').replace(/\s/g, '').slice(1).toLowerCase();
  if (parts && Object.hasOwn(PERIODS, named)) {
    return { key: parts[1] ?? parts[3], period: PERIODS[named as keyof typeof PERIODS] };
  }
  const forms = Object.keys(PERIODS).map((form) => `(column,${form})`);
  throw new Failure('USAGE', `Timepartition cannot use the key ${quoted(typed)}. Write ${forms.join(' or ')}.`);
}

function startOf(year: number, month: number, day: number, period: Period): number {
  const days = toDays(year, period === 'year' ? 1 : month, period === 'year' || period === 'month' ? 1 : day);
  // 1970 began on a Thursday, and an ISO week begins on a Monday.
  return period === 'week' ? days - ((((days + 3) % 7) + 7) % 7) : days;
}

/** Sums daily counts into periods, and gives the periods that hold rows in ascending order. */
export function periodsOf(days: Rows, period: Period): { start: string; rows: number; days: Record<string, number> }[] {
  const counts = new Map<number, Record<string, number>>();
  for (const [printed, rows] of days) {
    const text = printed ?? '';
    const [year, month, day] = /^(\d{4})-(\d\d)-(\d\d)$/.exec(text)?.slice(1).map(Number) ?? [0];
    // Servers disagree on the days before the Gregorian calendar, so none of them is a bound.
    if (year < 1583 || !isRealDate(toDays(year, month, day))) continue;
    const start = startOf(year, month, day, period);
    const ofPeriod = counts.get(start) ?? {};
    ofPeriod[text] = (ofPeriod[text] ?? 0) + Number(rows);
    counts.set(start, ofPeriod);
  }
  const date: CivilDate = { year: 0, month: 0, day: 0 };
  return [...counts]
    .sort(([a], [b]) => a - b)
    .map(([start, days]) => {
      const rows = Object.values(days).reduce((sum, count) => sum + count);
      toCivil(start, date);
      return {
        start: [date.year, date.month, date.day].map((part) => String(part).padStart(2, '0')).join('-'),
        rows,
        days,
      };
    });
}
