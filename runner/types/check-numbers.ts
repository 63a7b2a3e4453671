import {
  allZeros,
  approximateInteger,
  findPoint,
  fromUnits,
  isSpecialDecimal,
  MINUS,
  POINT,
  toUnits,
  ZERO,
} from '../batch/index.js';
import type { DecimalType, FloatType, IntegerType } from './column.js';
import { type ColumnStep, dropOutOfRange, type Judge } from './loss.js';
import { inPlace, repairing } from './steps.js';

export function checkInteger({ min, max, orZero }: IntegerType, judge: Judge): ColumnStep {
  return (vector, rows) => {
    for (let row = 0; row < rows; row++) {
      const value = approximateInteger(vector.words, row);
      if ((value < min || value > max) && vector.valid[row] && !(orZero && value === 0)) {
        dropOutOfRange(judge, vector, row);
      }
    }
    return vector;
  };
}

export function checkDecimal(type: DecimalType, judge: Judge): ColumnStep {
  const { precision, scale, unsigned, specials } = type;
  const [minUnits, maxUnits] = type.units?.map(BigInt) ?? [];
  const safeDigits = scale < 0 ? -1 : precision - scale - (maxUnits === undefined ? 0 : 1);
  const outOfRange = (row: number): null => {
    judge.loss('outofrange', row, 'is out of range');
    return null;
  };
  return repairing(
    ({ bytes }, start, end) => {
      const negative = bytes[start] === MINUS;
      if (isSpecialDecimal(bytes, end) || (negative && unsigned)) return false;
      const first = negative ? start + 1 : start;
      // Most values have exactly the column's decimals.
      const point =
        scale > 0 && end - scale > first && bytes[end - scale - 1] === POINT
          ? end - scale - 1
          : findPoint(bytes, first, end);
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
