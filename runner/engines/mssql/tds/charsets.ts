import iconv from 'iconv-lite';
import type { ByteSink } from '../../../batch/index.js';
import { Failure } from '../../../errors.js';
import { codePageOf } from '../driver-hook.js';
import type { TypeInfo } from './type-info.js';

/** This byte never occurs in UTF-8. It marks invalid text, which a later check refuses with the row and the column. */
const INVALID = 0xff;
const QUESTION_MARK = 0x3f;

/** Converts text between its wire encoding and UTF-8. Every code page agrees with UTF-8 on ASCII. */
export interface Charset {
  decode(bytes: Buffer, start: number, end: number, sink: ByteSink): void;
  /** Writes at most twice as many bytes as it reads, and "?" for a missing character. Returns the end position. */
  encode(bytes: Buffer, start: number, end: number, output: Buffer, at: number): number;
}

function putCodePoint(output: Buffer, at: number, code: number): number {
  if (code < 0x800) {
    output[at++] = 0xc0 | (code >> 6);
  } else {
    if (code < 0x10000) {
      output[at++] = 0xe0 | (code >> 12);
    } else {
      output[at++] = 0xf0 | (code >> 18);
      output[at++] = 0x80 | ((code >> 12) & 63);
    }
    output[at++] = 0x80 | ((code >> 6) & 63);
  }
  output[at++] = 0x80 | (code & 63);
  return at;
}

const lengthOf = (lead: number): number => (lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4);

function codePointAt(bytes: Buffer, at: number, length: number): number {
  let code = bytes[at] & (0x7f >> length);
  for (let i = 1; i < length; i++) code = (code << 6) | (bytes[at + i] & 63);
  return code;
}

/** Node's converters make a string of each value and turn half a surrogate pair into U+FFFD, so they are not used. */
const UTF16: Charset = {
  decode(bytes, start, end, sink) {
    sink.reserve((end - start) * 2);
    const output = sink.bytes;
    let to = sink.length;
    for (let at = start; at + 1 < end; at += 2) {
      const unit = bytes[at] | (bytes[at + 1] << 8);
      if (unit < 0x80) output[to++] = unit;
      else if (unit >> 11 !== 0x1b) to = putCodePoint(output, to, unit);
      else if (unit >= 0xdc00 || at + 3 >= end || bytes[at + 3] >> 2 !== 0x37) output[to++] = INVALID;
      else
        to = putCodePoint(
          output,
          to,
          0x10000 + ((unit & 0x3ff) << 10) + (bytes[(at += 2)] | ((bytes[at + 1] & 3) << 8)),
        );
    }
    if ((end - start) & 1) output[to++] = INVALID;
    sink.length = to;
  },
  encode(bytes, start, end, output, to) {
    for (let at = start; at < end; to += 2) {
      let unit = bytes[at];
      if (unit < 0x80) {
        at++;
      } else {
        const length = lengthOf(unit);
        unit = codePointAt(bytes, at, length);
        at += length;
        if (unit > 0xffff) {
          to = output.writeUInt16LE(0xd7c0 + (unit >> 10), to);
          unit = 0xdc00 | (unit & 0x3ff);
        }
      }
      output[to] = unit;
      output[to + 1] = unit >> 8;
    }
    return to;
  },
};

const UTF8: Charset = {
  decode: (bytes, start, end, sink) => sink.append(bytes.subarray(start, end)),
  encode: (bytes, start, end, output, at) => at + bytes.copy(output, at, start, end),
};

function singleByte(page: string): Charset {
  const characters = iconv.decode(Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)), page);
  // Windows reads an unassigned byte up to 0x9F as the control character with the same number.
  const codes = Uint16Array.from(characters, (character, byte) =>
    character !== '\ufffd' ? character.charCodeAt(0) : byte < 0xa0 ? byte : 0,
  );
  const bytesByCode = new Uint8Array(0x10000);
  codes.forEach((code, byte) => (bytesByCode[code] = byte));
  return {
    decode(bytes, start, end, sink) {
      sink.reserve((end - start) * 3);
      const output = sink.bytes;
      let to = sink.length;
      for (let at = start; at < end; at++) {
        const byte = bytes[at];
        if (byte < 0x80) output[to++] = byte;
        else if (codes[byte] === 0) output[to++] = INVALID;
        else to = putCodePoint(output, to, codes[byte]);
      }
      sink.length = to;
    },
    encode(bytes, start, end, output, to) {
      for (let at = start; at < end;) {
        const length = bytes[at] < 0x80 ? 1 : lengthOf(bytes[at]);
        output[to++] = length === 1 ? bytes[at] : bytesByCode[codePointAt(bytes, at, length)] || QUESTION_MARK;
        at += length;
      }
      return to;
    },
  };
}

function doubleByte(page: string): Charset {
  return {
    decode(bytes, start, end, sink) {
      const text = iconv.decode(bytes.subarray(start, end), page);
      if (text.includes('\ufffd')) sink.byte(INVALID);
      else sink.utf8(text);
    },
    encode: (bytes, start, end, output, at) =>
      at + iconv.encode(bytes.toString('utf8', start, end), page).copy(output, at),
  };
}

const charsets = new Map([['utf-8', UTF8]]);

export function charsetOf({ layout, collation }: TypeInfo): Charset {
  if (layout === 'utf16') return UTF16;
  const page = codePageOf(collation);
  if (!page) {
    throw new Failure(
      'UNSUPPORTED_TYPE',
      `The code page of the collation 0x${collation} is unknown. Use nvarchar for that column, or cast it in --query.`,
    );
  }
  const charset = charsets.get(page) ?? (/^CP9/.test(page) ? doubleByte(page) : singleByte(page));
  charsets.set(page, charset);
  return charset;
}
