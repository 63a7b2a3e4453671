import { isDigit, MINUS, POINT, type Vector, ZERO } from '../batch/index.js';

/*
 * Nearly every document is valid and repeats no key, which one pass over its bytes can show. That pass gives up at
 * anything doubtful, and the document is then examined as a string. Each function returns where its part ends.
 */

const DOUBTFUL = -1;
const MOST_DEPTH = 64;
/** A key is compared with each earlier one of its object, so a larger object is left to the examination by a set. */
const MOST_KEYS = 200;

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const OPEN_OBJECT = 0x7b;
const PLUS = 0x2b;
const WORDS = ['true', 'false', 'null'];
const tableOf = (characters: string): Uint8Array =>
  Uint8Array.from({ length: 128 }, (_, code) => Number(characters.includes(String.fromCharCode(code))));
const IS_SHORT_ESCAPE = tableOf('"\\/bfnrt');
const IS_HEX = tableOf('0123456789abcdefABCDEF');

/** The hashes of the keys so far, in a stretch for each depth. */
const keyHashes = new Int32Array(MOST_DEPTH * MOST_KEYS);

function skipSpace(bytes: Buffer, start: number): number {
  let at = start;
  while (bytes[at] === 0x20 || bytes[at] === 0x0a || bytes[at] === 0x09 || bytes[at] === 0x0d) at++;
  return at;
}

function skipDigits(bytes: Buffer, start: number): number {
  let at = start;
  while (isDigit(bytes[at])) at++;
  return at > start ? at : DOUBTFUL;
}

function skipNumber(bytes: Buffer, start: number): number {
  let at = bytes[start] === MINUS ? start + 1 : start;
  at = bytes[at] === ZERO ? at + 1 : skipDigits(bytes, at);
  if (at !== DOUBTFUL && bytes[at] === POINT) at = skipDigits(bytes, at + 1);
  if (at === DOUBTFUL || (bytes[at] | 0x20) !== 0x65) return at;
  return skipDigits(bytes, bytes[at + 1] === MINUS || bytes[at + 1] === PLUS ? at + 2 : at + 1);
}

function skipEscape(bytes: Buffer, start: number): number {
  if (IS_SHORT_ESCAPE[bytes[start + 1]]) return start + 2;
  let isNul = true;
  for (let at = start + 2; at < start + 6; at++) {
    if (!IS_HEX[bytes[at]]) return DOUBTFUL;
    isNul &&= bytes[at] === ZERO;
  }
  return bytes[start + 1] === 0x75 && !isNul ? start + 6 : DOUBTFUL;
}

function skipString(bytes: Buffer, start: number, end: number): number {
  for (let at = start + 1; at < end;) {
    const byte = bytes[at];
    if (byte === QUOTE) return at + 1;
    at = byte < 0x20 ? DOUBTFUL : byte === BACKSLASH ? skipEscape(bytes, at) : at + 1;
    if (at === DOUBTFUL) break;
  }
  return DOUBTFUL;
}

/** Skips a key and its colon. A key with an escape could be another spelling of an earlier one. */
function skipKey(bytes: Buffer, start: number, end: number, depth: number, earlier: number): number {
  if (bytes[start] !== QUOTE || earlier === MOST_KEYS) return DOUBTFUL;
  let hash = 0;
  let at = start + 1;
  for (; bytes[at] !== QUOTE; at++) {
    if (at >= end || bytes[at] < 0x20 || bytes[at] === BACKSLASH) return DOUBTFUL;
    hash = Math.imul(hash ^ bytes[at], 0x01000193);
  }
  const first = depth * MOST_KEYS;
  for (let key = first; key < first + earlier; key++) if (keyHashes[key] === hash) return DOUBTFUL;
  keyHashes[first + earlier] = hash;
  at = skipSpace(bytes, at + 1);
  return bytes[at] === COLON ? skipSpace(bytes, at + 1) : DOUBTFUL;
}

function skipMembers(bytes: Buffer, start: number, end: number, depth: number): number {
  // Either kind of bracket is closed by the character two after it.
  const closing = bytes[start] + 2;
  let at = skipSpace(bytes, start + 1);
  if (bytes[at] === closing) return at + 1;
  for (let count = 0; depth < MOST_DEPTH && at < end; count++) {
    if (bytes[start] === OPEN_OBJECT) at = skipKey(bytes, at, end, depth, count);
    if (at !== DOUBTFUL) at = skipValue(bytes, at, end, depth + 1);
    if (at === DOUBTFUL) break;
    at = skipSpace(bytes, at);
    if (bytes[at] === closing) return at + 1;
    if (bytes[at] !== COMMA) break;
    at = skipSpace(bytes, at + 1);
  }
  return DOUBTFUL;
}

function skipWord(bytes: Buffer, start: number): number {
  const word = WORDS[bytes[start] === 0x74 ? 0 : bytes[start] === 0x66 ? 1 : 2];
  for (let i = 0; i < word.length; i++) if (bytes[start + i] !== word.charCodeAt(i)) return DOUBTFUL;
  return start + word.length;
}

function skipValue(bytes: Buffer, start: number, end: number, depth: number): number {
  const first = bytes[start];
  if (first === QUOTE) return skipString(bytes, start, end);
  if (first === OPEN_OBJECT || first === OPEN_ARRAY) return skipMembers(bytes, start, end, depth);
  return first === MINUS || isDigit(first) ? skipNumber(bytes, start) : skipWord(bytes, start);
}

/**
 * Whether the value is surely JSON, without a repeated key or \u0000. The pass may run on into the next value, but then
 * it does not stop at this one's end.
 */
export function isPlainJson({ data: { bytes }, offsets }: Vector, row: number): boolean {
  return skipValue(bytes, offsets[row], offsets[row + 1], 0) === offsets[row + 1];
}
