import { asPattern, contentPattern, isPlaceholder, isValue, unescaped } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import type { FileReading } from '../../job/index.js';
import { looseName } from '../../sql/index.js';
import { inSourceFile } from '../../storage/index.js';
import { MOST_COLUMNS } from './format.js';
import type { TextStream } from './text-stream.js';

/* Finds the delimiter and the header from a file's first rows. Every later row is then checked against them. */

const HEAD_ROWS = 200;
const DELIMITERS = [',', ';', '\t', '|'];
/** This serves as the delimiter of a file with one column, whose values hold the usual delimiters. */
const UNIT_SEPARATOR = '\x1f';

export interface Layout {
  delimiter: string;
  /** Each delimiter is followed by a quote, or by a space that is not part of the value. */
  spaced: boolean;
  /**
   * The name of each field of a row. It is undefined for a column that has no name, and no values in the first rows.
   */
  names: (string | undefined)[];
  /** The header's own text for each of those names. */
  headings: string[];
  /** Where the rows start, as a byte offset and as a line number. */
  start: number;
  line: number;
  /** There is a title above the header. It shows that a person made the file, since a database's dump has none. */
  titled: boolean;
  /** The header's bytes, without the line end. */
  header: Buffer | undefined;
  rowBytes: number;
  /** Every field is in quotes and some are empty, so the file has no way to tell NULL from the empty string. */
  quotesEmpty: boolean;
}

interface Row {
  /** The trimmed fields, decoded as Latin-1 so that each character is one byte. */
  cells: string[];
  filled: number;
  allQuoted: boolean;
  spaced: boolean;
  start: number;
  end: number;
}

/** The first rows of the file, parsed with one candidate delimiter. */
interface View {
  delimiter: string;
  rows: Row[];
  /** The rows that are not empty. */
  used: Row[];
  /** The commonest number of fields above one, and how many rows have it. */
  width: number;
  votes: number;
}

const decoded = (bytes: string): string => Buffer.from(bytes, 'latin1').toString().trim();

function viewOf(
  text: string,
  from: number,
  ended: boolean,
  delimiter: string,
  { noQuotes, escape }: FileReading,
): View {
  const mark = asPattern(delimiter);
  const inQuotes = noQuotes ? '(?!)()' : `${delimiter === ' ' ? '' : ' ?'}"(${contentPattern(escape)})" *?`;
  const field = new RegExp(`(?:${inQuotes}|([^${mark}\\r\\n]*))(${mark}|\\r\\n?|\\n|$)`, 'y');
  const rows: Row[] = [];
  for (field.lastIndex = from; field.lastIndex < text.length && rows.length < HEAD_ROWS;) {
    const row = { cells: [] as string[], filled: 0, allQuoted: true, spaced: true, start: field.lastIndex, end: 0 };
    for (let after = delimiter; after === delimiter;) {
      const [whole, inside, bare, ending] = field.exec(text)!;
      const cell = (bare ?? unescaped(inside, escape).replaceAll('""', '"')).replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, '');
      row.spaced &&= row.cells.length === 0 || whole.startsWith(' ') || inside !== undefined || bare === '';
      if (row.cells.length <= MOST_COLUMNS) row.cells.push(cell);
      row.allQuoted &&= inside !== undefined;
      if (cell) row.filled++;
      after = ending;
    }
    row.end = field.lastIndex;
    if (row.end < text.length || ended) rows.push(row);
  }
  const used = rows.filter(({ filled }) => filled > 0);
  const counts = new Map<number, number>();
  for (const { cells } of used) if (cells.length > 1) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  const [width, votes] = [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [1, 0];
  return { delimiter, rows, used, width, votes };
}

const above = ({ used }: View, row: Row): Row[] => used.slice(0, used.indexOf(row));
const below = ({ used }: View, row: Row): Row[] => used.slice(used.indexOf(row) + 1);
const standsApart = ({ rows }: View, row: Row): boolean => rows[rows.indexOf(row) - 1]?.filled === 0;

function matchesIn({ cells }: Row, wanted: Set<string>): number {
  return new Set(cells.map((cell) => looseName(decoded(cell))).filter((name) => wanted.has(name))).size;
}

/** Finds the row that has the most expected names, unless the rows above it might be data. */
function headerByNames(views: View[], expected: string[]): [View, Row] | undefined {
  const wanted = new Set(expected.map(looseName));
  let best: { view: View; row: Row; matches: number } | undefined;
  for (const view of views) {
    for (const row of view.used) {
      const matches = matchesIn(row, wanted);
      if (matches <= (best?.matches ?? 0) || matches * 2 <= row.filled) continue;
      // In a file of one column, an empty line is a row like any other.
      const apart = row.filled > 1 && standsApart(view, row);
      if (apart || above(view, row).every(({ filled }) => filled < row.filled)) best = { view, row, matches };
    }
    // The usual delimiter is tried first, and a first row of nothing but expected names leaves no doubt.
    if (best?.row === view.used[0] && best?.matches === best?.row.filled && best?.matches === wanted.size) break;
  }
  return best && [best.view, best.row];
}

/** Takes the first full row if the rows above it are plainly a title, and otherwise the very first row. */
function headerByShape(view: View): Row {
  const table = view.used.filter(({ cells }) => cells.length === view.width);
  const most = Math.max(...table.map(({ filled }) => filled));
  // A data frame's index column has no name, so an empty first cell counts as filled.
  const full = table.find(({ filled, cells }) => filled > 1 && filled + (cells[0] ? 0 : 1) >= most);
  if (!full || full.cells.some(isValue)) return view.used[0];
  const overValues = below(view, full)[0]?.cells.some(isValue);
  const sparse = above(view, full).every(({ filled }) => filled * 2 <= full.filled);
  return standsApart(view, full) || (sparse && (full.filled > 2 || overValues)) ? full : view.used[0];
}

/** Whether a row above the header might belong to a table. `confirmed` has the names that the header was found by. */
function mayHideRows(view: View, header: Row, confirmed: string[] | undefined): boolean {
  const skipped = above(view, header);
  const wanted = new Set((confirmed ?? header.cells.map(decoded)).filter(Boolean).map(looseName));
  // A title of one word may well be a column's name too.
  const isHeader = (row: Row): boolean =>
    matchesIn(row, wanted) * 2 > row.filled && (row.filled > 1 || row !== skipped.at(-1));
  if (skipped.some((row) => row.filled >= header.filled || isHeader(row))) return true;
  if (confirmed || skipped.every(({ cells }) => cells.length !== view.width)) return false;
  // Only a word over a column of numbers or dates tells a header from a row of text.
  const rest = below(view, header);
  return !header.cells.some((name, i) => {
    const cells = rest.map((row) => row.cells[i]).filter(Boolean);
    return name && cells.filter(isValue).length * 2 > cells.length;
  });
}

function likeliest(views: View[], path: string, { flags }: FileReading): View {
  const opensEvenly = ({ used, width }: View): boolean =>
    width > 1 && used.slice(0, 2).every(({ cells }) => cells.length === width);
  const rank = (view: View): number => view.votes + (opensEvenly(view) ? HEAD_ROWS : 0);
  const [first, second] = views.toSorted((a, b) => rank(b) - rank(a));
  if (!second || first.votes === 0 || rank(first) > rank(second)) return first;
  // Values often hold commas, for example as decimal marks, so a comma loses a tie.
  if (!opensEvenly(first)) return first.delimiter === ',' ? second : first;
  const both = [first, second].map(({ delimiter }) => quoted(delimiter)).join(' or by ');
  throw new Failure(
    'FILE_AMBIGUOUS',
    `The fields of ${path} could be separated by ${both}. Say which with ${flags.delimiter}.`,
    inSourceFile(path),
  );
}

/**
 * Without expected names, a row of data that was taken for the header would be lost unnoticed. So a doubtful header is
 * refused.
 */
function refuseDoubtfulHeader(view: View, header: Row, path: string, { flags, delimiter }: FileReading): void {
  const value = header.cells.find(isValue);
  const rest = below(view, header);
  const unnamed = header.cells.findIndex((cell, i) => i > 0 && !cell && rest.some(({ cells }) => cells[i]));
  const advice = 'Give the number of lines above the header with --skiprows, even if it is 0';
  if (value)
    throw new Failure(
      'FILE_AMBIGUOUS',
      `The first row of ${path} holds ${quoted(value)}, so it may be data. ${advice}, or add ${flags.noHeader}.`,
      inSourceFile(path),
    );
  if (unnamed >= 0)
    throw new Failure(
      'FILE_AMBIGUOUS',
      `In the first row of ${path}, column ${unnamed + 1} has no name, so that may be a title. ${advice}.`,
      inSourceFile(path),
    );
  if (header.cells.length === 1 && !delimiter && view.votes > 0 && view.votes * 2 >= rest.length) {
    throw new Failure(
      'FILE_AMBIGUOUS',
      `${path} is one column whose values hold ${quoted(view.delimiter)}, or a table under a title. ` +
        `Name the delimiter with ${flags.delimiter}, or the lines above the header with --skiprows.`,
      inSourceFile(path),
    );
  }
}

/**
 * Whether a row has only labels such as `kg`, each over a column of numbers or dates. Loaded as data, it would turn
 * those columns into text.
 */
function holdsUnits({ cells }: Row, rest: Row[]): boolean {
  const isOverValues = (i: number): boolean => {
    const others = rest.map((row) => row.cells[i]).filter(Boolean);
    return others.length > 1 && others.every(isValue);
  };
  return cells.length > 1 && cells.every((cell, i) => !cell || (!isValue(cell) && isOverValues(i)));
}

/** A name that is repeated gets a number, as in `id`, `id_2`. */
function namesOf(header: Row, rest: Row[]): Layout['names'] {
  const named = header.cells.findLastIndex(Boolean) + 1;
  const width = rest[0]?.cells.length;
  // The header or the rows may end in a delimiter that the other lacks.
  const even =
    width >= named &&
    rest.every(({ cells }) => cells.length === width && !cells.slice(header.cells.length).some(Boolean));
  const names = Array.from({ length: even ? width : header.cells.length }, (_, i) => {
    return decoded(header.cells[i] ?? '') || (rest.some(({ cells }) => cells[i]) ? `column${i + 1}` : undefined);
  });
  const taken = new Set(names.map((name) => looseName(name ?? '')));
  const counts = new Map<string, number>();
  return names.map((name) => {
    if (name === undefined) return undefined;
    let count = (counts.get(name) ?? 0) + 1;
    while (count > 1 && taken.has(looseName(`${name}_${count}`))) count++;
    counts.set(name, count);
    return count === 1 ? name : `${name}_${count}`;
  });
}

/** Gives undefined for a file with nothing in it. */
export function findLayout(
  stream: TextStream,
  usual: string,
  reading: FileReading,
  expected?: string[],
): Layout | undefined {
  const { path, bytes, ended } = stream;
  const { skipRows, noHeader, noQuotes } = reading;
  const text = bytes.toString('latin1');
  const lineEnd = /\r\n?|\n|$/g;
  for (let line = 0; line < (skipRows ?? 0) && lineEnd.lastIndex < text.length; line++) lineEnd.exec(text);
  const [hint = '', hinted] = /^"?sep=([^\r\n"\x80-\xff])"?(?:\r\n?|\n)/i.exec(text.slice(lineEnd.lastIndex)) ?? [];
  const from = lineEnd.lastIndex + hint.length;
  const lineAt = (offset: number): number => text.slice(0, offset).split(/\r\n?|\n/).length;

  const given = reading.delimiter ?? hinted;
  const views = given ? [given] : new Set([usual, ...DELIMITERS]);
  const all = [...views].map((delimiter) => viewOf(text, from, ended, delimiter, reading));
  const candidates = skipRows === undefined ? all : all.map((view) => ({ ...view, used: view.used.slice(0, 1) }));
  const byNames = expected && !noHeader ? headerByNames(candidates, expected) : undefined;
  const view = all.find(({ delimiter }) => delimiter === byNames?.[0].delimiter) ?? likeliest(all, path, reading);
  if (view.rows.length === 0 && !ended)
    throw new Failure(
      'LIMIT_EXCEEDED',
      `The first row of ${path} is over ${bytes.length} bytes long. Check its line ends and --skiprows.`,
      inSourceFile(path),
    );

  if (view.used.some(({ cells }) => cells.length > MOST_COLUMNS))
    throw new Failure(
      'LIMIT_EXCEEDED',
      `${path} has a row of over ${MOST_COLUMNS} fields, which is the most that an import takes. ` +
        `Check ${reading.flags.delimiter} and the file's line ends, or split its columns over several files.`,
      inSourceFile(path),
    );

  const first = noHeader
    ? (view.used[0] ?? view.rows[0])
    : (byNames?.[1] ?? (skipRows === undefined ? headerByShape(view) : view.used[0]));
  if (!first) return undefined;
  const [second, ...later] = noHeader ? [] : below(view, first);
  const units = reading.unitsRow === 'skip' ? second : undefined;
  const start = noHeader ? from : (units ?? first).end;
  stream.requireUtf8(bytes.subarray(0, noHeader ? 0 : start), 1);
  if (!noHeader && mayHideRows(view, first, byNames && expected)) {
    const line = lineAt(first.start);
    throw new Failure(
      'FILE_AMBIGUOUS',
      `Line ${line} of ${path} looks like the header, but what lies above it may be data. ` +
        `Add --skiprows ${line - 1} to leave that out, or --skiprows 0 if the first line is the header.`,
      inSourceFile(path, line),
    );
  }
  if (!noHeader && !expected && skipRows === undefined) refuseDoubtfulHeader(view, first, path, reading);

  const isNull = (cell: string): boolean => !cell || isPlaceholder(cell) || reading.nullString?.includes(cell) === true;
  if (second && !reading.unitsRow && !second.cells.every(isNull) && holdsUnits(second, later))
    throw new Failure(
      'FILE_AMBIGUOUS',
      `In ${path}, line ${lineAt(second.start)} looks like a row of units: ${quoted(decoded(text.slice(second.start, second.end)))}. ` +
        'Add --unitsrow skip to leave it out, or --unitsrow keep to load it.',
      inSourceFile(path, lineAt(second.start)),
    );

  const rest = noHeader ? view.used : below(view, units ?? first);
  const alone = first.cells.length === 1 && !given && !noHeader;
  const names = noHeader ? first.cells.map((_, i) => `column${i + 1}`) : namesOf(first, alone ? [] : rest);
  return {
    delimiter: alone ? (all[0].votes === 0 ? usual : UNIT_SEPARATOR) : view.delimiter,
    spaced:
      !given &&
      !noHeader &&
      !noQuotes &&
      text
        .slice(first.start, first.end)
        .replace(/"[^"]*"/g, '')
        .includes(`${view.delimiter} `) &&
      [first, ...rest].every(({ spaced }) => spaced),
    names,
    headings: noHeader ? [] : first.cells.map(decoded),
    start,
    line: lineAt(start),
    titled: hint !== '' || (!noHeader && first.start > 0),
    header: noHeader ? undefined : Buffer.from(text.slice(first.start, first.end).replace(/\r?\n?$/, ''), 'latin1'),
    rowBytes: (view.rows[view.rows.length - 1].end - from) / view.rows.length,
    quotesEmpty: rest.every(({ allQuoted }) => allQuoted) && rest.some(({ cells, filled }) => filled < cells.length),
  };
}
