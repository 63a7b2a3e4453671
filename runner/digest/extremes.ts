import {
  isSpecialDecimal,
  MINUS,
  POINT,
  SAFE_DIGITS,
  type Vector,
  withoutTrailingZeros,
  ZERO,
} from '../batch/index.js';
import { shorten } from '../errors.js';
import { textOf } from '../types/index.js';
import type { ValueForm } from './values.js';

/*
 * Finds a column's least and greatest value. Servers do not agree on the order of text, so text is ranked by its
 * length.
 */

export interface Extreme {
  rank: number;
  /** Decides between values of equal rank. */
  tieBreak: number;
  text: string;
}

export type ValueRange = [least: Extreme, greatest: Extreme];

/** Holds the rank and the tie-break of each row of a vector. A rank of NaN leaves the row out. */
interface Ranking {
  ranks: Float64Array;
  tieBreaks: Float64Array;
}

/** Each type has a loop of its own, which saves two calls for each value. It may give anything for a NULL. */
type Ranker = (vector: Vector, rows: number, ranking: Ranking) => void;

const rankIntegers: Ranker = ({ words }, rows, { ranks, tieBreaks }) => {
  for (let row = 0; row < rows; row++) {
    ranks[row] = words[row * 2 + 1];
    tieBreaks[row] = words[row * 2] >>> 0;
  }
};

const rankNumbers: Ranker = ({ numbers }, rows, { ranks }) => ranks.set(numbers.subarray(0, rows));

const rankDates: Ranker = ({ words }, rows, { ranks }) => {
  for (let row = 0; row < rows; row++) ranks[row] = words[row * 2];
};

const rankTimestamps: Ranker = (vector, rows, ranking) => {
  rankDates(vector, rows, ranking);
  ranking.tieBreaks.set(vector.numbers.subarray(0, rows));
};

const rankLengths: Ranker = ({ offsets }, rows, { ranks }) => {
  for (let row = 0; row < rows; row++) ranks[row] = offsets[row + 1] - offsets[row];
};

function nearestDouble(bytes: Buffer, start: number, end: number): number {
  if (end - start > SAFE_DIGITS || isSpecialDecimal(bytes, end)) return Number(bytes.toString('latin1', start, end));
  const isNegative = bytes[start] === MINUS;
  let units = 0;
  let divisor = 1;
  let at = isNegative ? start + 1 : start;
  for (; at < end && bytes[at] !== POINT; at++) units = units * 10 + (bytes[at] - ZERO);
  for (at++; at < end; at++, divisor *= 10) units = units * 10 + (bytes[at] - ZERO);
  return (isNegative ? -units : units) / divisor;
}

function furtherDigits(decimal: Buffer): number {
  const text = decimal.toString('latin1');
  return Number(`${text.startsWith('-') ? '-' : ''}0.${text.replace(/\D/g, '').slice(SAFE_DIGITS - 2)}0`);
}

/** A tie-break costs several strings, so only a long value with the lowest or the highest rank gets one. */
const rankDecimals: Ranker = (vector, rows, { ranks, tieBreaks }) => {
  const { valid, offsets, data } = vector;
  for (let row = 0; row < rows; row++)
    ranks[row] = valid[row] === 0 ? NaN : nearestDouble(data.bytes, offsets[row], offsets[row + 1]);
  tieBreaks.fill(0, 0, rows);
  const [lowest, highest] = extremeRows(valid, rows, { ranks, tieBreaks }).map((row) => ranks[row]);
  for (let row = 0; row < rows; row++) {
    if ((ranks[row] === lowest || ranks[row] === highest) && offsets[row + 1] - offsets[row] > SAFE_DIGITS)
      tieBreaks[row] = furtherDigits(vector.bytesAt(row));
  }
};

/** The first row of the least value and the first of the greatest, or nothing if no row has a rank. */
function extremeRows(valid: Uint8Array, rows: number, { ranks, tieBreaks }: Ranking): number[] {
  let first = 0;
  while (first < rows && (valid[first] === 0 || Number.isNaN(ranks[first]))) first++;
  if (first === rows) return [];
  let least = first;
  let greatest = first;
  let lowest = ranks[first];
  let highest = lowest;
  for (let row = first + 1; row < rows; row++) {
    if (valid[row] === 0) continue;
    const rank = ranks[row];
    if (rank <= lowest && (rank < lowest || tieBreaks[row] < tieBreaks[least])) {
      least = row;
      lowest = rank;
    }
    if (rank >= highest && (rank > highest || tieBreaks[row] > tieBreaks[greatest])) {
      greatest = row;
      highest = rank;
    }
  }
  return [least, greatest];
}

interface Order {
  rank: Ranker;
  text: (vector: Vector, row: number) => string;
}

function orderOf({ type }: ValueForm): Order {
  const text: Order['text'] = (vector, row) => textOf(type, vector, row);
  switch (type.kind) {
    case 'boolean':
    case 'integer':
      return { rank: rankIntegers, text };
    case 'decimal':
      return { rank: rankDecimals, text: (...at) => withoutTrailingZeros(text(...at)) };
    case 'float':
    case 'time':
      return { rank: rankNumbers, text };
    case 'date':
      return { rank: rankDates, text };
    case 'timestamp':
      return { rank: rankTimestamps, text };
    default:
      return { rank: rankLengths, text: ({ offsets }, row) => `${offsets[row + 1] - offsets[row]} bytes` };
  }
}

const isBefore = (a: Extreme, b: Extreme): boolean => a.rank < b.rank || (a.rank === b.rank && a.tieBreak < b.tieBreak);

export function combinedRange(a: ValueRange | undefined, b: ValueRange | undefined): ValueRange | undefined {
  return a && b ? [isBefore(b[0], a[0]) ? b[0] : a[0], isBefore(a[1], b[1]) ? b[1] : a[1]] : (a ?? b);
}

/**
 * Makes a function that finds the range of a vector's values. There is no range if all are NULL, or if equal values may
 * be spelled differently, as documents and intervals may.
 */
export function rangeFinder(
  form: ValueForm,
  capacity: number,
): (vector: Vector, rows: number) => ValueRange | undefined {
  if (form.byMeaning || form.type.kind === 'interval') return () => undefined;
  const { rank, text } = orderOf(form);
  const ranking = { ranks: new Float64Array(capacity), tieBreaks: new Float64Array(capacity) };
  return (vector, rows) => {
    rank(vector, rows, ranking);
    const [least, greatest] = extremeRows(vector.valid, rows, ranking).map((row): Extreme => ({
      rank: ranking.ranks[row],
      tieBreak: ranking.tieBreaks[row],
      text: shorten(text(vector, row), 64),
    }));
    return least && [least, greatest];
  };
}
