import { isUtf8 } from 'node:buffer';
import type { Rows } from '../../codec/index.js';

/*
 * A String is any bytes. So that a split key which is not UTF-8 can go back to the server as it came, each of its high
 * bytes is held as a lone surrogate, which no real text has.
 */

const STRAY_BYTES = 0xdc00;
const ESCAPED: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', 0: '\0' };

export function unescaped(text: string): string {
  return text.replace(/\\([^])/g, (_, character: string) => ESCAPED[character] ?? character);
}

function escaped(text: string): string {
  return text.replace(/['`\\\0\n\r\udc80-\udcff]/gu, (character) => {
    return `\\x${(character.charCodeAt(0) & 0xff).toString(16).padStart(2, '0')}`;
  });
}

export const literal = (text: string): string => `'${escaped(text)}'`;
export const quote = (name: string): string => `\`${escaped(name)}\``;

function cellOf(field: string): string | null {
  if (field === '\\N') return null;
  const bytes = unescaped(field);
  const buffer = Buffer.from(bytes, 'latin1');
  if (isUtf8(buffer)) return buffer.toString();
  return bytes.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(STRAY_BYTES + byte.charCodeAt(0)));
}

/** The whole lines of the TabSeparated format. */
export function parseTabSeparated(bytes: Buffer): Rows {
  const lines = bytes.toString('latin1').split('\n').slice(0, -1);
  return lines.map((line) => line.split('\t').map(cellOf));
}
