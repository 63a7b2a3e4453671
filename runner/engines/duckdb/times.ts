import {
  type ByteSink,
  INFINITE_FUTURE,
  INFINITE_PAST,
  MINUS,
  NANOS_PER_DAY,
  NANOS_PER_SECOND,
  TimeParser,
  TWO_32,
  type Vector,
  writeTime,
} from '../../batch/index.js';
import { parseDuration } from '../../codec/index.js';

/*
 * A timestamp is a 64-bit count of ticks since 1970. The ticks in a day are a power of two times an odd number.
 * Counting in units of that power of two keeps every intermediate value below 2^53, and so exact without BigInt.
 */

export interface Clock {
  digits: number;
  tickNanos: number;
  shift: number;
  unitsPerDay: number;
}

function clock(digits: number): Clock {
  const shift = 7 + digits;
  return { digits, tickNanos: 10 ** (9 - digits), shift, unitsPerDay: (86_400 * 10 ** digits) / 2 ** shift };
}

export const CLOCKS: Record<string, Clock> = {
  TIMESTAMP_S: clock(0),
  TIMESTAMP_MS: clock(3),
  TIMESTAMP: clock(6),
  TIMESTAMP_TZ: clock(6),
  TIMESTAMP_NS: clock(9),
  TIMESTAMP_TZ_NS: clock(9),
};

/** DuckDB stores infinity as the greatest 64-bit integer, and -infinity as its negative. */
export function decodeTimestamp(clock: Clock, view: DataView, at: number, vector: Vector, row: number): void {
  const { shift, unitsPerDay, tickNanos } = clock;
  const low = view.getUint32(at, true);
  const high = view.getInt32(at + 4, true);
  if ((high === INFINITE_FUTURE && low === 0xffffffff) || (high === INFINITE_PAST && low === 1)) {
    vector.words[row * 2] = high;
    vector.numbers[row] = 0;
    return;
  }
  const units = high * (1 << (32 - shift)) + (low >>> shift);
  const days = Math.floor(units / unitsPerDay);
  vector.words[row * 2] = days;
  vector.numbers[row] = ((units - days * unitsPerDay) * (1 << shift) + (low & ((1 << shift) - 1))) * tickNanos;
}

export function encodeTimestamp(clock: Clock, days: number, nanos: number, view: DataView, at: number): void {
  if (days === INFINITE_FUTURE || days === INFINITE_PAST) {
    view.setInt32(at, days > 0 ? -1 : 1, true);
    view.setInt32(at + 4, days, true);
    return;
  }
  const unit = 1 << clock.shift;
  const unitsPerHighWord = TWO_32 / unit;
  const ticks = nanos / clock.tickNanos;
  const unitsIntoDay = Math.floor(ticks / unit);
  const units = days * clock.unitsPerDay + unitsIntoDay;
  const high = Math.floor(units / unitsPerHighWord);
  view.setUint32(at, (units - high * unitsPerHighWord) * unit + (ticks - unitsIntoDay * unit), true);
  view.setInt32(at + 4, high, true);
}

/** Returns the type's last finite instant, as nanoseconds into its last day. */
export const lastNanosOf = ({ digits }: Clock): number => (digits === 9 ? 85_636_854_775_806 : 14_454_775_806_000);

/* A TIMETZ has the microseconds in its high 40 bits, and in its low 24 the seconds west of the easternmost offset. */

const LARGEST_OFFSET = 16 * 3600 - 1;
const ZONED_TIME = /^(\d[\d:.]*)(?:Z|([+-])(\d\d)(?::?([0-5]\d)(?::([0-5]\d))?)?)$/;
const parser = new TimeParser();

export function printZonedTime(view: DataView, at: number, sink: ByteSink): void {
  const low = view.getUint32(at, true);
  const offset = LARGEST_OFFSET - (low & 0xffffff);
  const size = Math.abs(offset);
  writeTime(sink, (view.getUint32(at + 4, true) * 256 + (low >>> 24)) * 1000);
  sink.markAndPair(offset < 0 ? MINUS : 0x2b, Math.floor(size / 3600));
  if (size % 3600 !== 0) sink.markAndPair(0x3a, Math.floor(size / 60) % 60);
  if (size % 60 !== 0) sink.markAndPair(0x3a, size % 60);
}

export interface Parsed {
  /**
   * The value's two or four 32-bit words as a vector stores them, lowest first. Absent if the value is out of range.
   */
  words?: number[];
  rounded: boolean;
}

export function parseZonedTime(text: string): Parsed | undefined {
  const [, time = '', sign, hours = 0, minutes = 0, seconds = 0] = ZONED_TIME.exec(text.trim()) ?? [];
  if (!parser.time(Buffer.from(time), 0, time.length)) return undefined;
  const size = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  const micros = Math.round(parser.nanos / 1000);
  const words = [(micros % 256) * 2 ** 24 + LARGEST_OFFSET + (sign === '-' ? size : -size), Math.floor(micros / 256)];
  const fits = size <= LARGEST_OFFSET && parser.nanos <= NANOS_PER_DAY;
  return { words: fits ? words : undefined, rounded: parser.cut || micros * 1000 !== parser.nanos };
}

/* An INTERVAL is 32 bits of months, 32 of days and 64 of microseconds. It is printed with a sign on each part. */

const SECOND = 1_000_000n;

export function printInterval(view: DataView, at: number, sink: ByteSink): void {
  const part = (count: number, unit: string): string => (count === 0 ? '' : `${count}${unit}`);
  const months = view.getInt32(at, true);
  const micros = view.getBigInt64(at + 8, true);
  const minutes = Number(micros / (60n * SECOND));
  const rest = Number(micros % (60n * SECOND));
  const date = part(Math.trunc(months / 12), 'Y') + part(months % 12, 'M') + part(view.getInt32(at + 4, true), 'D');
  // A whole number of microseconds below a minute prints exactly as a double, and without an exponent.
  const time =
    part(Math.trunc(minutes / 60), 'H') + part(minutes % 60, 'M') + part(rest / (NANOS_PER_SECOND / 1000), 'S');
  sink.ascii(date || time ? `P${date}${time && `T${time}`}` : 'PT0S');
}

export function parseInterval(text: string): Parsed | undefined {
  const duration = parseDuration(text);
  if (!duration) return undefined;
  const { months, days, seconds, nanos, cut } = duration;
  const micros = seconds * SECOND + (nanos + (nanos < 0n ? -500n : 500n)) / 1000n;
  const words = [months, days, BigInt.asIntN(32, micros), micros >> 32n];
  const fits = words.every((word) => BigInt.asIntN(32, word) === word);
  return { words: fits ? words.map(Number) : undefined, rounded: cut || nanos % 1000n !== 0n };
}
