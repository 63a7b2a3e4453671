import { isAscii, isUtf8 } from 'node:buffer';
import { notNull } from '../../../codec/index.js';
import type { Column } from '../../../types/index.js';
import type { MysqlSession } from '../session.js';

/* The log holds text in its column's character set. A snapshot has the server convert it, and we must do the same. */

/** Returns bytes for a value that is not valid text, as a snapshot read does. */
export type TextDecoder = (bytes: Buffer) => string | Buffer;

const NOT_TEXT = Buffer.of(0xff);
const SURROGATES = 0xd800 >> 11;
/** The characters of three bytes in EUC-JP begin with this one. */
const SINGLE_SHIFT = 0x8f;
/** This is close to the longest string that JavaScript allows, so longer values stay bytes. */
const LONGEST_STRING = 2 ** 28;

export function charsetOf({ native }: Column): string | undefined {
  return / CHARACTER SET (\w+) COLLATE \w+$/.exec(native)?.[1];
}

export const decodeUtf8: TextDecoder = (bytes) =>
  bytes.length < LONGEST_STRING && isUtf8(bytes) ? bytes.toString() : Buffer.from(bytes);

/** The server encodes half of a surrogate pair as if it were a character, and this does the same. */
function fixedWidth(width: number): TextDecoder {
  return (bytes) => {
    const pieces: Buffer[] = [];
    for (let at = 0; at < bytes.length; at += width) {
      const code = bytes.readUIntBE(at, width);
      const isHalf = code >> 11 === SURROGATES;
      pieces.push(
        isHalf
          ? Buffer.of(0xed, 0x80 | ((code >> 6) & 63), 0x80 | (code & 63))
          : Buffer.from(String.fromCodePoint(code)),
      );
    }
    return decodeUtf8(Buffer.concat(pieces));
  };
}

const UNICODE: Record<string, TextDecoder> = {
  binary: decodeUtf8,
  utf8: decodeUtf8,
  utf8mb3: decodeUtf8,
  utf8mb4: decodeUtf8,
  utf16: (bytes) => Buffer.from(bytes).swap16().toString('utf16le'),
  utf16le: (bytes) => bytes.toString('utf16le'),
  ucs2: fixedWidth(2),
  utf32: fixedWidth(4),
};

/** Returns every character that converts to Unicode and back. The key is its bytes, read as a number. */
async function askForCharacters(session: MysqlSession, charset: string): Promise<Map<number, string>> {
  const longest = Number(
    await session.value(`SELECT MAXLEN FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME = '${charset}'`),
  );
  const digits = Array.from({ length: 16 }, (_, digit) => `SELECT ${digit}`).join(' UNION ALL ');
  const codes = [
    'SELECT n FROM byte',
    'SELECT a.n * 256 + b.n FROM byte a, byte b WHERE a.n > 128 AND b.n >= 64',
    `SELECT ${SINGLE_SHIFT << 16} + a.n * 256 + b.n FROM byte a, byte b WHERE a.n > 160 AND b.n > 160`,
  ].slice(0, longest);
  const text = `CONVERT(CONVERT(CHAR(n) USING ${charset}) USING utf8mb4)`;
  const rows = notNull(
    await session.query(`
    WITH digit(n) AS (${digits}), byte(n) AS (SELECT a.n * 16 + b.n FROM digit a, digit b),
      code(n) AS (${codes.join(' UNION ALL ')})
    SELECT n, HEX(${text}) FROM code
    WHERE CHAR_LENGTH(${text}) = 1 AND HEX(CONVERT(${text} USING ${charset})) = HEX(CHAR(n))`),
  );
  return new Map(rows.map(([code, hex]) => [Number(code), Buffer.from(hex, 'hex').toString()]));
}

/**
 * Libraries' conversion tables differ from the servers', which also differ from each other. So the server is asked for
 * its own.
 */
export async function textDecoder(session: MysqlSession, charset: string): Promise<TextDecoder> {
  if (charset in UNICODE) return UNICODE[charset];
  const characters = await askForCharacters(session, charset);
  const keepsAscii = Array.from({ length: 128 }).every((_, code) => characters.get(code) === String.fromCharCode(code));
  return (bytes) => {
    if (keepsAscii && isAscii(bytes)) return decodeUtf8(bytes);
    const text = Buffer.allocUnsafe(bytes.length * 3);
    let [length, code] = [0, 0];
    for (const byte of bytes) {
      code = code * 256 + byte;
      const character = characters.get(code);
      if (character === undefined) continue;
      length += text.write(character, length);
      code = 0;
    }
    return code === 0 ? decodeUtf8(text.subarray(0, length)) : NOT_TEXT;
  };
}
