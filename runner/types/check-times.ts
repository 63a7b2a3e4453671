import {
  isImpossibleDate,
  isRealDate,
  NANOS_PER_DAY,
  NANOS_PER_SECOND,
  type Vector,
  ZERO_DATE,
} from '../batch/index.js';
import type { Calendar, DateType, TimestampType, TimeType } from './column.js';
import { type ColumnStep, dropOutOfRange, type Judge } from './loss.js';
import { inPlace } from './steps.js';

function checkDay(type: Calendar, judge: Judge, vector: Vector, row: number): void {
  const days = vector.words[row * 2];
  if (days >= type.minDay && days <= type.maxDay) return;
  if (isImpossibleDate(days)) {
    const isZero = days === ZERO_DATE && vector.numbers[row] === 0;
    if (type.holdsImpossible === 'all' || (type.holdsImpossible === 'zero' && isZero)) return;
    judge.loss('zerodate', row, 'is not a real date');
    vector.valid[row] = 0;
  } else if (isRealDate(days) || !type.holdsInfinity) {
    dropOutOfRange(judge, vector, row);
  }
}

function checkFraction(unit: number, judge: Judge, vector: Vector, row: number, tick = unit): void {
  const nanos = vector.numbers[row];
  if (tick === unit && Math.floor(nanos / unit) * unit === nanos) return;
  const stored = Math.sign(nanos) * Math.round((Math.round(Math.abs(nanos) / tick) * tick) / unit) * unit;
  if (stored === nanos) return;
  const reason =
    tick === unit
      ? 'has more fractional seconds than the column keeps'
      : "falls between two steps of the column's clock";
  judge.loss('round', row, reason);
  vector.numbers[row] = stored;
}

/** Moves whole days from the time of day into the date. */
export function carryDays(vector: Vector, row: number): void {
  const days = Math.floor(vector.numbers[row] / NANOS_PER_DAY);
  if (days === 0 || !isRealDate(vector.words[row * 2])) return;
  vector.words[row * 2] += days;
  vector.numbers[row] -= days * NANOS_PER_DAY;
}

export function checkDate(type: DateType, judge: Judge): ColumnStep {
  const { minDay, maxDay } = type;
  return (vector, rows) => {
    const { valid, words, numbers } = vector;
    for (let row = 0; row < rows; row++) {
      if (valid[row] === 0) continue;
      if (numbers[row] !== 0) {
        judge.loss('timeofday', row, 'has a time of day');
        numbers[row] = 0;
      }
      if (words[row * 2] < minDay || words[row * 2] > maxDay) checkDay(type, judge, vector, row);
    }
    return vector;
  };
}

/** Whether every value lies within the days, and is a whole number of units into its day. */
function allWithin(
  { valid, words, numbers }: Vector,
  rows: number,
  firstDay: number,
  lastDay: number,
  unit: number,
): boolean {
  for (let row = 0; row < rows; row++) {
    const days = words[row * 2];
    const nanos = numbers[row];
    const isWhole = nanos >= 0 && nanos < NANOS_PER_DAY && Math.floor(nanos / unit) * unit === nanos;
    if (!(isWhole && days >= firstDay && days <= lastDay) && valid[row] !== 0) return false;
  }
  return true;
}

export function checkTimestamp(type: TimestampType, judge: Judge): ColumnStep {
  const unit = 10 ** (9 - type.fractionDigits);
  const { minSecond = -Infinity, maxSecond = Infinity } = type;
  const check = inPlace((vector, row) => {
    checkFraction(unit, judge, vector, row, type.tickNanos);
    carryDays(vector, row);
    const days = vector.words[row * 2];
    const second = days * 86_400 + Math.floor(vector.numbers[row] / NANOS_PER_SECOND);
    if ((second < minSecond || second > maxSecond) && isRealDate(days)) dropOutOfRange(judge, vector, row);
    else checkDay(type, judge, vector, row);
  });
  if (type.tickNanos !== undefined) return check;
  // Every second of these days is in range.
  const firstDay = Math.max(type.minDay, Math.ceil(minSecond / 86_400));
  const lastDay = Math.min(type.maxDay, Math.floor(maxSecond / 86_400) - 1);
  return (vector, rows) => (allWithin(vector, rows, firstDay, lastDay, unit) ? vector : check(vector, rows));
}

export function checkTime(type: TimeType, judge: Judge): ColumnStep {
  const unit = 10 ** (9 - type.fractionDigits);
  return inPlace((vector, row) => {
    checkFraction(unit, judge, vector, row);
    const nanos = vector.numbers[row];
    if (nanos < type.minNanos || nanos > type.maxNanos) dropOutOfRange(judge, vector, row);
  });
}
