import type { ByteSink } from '../../batch/index.js';
import type { FileReading } from '../../job/index.js';
import type { Layout } from './csv-layout.js';

export const TAB = 0x09;
export const LF = 0x0a;
export const CR = 0x0d;
export const SPACE = 0x20;
export const QUOTE = 0x22;

const EACH_BYTE = 0x01010101;
const HIGH_BITS = 0x80808080 | 0;

/**
 * Finds the next quote, delimiter or byte up to CR, four bytes at a time. One must follow. `delimiters` holds the
 * delimiter in each of its bytes.
 */
function nextMark(view: DataView, from: number, delimiters: number): number {
  for (let at = from; ; at += 4) {
    const word = view.getInt32(at, true);
    // A subtraction sets the high bit of an ASCII byte only if it borrows. That may mark later bytes too, but no
    // earlier one.
    const borrowed =
      (word - (CR + 1) * EACH_BYTE) | ((word ^ (QUOTE * EACH_BYTE)) - EACH_BYTE) | ((word ^ delimiters) - EACH_BYTE);
    const marks = borrowed & ~word & HIGH_BITS;
    if (marks !== 0) return at + ((31 - Math.clz32(marks & (0 - marks))) >> 3);
  }
}

/** Finds one row at a time in a window of text, and notes where its fields lie. */
export class RowScanner {
  /** Where the row's text ends, and where the next row starts. */
  end = 0;
  next = 0;
  fields = 0;
  lines = 0;
  fault: string | undefined;
  /** Whether a field is in quotes, and whether a quote lies within a field that is not. */
  hasQuoted = false;
  hasBareQuote = false;
  /**
   * The start and the end of each field's content. The start of a quoted field has its bits inverted, and so has the
   * end of one that holds a doubled quote or an escape.
   */
  bounds = new Int32Array(1024);
  /** The end of the latest quoted field's content, as `bounds` has it. */
  #closing = 0;
  readonly #delimiter: number;
  readonly #width: number;
  /** A space may come before an opening quote, besides the one that follows every delimiter of some files. */
  readonly #mostSpaces: number;
  readonly #quote: number;
  /** The byte that keeps a quote from closing its field, or -1. */
  readonly #escape: number;

  constructor(
    private readonly window: ByteSink,
    { delimiter, names, spaced }: Layout,
    { noQuotes, escape }: FileReading,
  ) {
    this.#delimiter = delimiter.charCodeAt(0);
    this.#width = names.length;
    this.#mostSpaces = spaced ? 2 : 1;
    this.#quote = noQuotes ? -1 : QUOTE;
    this.#escape = escape?.charCodeAt(0) ?? -1;
  }

  /**
   * Writes the bounds of as many fields as the table has, from `slot` on. It returns false if the row may continue past the
   * window.
   */
  scan(start: number, ended: boolean, slot: number): boolean {
    const delimiter = this.#delimiter;
    const width = this.#width;
    const { bytes, view, length } = this.window;
    if (slot + width * 2 > this.bounds.length) this.#grow(slot + width * 2);
    const { bounds } = this;
    const delimiters = Math.imul(delimiter, EACH_BYTE);
    // This goes into the window's spare bytes, and ends every search.
    bytes[length] = LF;
    this.lines = 1;
    this.fault = undefined;
    this.hasQuoted = this.hasBareQuote = false;
    let fields = 0;
    let first = start;
    let at = start;
    for (;;) {
      at = nextMark(view, at, delimiters);
      const byte = bytes[at];
      if (byte === delimiter || byte === LF || byte === CR) {
        if (fields < width) {
          bounds[slot + fields * 2] = first;
          bounds[slot + fields * 2 + 1] = first < 0 ? this.#closing : at;
        }
        fields++;
        if (byte !== delimiter) break;
        first = ++at;
      } else if (byte !== this.#quote) {
        at++;
      } else if (at === first || this.#followsSpaces(first, at, fields)) {
        first = ~(at + 1);
        at = this.#skipQuoted(at + 1);
      } else {
        this.hasBareQuote = true;
        at++;
      }
    }
    this.fields = fields;
    this.end = at;
    this.next = at === length ? at : bytes[at] === CR && at + 1 < length && bytes[at + 1] === LF ? at + 2 : at + 1;
    return ended || this.next < length;
  }

  #followsSpaces(first: number, at: number, place: number): boolean {
    const { bytes } = this.window;
    const isNear = first >= 0 && at - first <= (place === 0 ? 1 : this.#mostSpaces);
    return isNear && bytes[first] === SPACE && bytes[at - 1] === SPACE;
  }

  #grow(needed: number): void {
    const grown = new Int32Array(needed * 2);
    grown.set(this.bounds);
    this.bounds = grown;
  }

  #skipQuoted(from: number): number {
    const delimiter = this.#delimiter;
    const { bytes, view, length } = this.window;
    const escape = this.#escape;
    const escapes = Math.imul(escape < 0 ? QUOTE : escape, EACH_BYTE);
    let isPlain = true;
    let at = nextMark(view, from, escapes);
    for (; at < length; at = nextMark(view, at + 1, escapes)) {
      const byte = bytes[at];
      const after = bytes[at + 1];
      if (byte === QUOTE && after !== QUOTE) break;
      if (byte === LF) this.lines++;
      else if (byte === QUOTE || (byte === escape && (after === QUOTE || after === escape))) {
        isPlain = false;
        at++;
      }
    }
    this.hasQuoted = true;
    this.#closing = isPlain ? at : ~at;
    if (at === length) {
      this.fault = 'opens a quote that is never closed';
      return at;
    }
    for (at++; bytes[at] === SPACE && delimiter !== SPACE;) at++;
    if (bytes[at] !== delimiter && bytes[at] !== LF && bytes[at] !== CR)
      this.fault ??= 'has text after a closing quote';
    return at;
  }
}
