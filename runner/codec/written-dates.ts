import { isRealDate, toDays } from '../batch/index.js';

/* Turns dates and times, as people and spreadsheets write them, into ISO 8601. */

export type DateOrder = 'DMY' | 'MDY' | 'YMD';

const MONTHS = 'january february march april may june july august september october november december'.split(' ');

const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +/i;
/** Matches a date of three parts, and perhaps a time after it. */
const DATE =
  /^(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/]|\.? |\.)(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/]|[.,]? |[.,])(\d{1,4})(?:(?:T|,? +)(\d{1,2}[: ].*))?$/i;
const COMPACT = /^(\d{4})(\d\d)(\d\d)()$/;
const TIME = /^(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?)?(?:\s?([ap])\.?m\.?)?( ?(?:Z|UTC|GMT|[+-][\d:]+))?$/i;

function monthOf(part: string): number {
  return /^\d\d?$/.test(part) ? Number(part) : MONTHS.findIndex((name) => name.startsWith(part.toLowerCase())) + 1;
}

export function readTime(text: string): string | undefined {
  const [, hour, rest, half, zone = ''] = TIME.exec(text) ?? [];
  if (half ? !(Number(hour) >= 1 && Number(hour) <= 12) : !rest) return undefined;
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  return `${String(hours).padStart(2, '0')}${(rest ?? ':00').replace(',', '.')}${zone.trim().replace(/utc|gmt/i, 'Z')}`;
}

/** `order` is used only if the text does not show its own order. A year of two digits needs `firstYear`. */
export function readDate(text: string, order: DateOrder, firstYear?: number): string | undefined {
  const parts = COMPACT.exec(text) ?? DATE.exec(text.replace(WEEKDAY, ''));
  if (!parts) return undefined;
  const [, first, second, third, clock] = parts;
  const [opensWithName, centresOnName] = [first, second].map((part) => /\D/.test(part));
  const yearFirst = !opensWithName && (first.length === 4 || (order === 'YMD' && third.length < 4));
  const monthFirst = opensWithName || (order === 'MDY' && !centresOnName);
  if (order === 'YMD' && !yearFirst && !opensWithName && !centresOnName) return undefined;
  const [year, month, day] = yearFirst
    ? [first, second, third]
    : monthFirst
      ? [third, first, second]
      : [third, second, first];

  const century = year.length === 2 && firstYear ? Math.ceil((firstYear - Number(year)) / 100) * 100 : 0;
  const [monthNumber, dayNumber] = [monthOf(month), day.length <= 2 ? Number(day) : NaN];
  const time = clock ? readTime(clock) : '';
  if ((year.length !== 4 && !century) || time === undefined) return undefined;
  const fields = [century + Number(year), monthNumber, dayNumber] as const;
  if (fields.some(Number.isNaN) || !isRealDate(toDays(...fields))) return undefined;
  return fields.map((field, i) => String(field).padStart(i === 0 ? 4 : 2, '0')).join('-') + (time && ` ${time}`);
}

export function hasShortYear(text: string): boolean {
  const parts = DATE.exec(text.replace(WEEKDAY, ''));
  return parts !== null && !/^\d{4}$/.test(parts[1]) && parts[3].length === 2;
}
