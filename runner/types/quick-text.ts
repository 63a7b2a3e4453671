import { MINUS, POINT, SAFE_DIGITS, setInteger, Vector, ZERO } from '../batch/index.js';
import type { ColumnType } from './column.js';
import type { ColumnStep } from './loss.js';

/*
 * Nearly all text that becomes a number or a boolean is short and plain, so one tight loop can read a whole vector of
 * it.
 */

/** Reads a whole vector, or returns false at the first value that it cannot read. */
type QuickRead = (input: Vector, rows: number, output: Vector) => boolean;

const POWERS_OF_TEN = Array.from({ length: SAFE_DIGITS + 1 }, (_, power) => Number(`1e${power}`));

const readIntegers: QuickRead = ({ valid, offsets, data: { bytes } }, rows, { words }) => {
  for (let row = 0; row < rows; row++) {
    if (valid[row] === 0) continue;
    const end = offsets[row + 1];
    const negative = bytes[offsets[row]] === MINUS;
    let at = negative ? offsets[row] + 1 : offsets[row];
    if (at >= end || end - at > SAFE_DIGITS) return false;
    let value = 0;
    for (; at < end; at++) {
      const digit = bytes[at] - ZERO;
      if (digit < 0 || digit > 9) return false;
      value = value * 10 + digit;
    }
    setInteger(words, row, negative ? -value : value);
  }
  return true;
};

/** The digits and the power of ten are both exact as doubles, so their quotient is rounded as a parser would round. */
const readDoubles: QuickRead = ({ valid, offsets, data: { bytes } }, rows, { numbers }) => {
  for (let row = 0; row < rows; row++) {
    if (valid[row] === 0) continue;
    const start = offsets[row];
    const end = offsets[row + 1];
    const first = bytes[start] === MINUS ? start + 1 : start;
    if (first >= end) return false;
    if (end - first > SAFE_DIGITS) {
      const text = bytes.toString('latin1', start, end);
      if (String((numbers[row] = Number(text))) !== text) return false;
      continue;
    }
    let value = 0;
    let point = -1;
    for (let at = first; at < end; at++) {
      const digit = bytes[at] - ZERO;
      if (digit >= 0 && digit <= 9) value = value * 10 + digit;
      else if (bytes[at] === POINT && point < 0 && at > first) point = at;
      else return false;
    }
    numbers[row] = (first > start ? -value : value) / POWERS_OF_TEN[point < 0 ? 0 : end - point - 1];
  }
  return true;
};

const [TRUE, FALS] = ['true', 'fals'].map((word) => Buffer.from(word).readInt32LE());

const readBooleans: QuickRead = ({ valid, offsets, data: { bytes, view } }, rows, { words }) => {
  for (let row = 0; row < rows; row++) {
    if (valid[row] === 0) continue;
    const at = offsets[row];
    const length = offsets[row + 1] - at;
    const word = view.getInt32(at, true) | 0x20202020;
    const isTrue = length === 1 ? bytes[at] === ZERO + 1 || bytes[at] === 0x74 : length === 4 && word === TRUE;
    const isFalse =
      length === 1
        ? bytes[at] === ZERO || bytes[at] === 0x66
        : length === 5 && word === FALS && (bytes[at + 4] | 0x20) === 0x65;
    if (!isTrue && !isFalse) return false;
    setInteger(words, row, isTrue ? 1 : 0);
  }
  return true;
};

/** Holds 1 for a hexadecimal digit in lower case, and 2 for a hyphen. */
const UUID_CLASSES = Uint8Array.from({ length: 256 }, (_, byte) =>
  byte === MINUS ? 2 : Number('0123456789abcdef'.includes(String.fromCharCode(byte))),
);
const UUID_PATTERN = Buffer.from('00000000-0000-0000-0000-000000000000').map((byte) => UUID_CLASSES[byte]);

/** Text in the form in which UUIDs travel needs no change. */
function arePlainUuids({ valid, offsets, data: { bytes } }: Vector, rows: number): boolean {
  let misfits = 0;
  for (let row = 0; row < rows && misfits === 0; row++) {
    if (valid[row] === 0) continue;
    const start = offsets[row];
    if (offsets[row + 1] - start !== UUID_PATTERN.length) return false;
    for (let i = 0; i < UUID_PATTERN.length; i++) misfits |= UUID_CLASSES[bytes[start + i]] ^ UUID_PATTERN[i];
  }
  return misfits === 0;
}

/** Tries the quick loop first. A vector with any value that the loop cannot read goes to the `general` step. */
export function withQuickRead(to: ColumnType, general: ColumnStep): ColumnStep {
  if (to.kind === 'uuid') return (input, rows) => (arePlainUuids(input, rows) ? input : general(input, rows));
  const isDouble = to.kind === 'float' && to.bits === 64;
  const read = to.kind === 'integer' ? readIntegers : to.kind === 'boolean' ? readBooleans : isDouble && readDoubles;
  if (!read) return general;
  let output: Vector | undefined;
  return (input, rows) => {
    output ??= new Vector(input.capacity);
    if (!read(input, rows, output)) return general(input, rows);
    output.valid.set(input.valid.subarray(0, rows));
    return output;
  };
}
