import type { IntervalDS, IntervalYM } from 'oracledb';
import { parseDuration } from '../../codec/index.js';

/* Converts intervals between ISO 8601 and Oracle's two kinds: years and months, or days and time. */

export interface Interval {
  months: bigint;
  nanos: bigint;
}

const SECOND = 1_000_000_000n;
const MINUTE = 60n * SECOND;
const HOUR = 60n * MINUTE;
export const DAY = 24n * HOUR;

export const sizeOf = (value: bigint): bigint => (value < 0n ? -value : value);

export function parseInterval(text: string): Interval | undefined {
  const duration = parseDuration(text);
  if (!duration || duration.cut) return undefined;
  return { months: duration.months, nanos: duration.days * DAY + duration.seconds * SECOND + duration.nanos };
}

export function fromDriver(value: IntervalYM & IntervalDS): Interval {
  const { years = 0, months = 0, days = 0, hours = 0, minutes = 0, seconds = 0, fseconds = 0 } = value;
  return {
    months: BigInt(years * 12 + months),
    nanos: BigInt(((days * 24 + hours) * 60 + minutes) * 60 + seconds) * SECOND + BigInt(fseconds),
  };
}

function fractionOf(nanos: bigint): string {
  return `.${String(sizeOf(nanos) % SECOND).padStart(9, '0')}`;
}

/** Prints ISO 8601 with a sign on each part, as `writeDuration` does. */
export function toIso({ months, nanos }: Interval): string {
  const part = (count: bigint, unit: string): string => (count === 0n ? '' : `${count}${unit}`);
  const rest = nanos % MINUTE;
  const seconds = `${rest < 0n ? '-' : ''}${sizeOf(rest) / SECOND}${fractionOf(rest).replace(/\.?0*$/, '')}S`;
  const date = part(months / 12n, 'Y') + part(months % 12n, 'M') + part(nanos / DAY, 'D');
  const time = part((nanos % DAY) / HOUR, 'H') + part((nanos % HOUR) / MINUTE, 'M') + (rest === 0n ? '' : seconds);
  return date || time ? `P${date}${time && `T${time}`}` : 'PT0S';
}

/** Prints the form that TO_YMINTERVAL reads. */
export function yearsToMonths({ months }: Interval): string {
  return `${months < 0n ? '-' : '+'}${sizeOf(months) / 12n}-${sizeOf(months) % 12n}`;
}

/** Prints the form that TO_DSINTERVAL reads. */
export function daysToSeconds({ nanos }: Interval): string {
  const size = sizeOf(nanos);
  const clock = [(size % DAY) / HOUR, (size % HOUR) / MINUTE, (size % MINUTE) / SECOND];
  const time = clock.map((count) => String(count).padStart(2, '0')).join(':');
  return `${nanos < 0n ? '-' : '+'}${size / DAY} ${time}${fractionOf(size)}`;
}
