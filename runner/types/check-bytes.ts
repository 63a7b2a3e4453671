import { isAscii, isUtf8 } from 'node:buffer';
import { ZERO, allZeros } from '../batch/decimals.js';
import type { BinaryType, BitsType, TextType } from './column.js';
import type { Judge, Step } from './loss.js';
import { inPlace, refusing, repairing } from './steps.js';

const SPACE = 0x20;

/** Runs a step only on vectors whose bytes, taken together, give cause. One native scan clears most of them. */
export function when(hasCause: (bytes: Buffer) => boolean, step: Step): Step {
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

export function requireUtf8(judge: Judge): Step {
  const objection = 'is not valid text in its character set; select it as bytes, for a binary column';
  const check = refusing(judge, (value) => (isUtf8(value) ? undefined : objection));
  return (vector, rows) => {
    const bytes = vector.data.written();
    // Valid text that is cut between characters is valid in each piece.
    const cutsCharacter = (at: number): boolean => at < bytes.length && isContinuation(bytes[at]);
    const valid = isAscii(bytes) || (isUtf8(bytes) && !vector.offsets.subarray(0, rows).some(cutsCharacter));
    return valid ? vector : check(vector, rows);
  };
}

function stripNul(judge: Judge): Step {
  const strip = repairing(
    (data, start, end) => !data.bytes.subarray(start, end).includes(0),
    (value, row) => {
      judge.loss('nul', row, 'holds a NUL character');
      return value.filter((byte) => byte !== 0);
    },
  );
  return when((bytes) => bytes.includes(0), strip);
}

function replaceAstral(judge: Judge): Step {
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

function fitLength(type: TextType, judge: Judge): Step {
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
  return (vector, rows) => {
    const { offsets } = vector;
    for (let row = 0; row < rows; row++) if (offsets[row + 1] - offsets[row] > alwaysFits) return cut(vector, rows);
    return vector;
  };
}

function dropTrailingSpaces(judge: Judge): Step {
  return repairing(
    ({ bytes }, start, end) => end === start || bytes[end - 1] !== SPACE,
    (value, row) => {
      judge.loss('pad', row, 'ends in spaces, which the column does not keep apart from its padding');
      return trimSpaces(value);
    },
  );
}

function requireLabels({ labels = [], set }: TextType, judge: Judge): Step {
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

export function fitText(type: TextType, judge: Judge): Step[] {
  const steps: Step[] = [];
  if (!type.holdsNul) steps.push(stripNul(judge));
  if (type.labels) return [...steps, requireLabels(type, judge)];
  if (type.basicPlaneOnly) steps.push(replaceAstral(judge));
  if (type.padded) steps.push(when((bytes) => bytes.includes(SPACE), dropTrailingSpaces(judge)));
  if (type.maxChars !== undefined || type.maxBytes !== undefined) steps.push(fitLength(type, judge));
  return steps;
}

export function fitBinary({ maxBytes = Infinity, fixed }: BinaryType, judge: Judge): Step {
  return repairing(
    (_, start, end) => (fixed ? end - start === maxBytes : end - start <= maxBytes),
    (value, row) => {
      if (value.length > maxBytes) judge.loss('truncate', row, 'is too long');
      else judge.loss('pad', row, 'is shorter than the column, which would add zero bytes');
      return Buffer.concat([value], maxBytes);
    },
  );
}

/** Leading zeros are no part of a number, so `fromNumber` lets them come and go. */
export function fitBits({ maxBits = Infinity, fixed }: BitsType, fromNumber: boolean, judge: Judge): Step {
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
