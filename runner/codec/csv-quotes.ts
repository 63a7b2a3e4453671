import { readDate } from './written-dates.js';
import { readNumber } from './written-numbers.js';

/*
 * Many programs write delimited text without any quoting, so a value such as `"Open` and a later `Pipe 5"` can pass for
 * one quoted field, which swallows the rows between them.
 */

/** These delimiters are common in prose too. */
const PUNCTUATION = ',;';

/** Whether a cell is a number or a date. */
export function isValue(cell: string): boolean {
  return Boolean(readNumber(cell, '.') ?? readNumber(cell, ',') ?? readDate(cell, 'DMY') ?? readDate(cell, 'MDY'));
}

/** Whether a cell is one of the words that programs write where a number or a date is missing. */
export const isPlaceholder = (cell: string): boolean => /^(#?n\/?a|nan|nat|null|none|nil|\\N|-+|\?)$/i.test(cell);

/**
 * Whether a column has numbers or dates on several lines. One of those lines must be the first or the last, since a
 * real quoted field may hold a table.
 */
function linesUp(column: string[]): boolean {
  const holdsValue = column.map((cell) => isValue(cell) || isPlaceholder(cell));
  return (holdsValue[0] || holdsValue[holdsValue.length - 1]) && holdsValue.filter(Boolean).length > 1;
}

/**
 * Whether a row whose quotes span several lines could as well be one row to each line. `lineEnd` is what follows the
 * row.
 */
export function mayBeSeveralRows(row: string, lineEnd: string, delimiter: string, width: number): boolean {
  // If the row ends differently from the lines within it, its writer knew that they were inside a quoted value.
  if (lineEnd === '\r\n' && /(?<!\r)\n/.test(row)) return false;
  const lines = row.split(/\r\n?|\n/).filter((line) => line.trim() !== '');
  const cells = lines.map((line) => line.split(delimiter));
  if (cells.some(({ length }) => length !== width)) return false;
  // Unquoted text may hold a doubled quote too, so it counts only where the lines themselves say little.
  const hasDoubledQuote = /[^"\s,;|]""|""[^"\s,;|]/.test(row);
  if (width === 1) return delimiter === '\t' && !hasDoubledQuote;
  if (!PUNCTUATION.includes(delimiter)) return true;

  // An address such as `1 Main St\nSpringfield, IL` can make even lines by chance, so the values must look alike too.
  const columns = cells[0].map((_, i) => cells.map((line) => line[i].trim()).filter(Boolean));
  if (columns.some(linesUp)) return true;
  if (hasDoubledQuote || columns.some((column) => column.some(isValue))) return false;
  const inQuotes = /"[^"]*\n[^"]*"/.exec(row)?.[0] ?? '';
  return inQuotes.replaceAll(`${delimiter} `, '').includes(delimiter);
}

/** Spells an ASCII character for a regular expression, inside or outside brackets. */
export const asPattern = (character: string): string => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`;

/** Matches the content of a quoted field. */
export function contentPattern(escape: string | undefined): string {
  if (!escape) return '[^"]*(?:""[^"]*)*';
  const mark = asPattern(escape);
  return `[^"${mark}]*(?:(?:""|${mark}[^])[^"${mark}]*)*`;
}

/** Turns escaped quotes into doubled ones. As in PostgreSQL's COPY, an escape before any other character is ordinary text. */
export function unescaped(content: string, escape: string | undefined): string {
  if (!escape) return content;
  const mark = asPattern(escape);
  return content.replace(new RegExp(`${mark}(["${mark}])`, 'g'), (_, next: string) => (next === '"' ? '""' : next));
}
