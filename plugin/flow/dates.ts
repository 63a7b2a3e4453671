import { DateTime } from 'luxon';
import { Failure, quoted } from '../../runner/errors.js';
import type { DateUnit } from './expression.js';

/** A date or a time without an offset is in `zone`, and is the first of two that have the same name. */
function timeIn(zone: string, written: string): DateTime<true> {
  // A query's timestamps have a space in place of the T.
  const text = written.replace(/(?<=^\d{4}-\d\d-\d\d) (?=\d)/, 'T');
  const time = DateTime.fromISO(text, { zone });
  // Of a time that the clocks repeat, Luxon would take the one with today's offset.
  const hasOffset = /T.*[Z+-]/i.test(text);
  // Luxon would take a time without a date for today's.
  if (time.isValid && /^\d{4}/.test(text))
    return hasOffset ? time : time.getPossibleOffsets().reduce((a, b) => (b < a ? b : a));
  throw new Failure(
    'INVALID_EXPRESSION',
    `Cannot format ${quoted(written)} as a date in ${zone}. It must be ISO 8601, in a known zone.`,
  );
}

/** Kestra's `iso` format has six decimals, of which Luxon keeps only three. */
function iso(time: DateTime, decimals: string): string {
  const offset = time.offset === 0 ? 'Z' : time.toFormat('ZZ');
  return `${time.toFormat("yyyy-MM-dd'T'HH:mm:ss", { locale: 'en-US' })}.${decimals.padEnd(6, '0').slice(0, 6)}${offset}`;
}

export function timeNow(): string {
  const time = DateTime.utc();
  return iso(time, String(time.millisecond).padStart(3, '0'));
}

export function formatDate(text: string, pattern: string, zone: string): string {
  return timeIn(zone, text).toFormat(pattern, { locale: 'en-US' });
}

/** Days and longer units follow the calendar of `zone`, so the time of day stays the same when the clocks change. */
export function addToDate(text: string, amount: string, unit: DateUnit, zone: string): string {
  const sum = /^-?\d{1,12}$/.test(amount) && timeIn(zone, text).plus({ [unit.toLowerCase()]: Number(amount) });
  if (sum && sum.year >= 1 && sum.year <= 9999) return iso(sum, /:\d\d[.,](\d+)/.exec(text)?.[1] ?? '');
  throw new Failure(
    'INVALID_EXPRESSION',
    `Cannot add ${quoted(amount)} ${unit} to ${quoted(text)}. Give a whole number that keeps the year within 1 to 9999.`,
  );
}
