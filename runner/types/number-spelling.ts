import { isDigit, MINUS, ZERO } from '../batch/index.js';
import { type ColumnType, isNumber, isWholeNumber } from './column.js';
import type { ColumnStep, Judge } from './loss.js';
import { inPlace } from './steps.js';

/*
 * Text that looks like a number is often a code, in which every character counts. `01234` and `1234` are two postal
 * codes, and would become one number.
 */

const NUMBER = /^ *[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)? *$/i;

/** Each spelling that a number does not keep, and whether it matters only in a column of whole numbers. */
const DROPPED: [pattern: RegExp, what: string, wholeOnly: boolean][] = [
  [/^ *\+/, 'a plus sign', false],
  [/^ *-?0\d/, 'a leading zero', false],
  [/^ | $/, 'spaces around it', true],
  [/e/i, 'an exponent', true],
  [/^-0$/, 'a minus sign before a zero', true],
];

/** True only if the text is spelled as its number would be printed. False means that it needs a closer look. */
function isPlain(bytes: Buffer, start: number, end: number, isWhole: boolean): boolean {
  const first = bytes[start] === MINUS ? start + 1 : start;
  if (bytes[first] === ZERO) return isWhole ? end - start === 1 : first + 1 === end || !isDigit(bytes[first + 1]);
  for (let at = first; at < (isWhole ? end : first + 1); at++) if (!isDigit(bytes[at])) return false;
  return true;
}

export function requirePlainNumbers(to: ColumnType, judge: Judge): ColumnStep[] {
  if (!isNumber(to)) return [];
  const isWhole = isWholeNumber(to);
  return [
    inPlace((vector, row) => {
      if (isPlain(vector.data.bytes, vector.offsets[row], vector.offsets[row + 1], isWhole)) return;
      const text = vector.bytesAt(row).toString('latin1');
      const dropped = DROPPED.find(([pattern, , wholeOnly]) => (isWhole || !wholeOnly) && pattern.test(text));
      if (dropped && NUMBER.test(text)) judge.loss('coerce', row, `has ${dropped[1]}, which a number does not keep`);
    }),
  ];
}
