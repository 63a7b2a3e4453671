import {
  type ByteSink,
  isRealDate,
  MINUS,
  NANOS_PER_DAY,
  NANOS_PER_SECOND,
  type Vector,
  writeTimestamp,
} from '../batch/index.js';
import type { ColumnType, TimestampType } from './column.js';
import type { ColumnStep, Judge } from './loss.js';
import { inPlace } from './steps.js';

/* Some timestamp types keep an offset or a region beside the instant. This file prints and converts them. */

export function keptOf(type: ColumnType): TimestampType['keeps'] {
  return type.kind === 'timestamp' ? type.keeps : undefined;
}

/** Returns the day and the time in the value's own zone. */
export function wallClock({ words, numbers }: Vector, row: number): { days: number; nanos: number } {
  const nanos = numbers[row] + words[row * 2 + 1] * NANOS_PER_SECOND;
  const carried = Math.floor(nanos / NANOS_PER_DAY);
  return { days: words[row * 2] + carried, nanos: nanos - carried * NANOS_PER_DAY };
}

/** Prints a value such as `2024-02-29 12:00:00+05:45`, followed by any region in brackets, as in RFC 9557. */
export function printZoned(vector: Vector, row: number, sink: ByteSink, withRegion: boolean): void {
  const { days, nanos } = wallClock(vector, row);
  const offset = vector.words[row * 2 + 1];
  const size = Math.abs(offset);
  writeTimestamp(sink, days, nanos, 'timestamp');
  const era = sink.bytes[sink.length - 1] === 0x43 ? ' BC' : '';
  sink.length -= era.length;
  sink.markAndPair(offset < 0 ? MINUS : 0x2b, Math.floor(size / 3600));
  sink.markAndPair(0x3a, Math.floor(size / 60) % 60);
  if (size % 60 !== 0) sink.markAndPair(0x3a, size % 60);
  sink.ascii(era);
  if (withRegion && vector.offsets[row + 1] > vector.offsets[row]) sink.utf8(`[${vector.bytesAt(row).toString()}]`);
}

/** Tells the judge of each value whose offset or region the target would not keep. A value without a zone is in UTC. */
export function changeOffset(from: ColumnType, to: ColumnType, judge: Judge): ColumnStep[] {
  const [had, kept] = [keptOf(from), keptOf(to)];
  if (had === kept) return [];
  return [
    inPlace((vector, row) => {
      const region = had === 'region' ? vector.bytesAt(row).toString() : '';
      if (!had) vector.words[row * 2 + 1] = 0;
      else if (region && region !== 'UTC') judge.loss('offset', row, 'names a region, which the column does not keep');
      else if (!kept && vector.words[row * 2 + 1] !== 0 && isRealDate(vector.words[row * 2])) {
        judge.loss('offset', row, 'has an offset from UTC, which the column does not keep (a text column would)');
      }
    }),
  ];
}
