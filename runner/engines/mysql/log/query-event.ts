import { isAscii } from 'node:buffer';
import { inflateStatement, statementText } from './parser-hook.js';

/* A statement in the log: https://mariadb.com/kb/en/query_event/ */

export const QUERY = 2;
export const EXECUTE_LOAD_QUERY = 18;
export const COMPRESSED_QUERY = 165;

const FIXED_PART = 13;
const [FLAGS, SQL_MODE, AUTO_INCREMENT, CHARSET, CATALOG] = [0, 1, 3, 4, 6];
const SIZES: Record<number, number> = { [FLAGS]: 4, [SQL_MODE]: 8, [AUTO_INCREMENT]: 4, [CHARSET]: 6 };
const ANSI_QUOTES = 1 << 2;
const NO_BACKSLASH_ESCAPES = 1 << 20;

export interface Query {
  /** The session's default database, or ''. */
  database: string;
  /** Whether the statement failed partway. */
  failed: boolean;
  /**
   * The possible decodings of the text. A client's statement is in the client's character set, and one that the server
   * wrote is in UTF-8. The log does not say which it is.
   */
  readings: string[];
  ansiQuotes: boolean;
  backslashEscapes: boolean;
}

export function parseQuery(type: number, body: Buffer): Query {
  const settingsAt = type === EXECUTE_LOAD_QUERY ? FIXED_PART * 2 : FIXED_PART;
  const databaseAt = settingsAt + body.readUInt16LE(11);
  const textAt = databaseAt + body[8] + 1;
  let [mode, collation] = [0, 0];
  // The settings that matter come first.
  for (let at = settingsAt; at < databaseAt && (body[at] in SIZES || body[at] === CATALOG);) {
    if (body[at] === SQL_MODE) mode = body.readUInt32LE(at + 1);
    if (body[at] === CHARSET) collation = body.readUInt16LE(at + 1);
    at += 1 + (SIZES[body[at]] ?? 1 + body[at + 1]);
  }
  const text = type === COMPRESSED_QUERY ? inflateStatement(body.subarray(textAt)) : body.subarray(textAt);
  return {
    database: body.toString('utf8', databaseAt, textAt - 1),
    failed: body.readUInt16LE(9) !== 0,
    readings: isAscii(text) ? [text.toString()] : [...new Set([text.toString(), statementText(text, collation)])],
    ansiQuotes: (mode & ANSI_QUOTES) !== 0,
    backslashEscapes: (mode & NO_BACKSLASH_ESCAPES) === 0,
  };
}
