import { isAscii, isUtf8 } from 'node:buffer';
import { allZeros, ZERO } from '../batch/index.js';
import type { BinaryType, BitsType, TextType } from './column.js';
import type { ColumnStep, Judge } from './loss.js';
import { inPlace, refusing, repairing } from './steps.js';

const SPACE = 0x20;

/**
 * Runs a step only if `hasCause` finds something in the vector's bytes as a whole. One native scan clears most vectors.
 */
export function when(hasCause: (bytes: Buffer) => boolean, step: ColumnStep): ColumnStep {
  return (vector, rows) => (hasCause(vector.data.written()) ? step(vector, rows) : vector);
}

function isContinuation(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}

function trimSpaces(value: Buffer): Buffer {
  let end = value.length;
  while (end > 0 && value[end - 1] === SPACE) end--;
  return value.subarray(0, end);
}

export function requireUtf8(judge: Judge): ColumnStep {
  const objection = 'is not valid text in its character set; select it as bytes, for a binary column';
  const check = refusing(judge, (value) => (isUtf8(value) ? undefined : objection));
  return (vector, rows) => {
    const bytes = vector.data.written();
    // If the whole is valid UTF-8 and no value starts inside a character, then every value is valid.
    const cutsCharacter = (at: number): boolean => at < bytes.length && isContinuation(bytes[at]);
    const valid = isAscii(bytes) || (isUtf8(bytes) && !vector.offsets.subarray(0, rows).some(cutsCharacter));
    return valid ? vector : check(vector, rows);
  };
}

function stripNul(judge: Judge): ColumnStep {
  const strip = repairing(
    (data, start, end) => !data.bytes.subarray(start, end).includes(0),
    (value, row) => {
      judge.loss('nul', row, 'holds a NUL character');
      return value.filter((byte) => byte !== 0);
    },
  );
  return when((bytes) => bytes.includes(0), strip);
}

function replaceAstral(judge: Judge): ColumnStep {
  const replace = repairing(
    ({ bytes }, start, end) => {
      for (let at = start; at < end; at++) if (bytes[at] >= 0xf0) return false;
      return true;
    },
    (value, row) => {
      judge.loss('coerce', row, "holds a character that the column's character set lacks");
      return Buffer.from(value.toString().replace(/[\u{10000}-\u{10ffff}]/gu, '?'));
    },
  );
  return when((bytes) => !isAscii(bytes), replace);
}

function longestIn(offsets: Int32Array, rows: number): number {
  let longest = 0;
  for (let row = 0; row < rows; row++) longest = Math.max(longest, offsets[row + 1] - offsets[row]);
  return longest;
}

function checkLength(type: TextType, judge: Judge): ColumnStep {
  const { maxChars = Infinity, maxBytes = Infinity } = type;
  const alwaysFits = Math.min(maxChars, maxBytes);
  const endWithinLimits = (bytes: Buffer, start: number, end: number): number => {
    let chars = 0;
    let boundary = start;
    for (let at = start; at <= end && at - start <= maxBytes && chars <= maxChars; at++) {
      if (at < end && isContinuation(bytes[at])) continue;
      boundary = at;
      chars++;
    }
    return boundary;
  };
  const cut = repairing(
    ({ bytes }, start, end) => end - start <= alwaysFits || endWithinLimits(bytes, start, end) === end,
    (value, row) => {
      judge.loss('truncate', row, 'is too long');
      return value.subarray(0, endWithinLimits(value, 0, value.length));
    },
  );
  return (vector, rows) =>
    vector.data.length > alwaysFits && longestIn(vector.offsets, rows) > alwaysFits ? cut(vector, rows) : vector;
}

function dropTrailingSpaces(judge: Judge): ColumnStep {
  return repairing(
    ({ bytes }, start, end) => end === start || bytes[end - 1] !== SPACE,
    (value, row) => {
      judge.loss('pad', row, 'ends in spaces, which the column does not keep apart from its padding');
      return trimSpaces(value);
    },
  );
}

function requireLabels({ labels = [], set }: TextType, judge: Judge): ColumnStep {
  const positions = new Map(labels.map((label, position) => [label, position]));
  if (!set) {
    return inPlace((vector, row) => {
      const value = vector.bytesAt(row).toString();
      if (positions.has(value)) return;
      if (value === '') judge.loss('empty', row, 'is not a label');
      else judge.refuse(row, 'is not a label');
      vector.valid[row] = 0;
    });
  }
  return repairing(
    (_, start, end) => start === end,
    (value, row) => {
      const members = value.toString().split(',');
      if (!members.every((member) => positions.has(member))) {
        judge.refuse(row, 'holds a member that is not a label');
        return null;
      }
      const stored = labels.filter((label) => members.includes(label));
      if (stored.every((label, i) => label === members[i]) && stored.length === members.length) return value;
      judge.loss('coerce', row, "repeats a member, or lists them in another order than the column's");
      return Buffer.from(stored.join());
    },
  );
}

export function checkText(type: TextType, judge: Judge): ColumnStep[] {
  const steps: ColumnStep[] = [];
  if (!type.holdsNul) steps.push(stripNul(judge));
  if (type.labels) return [...steps, requireLabels(type, judge)];
  if (type.basicPlaneOnly) steps.push(replaceAstral(judge));
  if (type.padded) steps.push(when((bytes) => bytes.includes(SPACE), dropTrailingSpaces(judge)));
  if (type.maxChars !== undefined || type.maxBytes !== undefined) steps.push(checkLength(type, judge));
  return steps;
}

export function checkBinary({ maxBytes = Infinity, fixed }: BinaryType, judge: Judge): ColumnStep {
  return repairing(
    (_, start, end) => (fixed ? end - start === maxBytes : end - start <= maxBytes),
    (value, row) => {
      if (value.length > maxBytes) judge.loss('truncate', row, 'is too long');
      else judge.loss('pad', row, 'is shorter than the column, which would add zero bytes');
      return Buffer.concat([value], maxBytes);
    },
  );
}

/** Leading zeros are not part of a number, so with `fromNumber` they may be added or removed. */
export function checkBits({ maxBits = Infinity, fixed }: BitsType, fromNumber: boolean, judge: Judge): ColumnStep {
  return repairing(
    (_, start, end) => (fixed ? end - start === maxBits : end - start <= maxBits),
    (value, row) => {
      const excess = value.length - maxBits;
      if (excess < 0) {
        if (!fromNumber) judge.loss('pad', row, 'is shorter than the column, which would add leading zeros');
        return Buffer.concat([Buffer.alloc(-excess, ZERO), value]);
      }
      if (fromNumber && !allZeros(value, 0, excess)) {
        judge.loss('outofrange', row, 'is out of range');
        return null;
      }
      judge.loss('truncate', row, 'is too long');
      return value.subarray(0, maxBits);
    },
  );
}
