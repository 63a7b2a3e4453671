import { ByteSink } from '../../batch/index.js';
import { mayBeSeveralRows, withDoubledQuotes } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import type { FileReading } from '../../job/index.js';
import { inSourceFile } from '../../storage/index.js';
import type { Layout } from './csv-layout.js';
import { BOM, LONGEST_ROW_BYTES, type TextStream } from './text-stream.js';

/*
 * Left to itself, DuckDB stops at mixed line ends, accepts a row with too many fields if the last ones are empty, and
 * skips everything after a title that holds a stray quote. So the file is first cut into pieces of whole rows, each
 * with the right number of fields and one kind of line end.
 */

const [TAB, LF, CR, SPACE, QUOTE] = [0x09, 0x0a, 0x0d, 0x20, 0x22];
/**
 * The scanner's table gives 1 for the delimiter and 0 for an ordinary byte, which it adds to the count of fields. This
 * value marks a byte at which it has to stop.
 */
const STOP = 2;
/** These mark a row that has the right number of fields. The second means that its quotes still need checking. */
const [SOUND, SOUND_IF_QUOTED] = [1, 2];
const TOTALS = /^[\s",;|]*(?:grand |sub)?(?:totals?|totale|totaal|sum|summe|gesamt(?:summe)?) ?:?"?\s*[,;|\t]/i;

export interface RowRules {
  emptyRows: 'skip' | 'keep' | 'stop';
  /** Some column cannot hold text, so a row of spaces or empty strings is as empty as one of NULLs. */
  typed: boolean;
}

export interface Piece {
  /**
   * The bytes are valid until the next piece is asked for. They start with an empty line, so that DuckDB cannot take
   * the first row's first character for a byte order mark.
   */
  bytes: Buffer;
  lineEnd: string;
}

/** Finds one row at a time in the stream's window. */
class RowScanner {
  /** Where the row's text ends, and where the next row starts. */
  end = 0;
  next = 0;
  fields = 0;
  lines = 0;
  fault: string | undefined;
  /** Whether a field is in quotes, and whether a quote lies within a field that is not. */
  hasQuoted = false;
  hasBareQuote = false;
  readonly #kinds = new Uint8Array(256);

  constructor(
    private readonly delimiter: number,
    noQuotes: boolean,
    /** The byte that keeps a quote from closing its field, or -1. */
    private readonly escape: number,
  ) {
    this.#kinds[delimiter] = 1;
    for (const byte of noQuotes ? [LF, CR] : [LF, CR, QUOTE]) this.#kinds[byte] = STOP;
  }

  /** Returns false if the row may continue past the window. */
  scan(bytes: Buffer, start: number, ended: boolean): boolean {
    const kinds = this.#kinds;
    const { length } = bytes;
    let fields = 1;
    let at = start;
    this.lines = 1;
    this.fault = undefined;
    this.hasQuoted = this.hasBareQuote = false;
    for (;;) {
      for (; at < length; at++) {
        const kind = kinds[bytes[at]];
        if (kind === STOP) break;
        fields += kind;
      }
      if (at === length || bytes[at] !== QUOTE) break;
      const opens = this.#opensField(bytes, start, at);
      if (opens) this.hasQuoted = true;
      else this.hasBareQuote = true;
      at = opens ? this.#skipQuoted(bytes, at + 1) : at + 1;
    }
    this.fields = fields;
    this.end = at;
    this.next = at === length ? at : bytes[at] === CR && bytes[at + 1] === LF ? at + 2 : at + 1;
    return ended || this.next < length;
  }

  /** DuckDB allows one space before a field's opening quote, so the scanner does too. */
  #opensField(bytes: Buffer, start: number, at: number): boolean {
    if (at === start || bytes[at - 1] === this.delimiter) return true;
    return bytes[at - 1] === SPACE && (at - 1 === start || bytes[at - 2] === this.delimiter);
  }

  #skipQuoted(bytes: Buffer, from: number): number {
    const { length } = bytes;
    const { escape } = this;
    let at = from;
    let closed = false;
    while (at < length && !closed) {
      const byte = bytes[at++];
      if (byte === LF) this.lines++;
      else if (byte === QUOTE && bytes[at] !== QUOTE) closed = true;
      else if (byte === QUOTE || (byte === escape && (bytes[at] === QUOTE || bytes[at] === escape))) at++;
    }
    if (!closed) this.fault = 'opens a quote that is never closed';
    while (at < length && bytes[at] === SPACE && this.delimiter !== SPACE) at++;
    if (at < length && bytes[at] !== this.delimiter && bytes[at] !== LF && bytes[at] !== CR)
      this.fault ??= 'has text after a closing quote';
    return Math.min(at, length);
  }
}

type Emptiness = 'blank' | 'delimiters' | 'spaces or quotes';

function emptinessOf(bytes: Buffer, start: number, end: number, delimiter: number): Emptiness | undefined {
  let delimiters = 0;
  let hasQuotes = false;
  for (let at = start; at < end; at++) {
    if (bytes[at] === delimiter) delimiters++;
    else if (bytes[at] === QUOTE && bytes[at + 1] === QUOTE && bytes[at + 2] !== QUOTE) {
      hasQuotes = true;
      at++;
    } else if (bytes[at] !== SPACE && bytes[at] !== TAB) return undefined;
  }
  if (delimiters === 0 && !hasQuotes) return 'blank';
  return delimiters === end - start ? 'delimiters' : 'spaces or quotes';
}

/** Files that were concatenated each bring their own header, which may follow a byte order mark. */
function isHeader(bytes: Buffer, start: number, end: number, header: Buffer): boolean {
  const at = end - header.length;
  if (at !== start && (at !== start + BOM.length || bytes[start] !== BOM[0] || BOM.compare(bytes, start, at) !== 0))
    return false;
  return bytes[at] === header[0] && header.compare(bytes, at, end) === 0;
}

/** Removes the space after each delimiter. `mark` is one of the usual delimiters, so it needs no escaping. */
function withoutSpaces(piece: Buffer, mark: string): Buffer {
  const opening = new RegExp(`(?:([${mark}]) ?|^ ?(?="))((?:"[^"]*")*)`, 'gm');
  return Buffer.from(piece.toString('latin1').replace(opening, '$1$2'), 'latin1');
}

export async function* piecesOf(
  stream: TextStream,
  { delimiter: mark, spaced, names: { length: width }, start: firstByte, line: firstLine, header }: Layout,
  { noQuotes, quotedFields, escape, skipFooter, repeatedHeader, flags }: FileReading,
  { emptyRows, typed }: RowRules,
): AsyncIterable<Piece> {
  const delimiter = mark.charCodeAt(0);
  const row = new RowScanner(delimiter, noQuotes, escape?.charCodeAt(0) ?? -1);
  let line = firstLine;
  const failure = (problem: string): Failure =>
    new Failure('FILE_MALFORMED', `In ${stream.path}, line ${line} ${problem}`, inSourceFile(stream.path, line));
  const textOf = (start: number): string => stream.bytes.toString('utf8', start, Math.min(row.end, start + 200));

  const isKept = (start: number): boolean => {
    const emptiness = emptinessOf(stream.bytes, start, row.end, delimiter);
    if (width === 1 && row.fields === 1) return start < row.end || emptyRows !== 'skip';
    if (emptiness && row.fields !== width) return false;
    if (emptiness === 'delimiters' || (emptiness && typed)) {
      if (emptyRows !== 'stop') return emptyRows === 'keep';
      throw failure(
        'has only delimiters, which is an empty row or a row of NULLs. Add --emptyrows skip or --emptyrows keep.',
      );
    }
    if (!row.fault && row.fields === width) return true;
    const problem = row.fault ?? `has ${row.fields} field${row.fields === 1 ? '' : 's'} where the table has ${width}`;
    const mayBeEscaped = !escape && row.hasQuoted && stream.bytes.subarray(start, row.end).includes('\\"');
    const advice = mayBeEscaped
      ? "If a backslash escapes the quotes within a quoted field, add --escape '\\'"
      : row.fault
        ? 'Double the quotes within a quoted field, or add --noquotes'
        : `Correct the row, or see ${flags.delimiter}, ${row.hasQuoted ? '--noquotes, ' : ''}--skiprows and --skipfooter`;
    throw failure(`${problem}: ${quoted(textOf(start))}. ${advice}.`);
  };

  const mayBeUnquoted = !quotedFields && !escape;
  const readings = 'Add --noquotes if quotes are ordinary characters, or --quotedfields if they enclose fields.';
  // A writer that quotes would also quote a field that holds a quote. Most TSV has no quoting at all.
  const seen = { quoted: false, bare: false };
  const refuseDoubtfulQuotes = (start: number): void => {
    const textBetween = (from: number, to: number): string => stream.bytes.toString('latin1', from, to);
    if (row.lines > 1 && mayBeSeveralRows(textBetween(start, row.end), textBetween(row.end, row.next), mark, width))
      throw failure(
        `starts either one row with a quoted field of ${row.lines} lines, or one row on each of those lines: ${quoted(textOf(start))}. ${readings}`,
      );
    if (delimiter !== TAB) return;
    seen.quoted ||= row.hasQuoted;
    seen.bare ||= row.hasBareQuote;
    if (seen.quoted && seen.bare)
      throw failure(
        `shows that the file has both fields in quotes and other fields that hold a quote: ${quoted(textOf(start))}. ${readings}`,
      );
  };

  // The last rows that are not empty are held back for the next piece, since they may turn out to be the footer.
  const held = skipFooter ?? (width > 1 ? 1 : 0);
  const output = new ByteSink();
  for (let from = firstByte; ; from = 0) {
    const { bytes, ended } = stream;
    /** Each row takes four numbers: its start, the end of its text, its count of lines, and its soundness. */
    const rows: number[] = [];
    const starts: number[] = [];
    let at = from;
    for (; at < bytes.length && row.scan(bytes, at, ended); at = row.next) {
      const isFull = emptinessOf(bytes, at, row.end, delimiter) === undefined;
      if (isFull) starts.push(at);
      const hasNewQuotes = delimiter === TAB && ((row.hasQuoted && !seen.quoted) || (row.hasBareQuote && !seen.bare));
      const soundness = mayBeUnquoted && (row.lines > 1 || hasNewQuotes) ? SOUND_IF_QUOTED : SOUND;
      rows.push(at, row.end, row.lines, isFull && row.fields === width && !row.fault ? soundness : 0);
    }
    rows.push(at);
    if (ended && skipFooter && starts.length < skipFooter)
      throw new Failure(
        'FILE_MALFORMED',
        `--skipfooter ${skipFooter} is more than the rows of ${stream.path}, which has ${starts.length}. Lower it, or check that the file is whole.`,
        inSourceFile(stream.path),
      );
    const footer = held === 0 ? at : (starts.at(-held) ?? from);
    const limit = ended && !skipFooter ? at : footer;

    const lineEnd = bytes[rows[1]] === CR && bytes[rows[1] + 1] === LF ? '\r\n' : '\n';
    const ending = Buffer.from(lineEnd);
    output.length = 0;
    output.append(ending);
    const opening = line;
    let run = from;
    for (let i = 0; rows[i] < limit; line += rows[i + 2], i += 4) {
      const start = rows[i];
      const end = rows[i + 1];
      const next = rows[i + 4];
      const suspect = ended && start === footer && skipFooter === undefined;
      if (suspect || rows[i + 3] !== SOUND) row.scan(bytes, start, true);
      if (rows[i + 3] === SOUND_IF_QUOTED) refuseDoubtfulQuotes(start);
      if (suspect && rows[i + 3] && TOTALS.test(textOf(start)))
        throw failure(
          `looks like a row of totals: ${quoted(textOf(start))}. Add --skipfooter 1 to leave it out, or --skipfooter 0 to load it.`,
        );
      const repeats = header && repeatedHeader !== 'keep' && isHeader(bytes, start, end, header);
      if (repeats && !repeatedHeader)
        throw failure(
          'repeats the header. Add --repeatedheader skip to leave such rows out, or --repeatedheader keep to load them.',
        );
      const kept = !repeats && (rows[i + 3] || isKept(start));
      if (kept && next - end === ending.length && bytes[next - 1] === LF) continue;
      output.append(bytes.subarray(run, kept ? end : start));
      if (kept) output.append(ending);
      run = next;
    }
    stream.requireUtf8(bytes.subarray(from, limit), opening);
    output.append(bytes.subarray(run, limit));
    const piece = escape ? withDoubledQuotes(output.written(), mark, escape) : output.written();
    if (piece.length > ending.length) yield { bytes: spaced ? withoutSpaces(piece, mark) : piece, lineEnd };
    if (ended) return;
    if (bytes.length - limit > LONGEST_ROW_BYTES)
      throw failure(
        `or one soon after starts a row of over ${LONGEST_ROW_BYTES >> 20} MB. Look for a quote that is not closed.`,
      );
    await stream.advance(limit);
  }
}
