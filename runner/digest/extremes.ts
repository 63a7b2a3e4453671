import {
  findPoint,
  isSpecialDecimal,
  MINUS,
  SAFE_DIGITS,
  safeUnits,
  type Vector,
  withoutTrailingZeros,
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

type Measure = (vector: Vector, row: number) => number;

interface Order {
  rank: Measure;
  tieBreak: Measure;
  text: (vector: Vector, row: number) => string;
}

const none: Measure = () => 0;
const number: Measure = ({ numbers }, row) => numbers[row];
const days: Measure = ({ words }, row) => words[row * 2];
const length: Measure = ({ offsets }, row) => offsets[row + 1] - offsets[row];

const nearestDouble: Measure = ({ data: { bytes }, offsets }, row) => {
  const [start, end] = [offsets[row], offsets[row + 1]];
  if (end - start > SAFE_DIGITS || isSpecialDecimal(bytes, end)) return Number(bytes.toString('latin1', start, end));
  const scale = Math.max(end - findPoint(bytes, start, end) - 1, 0);
  return (safeUnits(bytes, start, end, scale) / 10 ** scale) * (bytes[start] === MINUS ? -1 : 1);
};

const furtherDigits: Measure = (vector, row) => {
  if (length(vector, row) <= SAFE_DIGITS) return 0;
  const text = vector.bytesAt(row).toString('latin1');
  return Number(`${text.startsWith('-') ? '-' : ''}0.${text.replace(/\D/g, '').slice(SAFE_DIGITS - 2)}0`);
};

function orderOf({ type }: ValueForm): Order {
  const text: Order['text'] = (vector, row) => textOf(type, vector, row);
  switch (type.kind) {
    case 'boolean':
    case 'integer':
      return { rank: ({ words }, row) => words[row * 2 + 1], tieBreak: ({ words }, row) => words[row * 2] >>> 0, text };
    case 'decimal':
      return { rank: nearestDouble, tieBreak: furtherDigits, text: (...at) => withoutTrailingZeros(text(...at)) };
    case 'float':
    case 'time':
      return { rank: number, tieBreak: none, text };
    case 'date':
      return { rank: days, tieBreak: none, text };
    case 'timestamp':
      return { rank: days, tieBreak: number, text };
    default:
      return { rank: length, tieBreak: none, text: (...at) => `${length(...at)} bytes` };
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
export function rangeFinder(form: ValueForm): (vector: Vector, rows: number) => ValueRange | undefined {
  if (form.byMeaning || form.type.kind === 'interval') return () => undefined;
  const { rank, tieBreak, text } = orderOf(form);
  return (vector, rows) => {
    let [least, greatest, lowest, highest] = [-1, -1, 0, 0];
    for (let row = 0; row < rows; row++) {
      const value = vector.valid[row] ? rank(vector, row) : NaN;
      if (Number.isNaN(value)) continue;
      if (least < 0 || value < lowest || (value === lowest && tieBreak(vector, row) < tieBreak(vector, least))) {
        least = row;
        lowest = value;
      }
      if (
        greatest < 0 ||
        value > highest ||
        (value === highest && tieBreak(vector, row) > tieBreak(vector, greatest))
      ) {
        greatest = row;
        highest = value;
      }
    }
    const at = (row: number): Extreme => ({
      rank: rank(vector, row),
      tieBreak: tieBreak(vector, row),
      text: shorten(text(vector, row), 64),
    });
    return least < 0 ? undefined : [at(least), at(greatest)];
  };
}
