import { Info } from 'luxon';
import { formatDate } from '../../flow/dates.js';
import type { DateUnit } from '../../flow/expression.js';
import { replacing } from './helpers.js';
import { piped, quote, textOf, type Value } from './values.js';

/* Kestra's dates default to the server's time zone, so every call names one. */

const FIELD_OR_TEXT = /([A-Za-z])\1*|(?:'[^']*'?|[^A-Za-z'])+/g;

export const NOW: Value = { code: "now(timeZone='UTC')", type: 'text', isDate: true };

/** Java takes only a zone's exact name, and only one spelling of an offset. */
export function javaZone(name: string): string {
  const zone = Info.normalizeZone(name);
  if (zone.type === 'fixed') return zone.offset(0) === 0 ? 'UTC' : zone.formatOffset(0, 'short');
  const { timeZone } = new Intl.DateTimeFormat('en', { timeZone: zone.name }).resolvedOptions();
  return timeZone.toLowerCase() === name.toLowerCase() || !/^[A-Z].*\/[A-Z]/.test(name) ? timeZone : name;
}

/** Java gives brackets, braces and # a meaning of their own in a pattern. */
function javaPattern(pattern: string): string {
  return pattern.replace(FIELD_OR_TEXT, (part: string, letter?: string) => {
    if (letter || !/['[\]{}#]/.test(part)) return part;
    const text = formatDate('2000-01-01', part, 'UTC').replaceAll("'", "''");
    return /^'*$/.test(text) ? text : `'${text}'`;
  });
}

/** As text, a DATE input stands for midnight and a number for no date. Kestra would take noon, and seconds since 1970. */
function readable(value: Value): string {
  if (value.type === 'time') return value.code;
  return value.isDate ? textOf(value) : piped(textOf(value), replacing('isoTime'));
}

export function formatted(of: Value, pattern: string, zone: string): Value {
  const filter = `date(${quote(javaPattern(pattern))}, timeZone=${quote(javaZone(zone))})`;
  return { code: piped(readable(of), filter), type: 'text' };
}

export function moved(of: Value, amount: Value, unit: DateUnit, zone: string): Value {
  const timeZone = `timeZone=${quote(javaZone(zone))}`;
  const count = Number.isInteger(amount.constant) ? amount.code : textOf(amount);
  // Kestra adds days by the calendar of the value's own offset, so the value is moved to the zone first.
  const isInZone = ['SECONDS', 'MINUTES', 'HOURS'].includes(unit) || (of === NOW && javaZone(zone) === 'UTC');
  const toZone = isInZone ? [] : [`date('iso_zoned_date_time', ${timeZone})`];
  return {
    code: piped(readable(of), ...toZone, `dateAdd(${count}, '${unit}', ${timeZone})`),
    type: 'text',
    isDate: true,
  };
}
