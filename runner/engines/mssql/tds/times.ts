import { NANOS_PER_DAY, NANOS_PER_SECOND, toDays, TWO_32, type Vector } from '../../../batch/index.js';
import { MalformedReply } from './cursor.js';
import { clockSize, type TypeInfo } from './type-info.js';

export const FIRST_DAY = toDays(1, 1, 1);
export const LAST_DAY = toDays(9999, 12, 31);
/** `datetime` and `smalldatetime` count days from this one. */
export const DAY_1900 = toDays(1900, 1, 1);
export const LARGEST_OFFSET = 14 * 3600;

export const NANOS_PER_MINUTE = 60 * NANOS_PER_SECOND;
/** `datetime` counts three-hundredths of a second, and shows them to the nearest millisecond. */
export const NANOS_PER_TICK = NANOS_PER_SECOND / 300;

export function readDay(view: DataView, at: number): number {
  const day = FIRST_DAY + (view.getUint32(at, true) & 0xffffff);
  if (day > LAST_DAY) throw new MalformedReply('a date past the year 9999');
  return day;
}

export function writeDay(view: DataView, at: number, day: number): void {
  view.setInt32(at, day - FIRST_DAY, true);
}

function withinDay(nanos: number): number {
  if (nanos >= NANOS_PER_DAY) throw new MalformedReply('a time past midnight');
  return nanos;
}

type TimeCodec = (view: DataView, at: number, vector: Vector, row: number) => void;

/**
 * `time`, `datetime2` and `datetimeoffset` are sent as a time of day, then a day and an offset if the type has them.
 * The time and day of a `datetimeoffset` are in UTC.
 */
export function clockDecoder({ layout, scale }: TypeInfo): TimeCodec {
  const size = clockSize(scale);
  const unit = 10 ** (9 - scale);
  return (view, at, { words, numbers }, row) => {
    const low = view.getUint32(at, true);
    numbers[row] = withinDay(
      (size === 3 ? low & 0xffffff : size === 4 ? low : view.getUint8(at + 4) * TWO_32 + low) * unit,
    );
    if (layout === 'time') return;
    words[row * 2] = readDay(view, at + size);
    words[row * 2 + 1] = layout === 'datetime2' ? 0 : view.getInt16(at + size + 3, true) * 60;
    if (Math.abs(words[row * 2 + 1]) > LARGEST_OFFSET) throw new MalformedReply('an offset past 14 hours');
  };
}

/** The encoder may write a few bytes past the end of the value. */
export function clockEncoder({ layout, scale }: TypeInfo): TimeCodec {
  const size = clockSize(scale);
  const unit = 10 ** (9 - scale);
  return (view, at, { words, numbers }, row) => {
    const count = numbers[row] / unit;
    view.setUint32(at, count, true);
    view.setUint8(at + 4, count / TWO_32);
    if (layout !== 'time') writeDay(view, at + size, words[row * 2]);
    if (layout === 'datetimeoffset') view.setInt16(at + size + 3, words[row * 2 + 1] / 60, true);
  };
}

export function datetimeDecoder({ size }: TypeInfo): TimeCodec {
  return (view, at, { words, numbers }, row) => {
    const day = DAY_1900 + (size === 4 ? view.getUint16(at, true) : view.getInt32(at, true));
    if (day < FIRST_DAY || day > LAST_DAY) throw new MalformedReply('a date outside the calendar');
    words[row * 2] = day;
    numbers[row] = withinDay(
      size === 4
        ? view.getUint16(at + 2, true) * NANOS_PER_MINUTE
        : Math.round((view.getUint32(at + 4, true) * 10) / 3) * 1e6,
    );
  };
}

export function datetimeEncoder({ size }: TypeInfo): TimeCodec {
  return (view, at, { words, numbers }, row) => {
    view.setInt32(at, words[row * 2] - DAY_1900, true);
    if (size === 4) view.setUint16(at + 2, numbers[row] / NANOS_PER_MINUTE, true);
    else view.setUint32(at + 4, Math.round(numbers[row] / NANOS_PER_TICK), true);
  };
}
