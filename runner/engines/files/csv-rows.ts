import { BATCH_BYTES } from '../../batch/index.js';
import { mayBeSeveralRows } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import type { FileReading } from '../../job/index.js';
import { inSourceFile } from '../../storage/index.js';
import type { Layout } from './csv-layout.js';
import { QUOTE, RowScanner, SPACE, TAB } from './csv-scanner.js';
import { BOM, LONGEST_ROW_BYTES, type TextStream } from './text-stream.js';

/* Decides which rows of a file are data, and stops at one that is malformed or could be read in two ways. */

/** These mark a row that has the right number of fields. The second means that its quotes still need checking. */
const SOUND = 1;
const SOUND_IF_QUOTED = 2;
/** A scanned row is noted as its start, the end of its text, its count of lines, its soundness and its slot. */
const NOTES = 5;
const TOTALS = /^[\s",;|]*(?:grand |sub)?(?:totals?|totale|totaal|sum|summe|gesamt(?:summe)?) ?:?"?\s*[,;|\t]/i;

export interface RowRules {
  emptyRows: 'skip' | 'keep' | 'stop';
  /** Some column cannot hold text, so a row of spaces or empty strings is as empty as one of NULLs. */
  typed: boolean;
}

/** Some rows of data in the stream's window. It is valid until the next piece is asked for. */
export interface Piece {
  rows: number;
  bounds: RowScanner['bounds'];
  /** For each row, where its fields start in `bounds`, and its line in the file. */
  slots: number[];
  lines: number[];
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

/** A piece usually has up to `mostRows` rows, and about as many bytes as a batch. */
export async function* piecesOf(
  stream: TextStream,
  layout: Layout,
  reading: FileReading,
  { emptyRows, typed }: RowRules,
  mostRows: number,
): AsyncIterable<Piece> {
  const { delimiter: mark, start: firstByte, line: firstLine, header } = layout;
  const width = layout.names.length;
  const { quotedFields, escape, skipFooter, repeatedHeader, flags } = reading;
  const delimiter = mark.charCodeAt(0);
  const row = new RowScanner(stream.window, layout, reading);
  let line = firstLine;
  const failure = (problem: string): Failure =>
    new Failure('FILE_MALFORMED', `In ${stream.path}, line ${line} ${problem}`, inSourceFile(stream.path, line));
  const textOf = (start: number): string => stream.bytes.toString('utf8', start, Math.min(row.end, start + 200));

  const isKept = (start: number): boolean => {
    const emptiness = emptinessOf(stream.bytes, start, row.end, delimiter);
    if (width === 1 && row.fields === 1 && !row.fault) return start < row.end || emptyRows !== 'skip';
    if (emptiness && row.fields !== width) return false;
    if (emptiness === 'delimiters' || (emptiness && typed)) {
      if (emptyRows === 'skip') return false;
      if (emptyRows === 'stop')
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
  const notes: number[] = [];
  /** The starts of the rows that are not empty. */
  const starts: number[] = [];
  const piece: Piece = { rows: 0, bounds: row.bounds, slots: [], lines: [] };
  let [noted, full, freeSlot] = [0, 0, 0];

  /** Scans a piece's rows, and returns false if the window ends before there are enough. */
  const scanFrom = (from: number): boolean => {
    const { bytes, ended } = stream;
    noted = full = freeSlot = 0;
    let at = from;
    let isEnough = false;
    for (; !isEnough && at < bytes.length && row.scan(at, ended, freeSlot); at = row.next) {
      const isFull = emptinessOf(bytes, at, row.end, delimiter) === undefined;
      if (isFull) starts[full++] = at;
      const hasNewQuotes = delimiter === TAB && ((row.hasQuoted && !seen.quoted) || (row.hasBareQuote && !seen.bare));
      const soundness = mayBeUnquoted && (row.lines > 1 || hasNewQuotes) ? SOUND_IF_QUOTED : SOUND;
      notes[noted++] = at;
      notes[noted++] = row.end;
      notes[noted++] = row.lines;
      notes[noted++] = isFull && row.fields === width && !row.fault ? soundness : 0;
      notes[noted++] = freeSlot;
      if (row.fields === width) freeSlot += width * 2;
      // The held rows are scanned again, so they must be the smaller part.
      isEnough = full >= 2 * held && (noted >= (mostRows + held) * NOTES || row.next - from >= BATCH_BYTES);
    }
    notes[noted] = at;
    return isEnough;
  };

  /** Puts the rows of data that start before `limit` into the piece. `last` is the start of the file's last full row. */
  const choose = (limit: number, last: number): void => {
    const { bytes } = stream;
    piece.rows = 0;
    for (let i = 0; notes[i] < limit; line += notes[i + 2], i += NOTES) {
      const start = notes[i];
      const soundness = notes[i + 3];
      if (start === last || soundness !== SOUND) row.scan(start, true, freeSlot);
      if (soundness === SOUND_IF_QUOTED) refuseDoubtfulQuotes(start);
      if (start === last && soundness && TOTALS.test(textOf(start)))
        throw failure(
          `looks like a row of totals: ${quoted(textOf(start))}. Add --skipfooter 1 to leave it out, or --skipfooter 0 to load it.`,
        );
      const repeats = header && repeatedHeader !== 'keep' && isHeader(bytes, start, notes[i + 1], header);
      if (repeats && !repeatedHeader)
        throw failure(
          'repeats the header. Add --repeatedheader skip to leave such rows out, or --repeatedheader keep to load them.',
        );
      if (repeats || !(soundness || isKept(start))) continue;
      piece.slots[piece.rows] = notes[i + 4];
      piece.lines[piece.rows++] = line;
    }
    piece.bounds = row.bounds;
  };

  for (let from = firstByte; ;) {
    const { bytes } = stream;
    const isEnough = scanFrom(from);
    const scanned = notes[noted];
    const ended = stream.ended && scanned >= bytes.length;
    if (ended && skipFooter && full < skipFooter)
      throw new Failure(
        'FILE_MALFORMED',
        `--skipfooter ${skipFooter} is more than the rows of ${stream.path}, which has ${full}. Lower it, or check that the file is whole.`,
        inSourceFile(stream.path),
      );
    const footer = held === 0 ? scanned : full < held ? from : starts[full - held];
    const limit = ended && !skipFooter ? scanned : footer;
    const opening = line;
    choose(limit, ended && skipFooter === undefined ? footer : -1);
    stream.requireUtf8(bytes.subarray(from, limit), opening);
    yield piece;
    if (ended) return;
    from = isEnough ? limit : 0;
    if (isEnough) continue;
    if (bytes.length - limit > LONGEST_ROW_BYTES)
      throw failure(
        `or one soon after starts a row of over ${LONGEST_ROW_BYTES >> 20} MB. Look for a quote that is not closed.`,
      );
    await stream.advance(limit);
  }
}
