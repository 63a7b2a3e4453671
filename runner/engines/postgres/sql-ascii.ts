import { isAscii, isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import type Iconv from 'iconv-lite';
import type { Batch } from '../../batch/index.js';
import { type Endpoint, keyOf } from '../../connection/index.js';
import { Failure, quoted } from '../../errors.js';
import type { Column } from '../../types/index.js';
import type { Arrival } from '../api/index.js';
import { arrayToJson } from './arrays.js';

/*
 * A database in the encoding SQL_ASCII stores whatever bytes it is given. They are read as UTF-8, unless the address
 * names their encoding with `client_encoding`. Between two such databases they are copied unchanged.
 */

const UNKNOWN = 'SQL_ASCII';
/**
 * A column's `definition` starts with this prefix. Its type then differs from the same type in a database of another
 * encoding, so its values are never passed there undecoded.
 */
const DEFINITION_PREFIX = /^bytes in (\w+)/;
const ICONV_NAMES: Record<string, string> = { uhc: 'cp949', euccn: 'gb2312', alt: 'cp866', win: 'cp1251' };

const ENCODING_ADVICE =
  "The database's encoding is SQL_ASCII, so say what its bytes mean by adding a parameter such as client_encoding=LATIN1 or client_encoding=WIN1252 to the source's address";

const iconv = (): typeof Iconv => createRequire(import.meta.url)('iconv-lite') as typeof Iconv;

/**
 * Returns the encoding of a SQL_ASCII database's bytes. Returns undefined for other databases, which convert text
 * themselves.
 */
export function byteEncoding(serverEncoding: string, { side, extras }: Endpoint): string | undefined {
  if (serverEncoding !== UNKNOWN) return undefined;
  const declared = keyOf(extras.clientencoding ?? 'auto');
  if (['auto', 'utf8', 'unicode', 'sqlascii'].includes(declared)) return UNKNOWN;
  const name = ICONV_NAMES[declared] ?? declared;
  if (side === 'source' && /^\w+$/.test(name) && iconv().encodingExists(name)) return name;
  const problem =
    side === 'source'
      ? 'is unknown. Use a name such as LATIN1 or WIN1252'
      : 'is not supported for a SQL_ASCII database, to which text is written as UTF-8 or as the bytes of another such database. Set it to UTF8';
  throw new Failure('CONFIGURATION', `The ${side}'s client_encoding ${problem}.`, { side });
}

function holdsText({ codec, type }: Column): boolean {
  return type.kind === 'text' || type.kind === 'json' || codec === 'array';
}

export function withByteEncoding(column: Column, encoding: string | undefined): Column {
  if (encoding === undefined || !holdsText(column)) return column;
  const { type } = column;
  const definition = [`bytes in ${encoding}`, column.definition].filter(Boolean).join(': ');
  if (type.kind !== 'text' && type.kind !== 'json') return { ...column, definition };
  // A SQL_ASCII database counts the length of text in bytes.
  const length = type.kind === 'text' && type.maxChars !== undefined && { maxBytes: type.maxChars };
  const asBytes = encoding === UNKNOWN && { rawBytes: true, holdsBytes: true, ...length };
  return { ...column, definition, type: { ...type, unverified: true, ...asBytes } };
}

export const byteEncodingOf = ({ definition }: Column): string | undefined =>
  DEFINITION_PREFIX.exec(definition ?? '')?.[1];

/** Returns undefined if the bytes are not valid in that encoding. */
function toUtf8(bytes: Buffer, encoding: string): Buffer | undefined {
  if (encoding === UNKNOWN) return isUtf8(bytes) ? bytes : undefined;
  if (isAscii(bytes)) return bytes;
  const text = iconv().decode(bytes, encoding);
  return text.includes('\ufffd') ? undefined : Buffer.from(text);
}

function objectionTo(encoding: string): string {
  return encoding === UNKNOWN ? `is not UTF-8. ${ENCODING_ADVICE}` : "is not text in the source's client_encoding";
}

function undecodableFailure({ name }: Column, encoding: string): Failure {
  return new Failure('VALUE_UNREADABLE', `A value of the column ${quoted(name)} ${objectionTo(encoding)}.`, {
    side: 'source',
    column: name,
  });
}

/**
 * The server compares a literal's UTF-8 bytes with the stored bytes, so a literal that is not ASCII would match
 * nothing.
 */
export function requireAsciiLiterals(select: string, encoding: string | undefined): void {
  if (encoding === undefined || encoding === UNKNOWN) return;
  const literals = [...select.matchAll(/"[^"]*"|--.*|\/\*[^]*?\*\/|'([^']*)'/g)].map(([, text]) => text ?? '');
  if (isAscii(Buffer.from(literals.join('')))) return;
  throw new Failure(
    'INVALID_QUERY',
    String.raw`The source's SQL holds text beyond ASCII, which cannot match the bytes of a SQL_ASCII database with another client_encoding. Write such text by its bytes, as in E'caf\351'.`,
    { side: 'source' },
  );
}

/**
 * Converts a batch's values to UTF-8. A value that is not valid text is refused, unless its target column takes any
 * bytes.
 */
export function decodeBytes(batch: Batch, columns: Column[], arrivals: Arrival[] | undefined): void {
  columns.forEach((column, i) => {
    const encoding = byteEncodingOf(column);
    const vector = batch.vectors[i];
    if (encoding === undefined || isAscii(vector.data.written())) return;
    const to = arrivals?.[i].to.type;
    const takesBytes = to && (to.kind === 'binary' || ('holdsBytes' in to && to.holdsBytes));
    if (encoding === UNKNOWN && takesBytes && column.type.kind !== 'array') return;
    const changes = new Map<number, Buffer>();
    for (let row = 0; row < batch.rows; row++) {
      const bytes = vector.bytesAt(row);
      const text = toUtf8(bytes, encoding);
      if (text) {
        if (text !== bytes) changes.set(row, text);
        continue;
      }
      if (!arrivals) throw undecodableFailure(column, encoding);
      arrivals[i].judge.refuse(row, objectionTo(encoding));
      vector.valid[row] = 0;
    }
    vector.replace(changes, batch.rows);
  });
}

/** A change from the log holds its values as strings, so bytes that are not UTF-8 are escaped as lone surrogates. */
export function escapedText(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString('latin1').replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(0xdc00 + byte.charCodeAt(0)));
}

/** Bytes in an unknown encoding are passed on. The value checks refuse them later if the target needs text. */
export function decodeLogged(escaped: string, column: Column): Buffer | string {
  const encoding = byteEncodingOf(column)!;
  // Encoding as Latin-1 keeps the low byte of each surrogate.
  const bytes = Buffer.from(escaped, /\p{Surrogate}/u.test(escaped) ? 'latin1' : 'utf8');
  const isArray = column.type.kind === 'array';
  const text = encoding === UNKNOWN && !isArray ? bytes : toUtf8(bytes, encoding);
  if (!text) throw undecodableFailure(column, encoding);
  return isArray ? arrayToJson(text.toString(), column.codec) : text;
}
