import { NANOS_PER_DAY, toCivil, toDays } from '../../runner/batch/calendar.js';
import { type Calendar, type ColumnType, type TimestampType, integerOfBits } from '../../runner/types/column.js';

const SIGNED_BITS = [8, 16, 32, 64];
const YEARS: Calendar = { minDay: toDays(1, 1, 1), maxDay: toDays(9999, 12, 31) };

const timestamp = (fractionDigits: number, zone: 'none' | 'utc'): TimestampType => ({
  kind: 'timestamp',
  fractionDigits,
  zone,
  ...YEARS,
});

/** Sample types of each kind, with a size on either side of each limit at which an engine chooses another type. */
export const NEUTRAL_SAMPLES: ColumnType[] = [
  { kind: 'boolean' },
  ...SIGNED_BITS.map((bits) => integerOfBits(bits)),
  { kind: 'decimal', precision: 12, scale: 2 },
  { kind: 'decimal', precision: 60, scale: 0 },
  { kind: 'decimal', precision: 90, scale: 2 },
  { kind: 'decimal', precision: 1000, scale: 500, unconstrained: true },
  { kind: 'float', bits: 32 },
  { kind: 'float', bits: 64 },
  { kind: 'text', maxChars: 20, padded: true },
  { kind: 'text', maxChars: 20 },
  { kind: 'text', maxChars: 20_000 },
  { kind: 'text' },
  { kind: 'text', labels: ['new', 'paid'] },
  { kind: 'binary', maxBytes: 20 },
  { kind: 'binary' },
  { kind: 'bits', maxBits: 20, fixed: true },
  { kind: 'bits' },
  { kind: 'date', ...YEARS },
  timestamp(3, 'none'),
  timestamp(9, 'none'),
  timestamp(3, 'utc'),
  { ...timestamp(3, 'utc'), keeps: 'offset' },
  { kind: 'time', fractionDigits: 3, minNanos: 0, maxNanos: NANOS_PER_DAY },
  { kind: 'time', fractionDigits: 3, minNanos: -NANOS_PER_DAY, maxNanos: NANOS_PER_DAY },
  { kind: 'interval', fractionDigits: 6 },
  { kind: 'uuid' },
  { kind: 'json' },
  { kind: 'json', parsed: true },
  { kind: 'array' },
  { kind: 'array', ofFloat32: true },
  { kind: 'geometry' },
];

const sized = (name: string, size: number | undefined): string => (size === undefined ? name : `${name}(${size})`);

/** The name of a neutral type, as docs/values.md explains it. */
export function neutralName(type: ColumnType): string {
  switch (type.kind) {
    case 'integer':
      return `int${SIGNED_BITS.find((bits) => type.max < 2 ** (bits - 1)) ?? 64}`;
    case 'decimal':
      return type.unconstrained ? 'decimal' : `decimal(${type.precision},${type.scale})`;
    case 'float':
      return `float${type.bits}`;
    case 'text':
      return type.labels ? 'enum' : sized(type.padded ? 'char' : 'text', type.maxChars);
    case 'binary':
      return sized('binary', type.maxBytes);
    case 'bits':
      return sized('bits', type.maxBits);
    case 'timestamp': {
      const name = sized(type.zone === 'utc' ? 'instant' : 'timestamp', type.fractionDigits);
      return type.keeps ? `${name} with ${type.keeps}` : name;
    }
    case 'time':
      return sized(type.minNanos < 0 ? 'signed time' : 'time', type.fractionDigits);
    case 'json':
      return type.parsed ? 'parsed json' : 'json';
    case 'array':
      return type.ofFloat32 ? 'float32 array' : 'array';
    default:
      return type.kind;
  }
}

const SECONDS_PER_DAY = 86_400;

function yearOf(day: number): string {
  const date = { year: 0, month: 0, day: 0 };
  toCivil(day, date);
  return date.year > 0 ? String(date.year) : `${1 - date.year} BC`;
}

function years(type: Calendar & Pick<TimestampType, 'minSecond' | 'maxSecond'>): string {
  const { minSecond = -Infinity, maxSecond = Infinity } = type;
  const first = Math.max(type.minDay, Math.floor(minSecond / SECONDS_PER_DAY));
  const last = Math.min(type.maxDay, Math.floor(maxSecond / SECONDS_PER_DAY));
  return `${yearOf(first)} to ${yearOf(last)}${type.holdsInfinity ? ', and the infinities' : ''}`;
}

const figure = (value: number): string => value.toLocaleString('en-US', { useGrouping: 'min2' });
const bitsOf = ([min, max]: [string, string]): number => (BigInt(max) - BigInt(min)).toString(2).length;

/** The limits on a column's values that its neutral name does not show. */
export function rangeOf(type: ColumnType): string {
  switch (type.kind) {
    case 'integer': {
      const isPlain = SIGNED_BITS.some((bits) => type.min === -(2 ** (bits - 1))) || !Number.isSafeInteger(type.max);
      return isPlain ? '' : `${figure(type.min)} to ${figure(type.max)}${type.orZero ? ', and 0' : ''}`;
    }
    case 'decimal':
      if (type.units) return `${type.unsigned ? 'Unsigned, in' : 'In'} ${bitsOf(type.units)} bits`;
      return type.specials ? `Also NaN${type.specials === 'all' ? ' and the infinities' : ''}` : '';
    case 'float':
      return type.specials ? 'Also NaN and the infinities' : '';
    case 'text':
      return type.maxBytes ? `${figure(type.maxBytes)} bytes` : '';
    case 'date':
    case 'timestamp':
      return years(type);
    case 'json':
      return type.maxDepth ? `${type.maxDepth} levels` : '';
    default:
      return '';
  }
}
