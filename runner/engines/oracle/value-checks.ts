import { fromUnits, isImpossibleDate, plainDecimal, toUnits } from '../../batch/index.js';
import { checkUnits } from '../../codec/index.js';
import {
  type Column,
  type ColumnStep,
  dropOutOfRange,
  inPlace,
  jsonTokens,
  type Judge,
  repairing,
  type TextType,
  wallClock,
} from '../../types/index.js';
import { DAY, parseInterval, sizeOf, toIso } from './intervals.js';
import { digitsKept, digitsOf, isInRange } from './numbers.js';
import { isJulianLeapDay, isMissingDay } from './timestamps.js';
import { codecOf, sizesOf } from './types.js';

/* Checks for the changes that Oracle makes to values which their neutral types allow. */

const SURE_DIGITS = 38;
const WESTMOST_OFFSET = -12 * 3600;
const EASTMOST_OFFSET = 14 * 3600;

/** FLOAT, and NUMBER without a precision, keep a fixed number of significant digits wherever the decimal point is. */
function checkDigits({ native }: Column, judge: Judge): ColumnStep {
  const most = native.startsWith('FLOAT') ? Math.ceil(sizesOf(native)[0] * 0.30103) : Infinity;
  return repairing(
    (_, start, end) => end - start <= Math.min(most, SURE_DIGITS),
    (value, row) => {
      const text = value.toString('latin1');
      const { digits, exponent } = digitsOf(text);
      const kept = Math.min(most, digitsKept(exponent));
      const scale = kept - 1 - exponent;
      const stored = digits.length <= kept ? text : fromUnits(toUnits(text, scale).units, scale);
      if (!isInRange(digitsOf(stored))) {
        judge.loss('outofrange', row, 'is out of range');
        return null;
      }
      if (stored === text) return value;
      judge.loss('round', row, 'would be rounded');
      return Buffer.from(stored);
    },
  );
}

function checkEmpty(judge: Judge): ColumnStep {
  return repairing(
    (_, start, end) => end > start,
    (_, row) => {
      judge.loss('empty', row, 'is empty, which Oracle stores as NULL');
      return null;
    },
  );
}

/** Oracle would change a day that its calendar skips into 1582-10-15, so such a day is reported as a loss. */
function checkCalendar(judge: Judge): ColumnStep {
  return inPlace((vector, row) => {
    const days = vector.words[row * 2];
    if (!isImpossibleDate(days)) {
      if (!isMissingDay(days)) return;
      judge.loss('outofrange', row, "is a day that Oracle's calendar lacks");
    } else {
      if (isJulianLeapDay(days)) return;
      judge.loss('zerodate', row, 'is not a real date');
    }
    vector.valid[row] = 0;
  });
}

function checkOffset(judge: Judge): ColumnStep {
  return inPlace((vector, row) => {
    const offset = vector.words[row * 2 + 1];
    const hasRegion = vector.offsets[row + 1] > vector.offsets[row];
    if (!hasRegion && (offset % 60 !== 0 || offset < WESTMOST_OFFSET || offset > EASTMOST_OFFSET)) {
      judge.loss('offset', row, 'has an offset that Oracle does not keep');
      vector.words[row * 2 + 1] = 0;
    }
    if (isMissingDay(wallClock(vector, row).days)) dropOutOfRange(judge, vector, row);
  });
}

function checkInterval({ native, codec }: Column, judge: Judge): ColumnStep {
  const [leadingDigits, fractionDigits = 9] = sizesOf(native);
  const unit = 10n ** BigInt(9 - fractionDigits);
  const limit = 10n ** BigInt(leadingDigits) * (codec === 'months' ? 12n : DAY);
  return repairing(
    () => false,
    (value, row) => {
      const interval = parseInterval(value.toString());
      if (!interval || (codec === 'months' ? interval.nanos : interval.months) !== 0n) {
        const parts = codec === 'months' ? 'years and months' : 'days and time, to the nanosecond,';
        judge.refuse(row, `is not an ISO 8601 interval of ${parts} alone`);
        return null;
      }
      const size = ((sizeOf(interval.nanos) + unit / 2n) / unit) * unit;
      if (size + sizeOf(interval.months) >= limit) {
        judge.loss('outofrange', row, 'is out of range');
        return null;
      }
      if (size === sizeOf(interval.nanos)) return value;
      judge.loss('round', row, 'has more fractional seconds than the column keeps');
      return Buffer.from(toIso({ months: 0n, nanos: interval.nanos < 0n ? -size : size }));
    },
  );
}

/** The JSON type stores its numbers as NUMBER. */
function checkJsonNumbers(judge: Judge): ColumnStep {
  const changes = ([token]: RegExpExecArray): boolean => {
    if (!/^-?\d/.test(token)) return false;
    const plain = plainDecimal(token);
    return plain === undefined || digitsOf(plain).digits.length > SURE_DIGITS || !isInRange(digitsOf(plain));
  };
  return inPlace((vector, row) => {
    if ([...jsonTokens(vector.bytesAt(row).toString())].some(changes))
      judge.loss('coerce', row, 'holds a number that Oracle would round');
  });
}

export function valueChecks(column: Column, judge: Judge): ColumnStep[] {
  const { type } = column;
  // A padded column takes an empty value as its padding, and a LOB can be empty.
  const empty = type.kind === 'text' && type.padded ? [] : [checkEmpty(judge)];
  switch (codecOf(column)) {
    case 'number':
      return type.kind === 'decimal' && type.unconstrained ? [checkDigits(column, judge)] : [];
    case 'date':
    case 'timestamp':
    case 'local':
      return [checkCalendar(judge)];
    case 'zoned':
      return [checkCalendar(judge), checkOffset(judge)];
    case 'months':
    case 'seconds':
      return [checkInterval(column, judge)];
    case 'ntext':
      return [checkUnits(type as TextType, judge), ...empty];
    case 'text':
    case 'rowid':
    case 'raw':
    case 'long':
    case 'longraw':
    case 'xml':
      return empty;
    case 'json':
      return [checkJsonNumbers(judge)];
    default:
      return [];
  }
}
