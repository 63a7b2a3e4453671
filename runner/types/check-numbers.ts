import {
  allZeros,
  approximateInteger,
  findPoint,
  fromUnits,
  isSpecialDecimal,
  MINUS,
  POINT,
  toUnits,
  type Vector,
  ZERO,
} from '../batch/index.js';
import type { DecimalType, FloatType, IntegerType } from './column.js';
import { type ColumnStep, dropOutOfRange, type Judge } from './loss.js';
import { inPlace, repairing } from './steps.js';

/** The first row from `first` on whose value is out of range, or `rows`. */
function nextOutside(words: Int32Array, first: number, rows: number, min: number, max: number): number {
  for (let row = first; row < rows; row++) {
    const value = approximateInteger(words, row);
    if (value < min || value > max) return row;
  }
  return rows;
}

export function checkInteger({ min, max, orZero }: IntegerType, judge: Judge): ColumnStep {
  return (vector, rows) => {
    const { valid, words } = vector;
    for (let row = 0; (row = nextOutside(words, row, rows, min, max)) < rows; row++)
      if (valid[row] && !(orZero && approximateInteger(words, row) === 0)) dropOutOfRange(judge, vector, row);
    return vector;
  };
}

/** Most values have exactly the column's decimals, and so their length shows that they fit. */
function fitAtAGlance(
  { valid, offsets, data: { bytes } }: Vector,
  rows: number,
  wholeDigits: number,
  scale: number,
  unsigned: boolean,
): boolean {
  if (scale < 0) return false;
  const tail = scale > 0 ? scale + 1 : 0;
  for (let row = 0; row < rows; row++) {
    if (valid[row] === 0) continue;
    const start = offsets[row];
    const end = offsets[row + 1];
    const point = end - tail;
    if (point <= start || point - start > wholeDigits || (unsigned && bytes[start] === MINUS)) return false;
    if (scale > 0 ? bytes[point] !== POINT : isSpecialDecimal(bytes, end) || findPoint(bytes, start, end) < end)
      return false;
  }
  return true;
}

export function checkDecimal(type: DecimalType, judge: Judge): ColumnStep {
  const { precision, scale, unsigned, specials } = type;
  const [minUnits, maxUnits] = type.units?.map(BigInt) ?? [];
  const safeDigits = scale < 0 ? -1 : precision - scale - (maxUnits === undefined ? 0 : 1);
  const outOfRange = (row: number): null => {
    judge.loss('outofrange', row, 'is out of range');
    return null;
  };
  const check = repairing(
    ({ bytes }, start, end) => {
      const negative = bytes[start] === MINUS;
      if (isSpecialDecimal(bytes, end) || (negative && unsigned)) return false;
      const first = negative ? start + 1 : start;
      const point = findPoint(bytes, first, end);
      return (bytes[first] === ZERO ? 0 : point - first) <= safeDigits && allZeros(bytes, point + 1 + scale, end);
    },
    (value, row) => {
      const text = value.toString('latin1');
      if (isSpecialDecimal(value, value.length)) {
        return specials === 'all' || (specials === 'nan' && text === 'NaN') ? value : outOfRange(row);
      }
      const { units, exact } = toUnits(text, scale);
      const size = units < 0n ? -units : units;
      const tooLarge =
        maxUnits === undefined ? size.toString().length > precision : units < minUnits || units > maxUnits;
      if (tooLarge || (unsigned && units < 0n)) return outOfRange(row);
      if (exact) return value;
      judge.loss('round', row, 'would be rounded');
      return Buffer.from(fromUnits(units, scale));
    },
  );
  return (vector, rows) =>
    fitAtAGlance(vector, rows, safeDigits, scale, unsigned === true) ? vector : check(vector, rows);
}

/**
 * A server that rounds by floating-point arithmetic can be one bit off the decimal, so its own result is accepted too.
 */
function toScale(value: number, scale: number): number {
  const whole = Math.floor(value);
  const servers = whole + Math.round((value - whole) * 10 ** scale) / 10 ** scale;
  return servers === value ? value : Number(value.toFixed(scale));
}

export function checkFloat(type: FloatType, judge: Judge): ColumnStep {
  return inPlace((vector, row) => {
    const value = vector.numbers[row];
    if (!Number.isFinite(value)) {
      if (!type.specials) dropOutOfRange(judge, vector, row);
      return;
    }
    let stored = type.scale === undefined ? value : toScale(value, type.scale);
    if (type.bits === 32) stored = Math.fround(stored);
    if (stored === 0 && type.unsignedZero) stored = 0;
    if (!Number.isFinite(stored) || (type.unsigned && stored < 0)) {
      dropOutOfRange(judge, vector, row);
    } else if (!Object.is(stored, value)) {
      judge.loss('round', row, value === 0 ? 'would lose its sign' : 'would be rounded');
      vector.numbers[row] = stored;
    }
  });
}
