import { isDigit, MINUS, POINT, type Vector } from '../../batch/index.js';
import { type DateOrder, type DecimalMark, hasShortYear, readDate, readNumber } from '../../codec/index.js';
import { quoted } from '../../errors.js';
import type { FileReading } from '../../job/index.js';

/** The meaning of a text under each of the styles that its column might be written in. */
export type Meanings = Map<string, string>;

/**
 * Tracks the style in which the numbers or the dates of one column in one file are written: its decimal mark or its
 * date order. The first value that can be read in only one style decides.
 */
export abstract class Convention {
  /** The style that the user named, or that a value showed. */
  style: string | undefined;
  #example: string | undefined;

  protected constructor(
    private readonly styles: string[],
    private readonly flag: string,
    given: string | undefined,
  ) {
    this.style = given;
  }

  protected abstract read(text: string, style: string): string | undefined;
  /** Whether a value is already in the neutral spelling, and shows nothing new about the style. */
  abstract isPlain(vector: Vector, row: number): boolean;
  /** A quick test of a whole vector, which may give false although every value is plain. */
  areAllPlain?(vector: Vector, rows: number): boolean;
  /** Explains why text that no style can read is refused, if there is more to say than that it is not of the type. */
  objection?(text: string): string | undefined;

  meanings(text: string): Meanings {
    const meanings: Meanings = new Map();
    for (const style of this.style && !this.styles.includes(this.style) ? [this.style] : this.styles) {
      const meaning = this.read(text, style);
      if (meaning !== undefined) meanings.set(style, meaning);
    }
    return meanings;
  }

  learn(text: string, meanings = this.meanings(text)): void {
    if (this.style !== undefined || meanings.size !== 1) return;
    [this.style] = meanings.keys();
    this.#example = text;
  }

  /** Gives undefined if the style is still unknown and the meanings differ. */
  choose(meanings: Meanings): string | undefined {
    if (this.style !== undefined) return meanings.get(this.style);
    const [first, ...others] = meanings.values();
    return others.every((other) => other === first) ? first : undefined;
  }

  /** Completes the sentence "the value ...", for a value whose meaning could not be chosen. */
  complaint(meanings: Meanings): string {
    if (this.style === undefined) {
      const choices = [...meanings].map(
        ([style, meaning]) => `${meaning} with ${this.flag} ${style.length === 1 ? `'${style}'` : style}`,
      );
      return `is ambiguous, and no other row settles it: it is ${choices.join(' and ')}`;
    }
    if (this.#example === undefined) return `is not written as ${this.flag} ${this.style} says`;
    return `is written another way than ${quoted(this.#example)} in the same column`;
  }
}

export class NumberConvention extends Convention {
  /**
   * The decimal mark that the rest of the file uses, if no value of this column shows its own. It is used only to read
   * a mark as a decimal mark, never as a thousands separator.
   */
  presumed: string | undefined;

  constructor({ decimalSeparator, flags }: FileReading) {
    super(['.', ','], flags.decimalSeparator, decimalSeparator);
  }

  protected read(text: string, style: string): string | undefined {
    return readNumber(text, style as DecimalMark);
  }

  isPlain({ data: { bytes }, offsets }: Vector, row: number): boolean {
    const end = offsets[row + 1];
    let at = offsets[row];
    if (at < end && bytes[at] === MINUS) at++;
    if (at === end) return false;
    while (at < end && isDigit(bytes[at])) at++;
    if (at < end && bytes[at] === POINT && (this.style ?? this.presumed) === '.')
      for (at++; at < end && isDigit(bytes[at]);) at++;
    return at === end;
  }

  /** Most columns hold nothing but digits, which can be told four at a time. */
  override areAllPlain({ valid, offsets, data: { bytes, view, length } }: Vector, rows: number): boolean {
    let at = 0;
    for (; at + 4 <= length; at += 4) {
      // Only a digit has the high half 3, both before and after 6 is added to it.
      const word = view.getInt32(at, true);
      if (((word ^ 0x30303030) | ((word + 0x06060606) ^ 0x30303030)) & 0xf0f0f0f0) return false;
    }
    for (; at < length; at++) if (!isDigit(bytes[at])) return false;
    for (let row = 0; row < rows; row++) if (offsets[row] === offsets[row + 1] && valid[row] !== 0) return false;
    return true;
  }

  override choose(meanings: Meanings): string | undefined {
    const presumption = this.style === undefined && this.presumed ? meanings.get(this.presumed) : undefined;
    return super.choose(meanings) ?? (presumption?.includes('.') ? presumption : undefined);
  }
}

export class DateConvention extends Convention {
  constructor(private readonly reading: FileReading) {
    super(['DMY', 'MDY'], '--dateorder', reading.dateOrder);
  }

  /** With a year of two digits, any part could be the year, so only the user can tell the order. */
  protected read(text: string, style: string): string | undefined {
    return readDate(text, style as DateOrder, this.reading.dateOrder && this.reading.firstYear);
  }

  isPlain({ data: { bytes }, offsets }: Vector, row: number): boolean {
    const start = offsets[row];
    const end = offsets[row + 1];
    const opensWithYear = isDigit(bytes[start + 1]) && isDigit(bytes[start + 2]) && bytes[start + 4] === MINUS;
    return (
      end - start >= 10 &&
      opensWithYear &&
      isDigit(bytes[start + 5]) &&
      isDigit(bytes[end - 1]) &&
      bytes[start + 19] !== 0x2c
    );
  }

  override objection(text: string): string | undefined {
    if (!hasShortYear(text) || (this.reading.dateOrder && this.reading.firstYear)) return undefined;
    return 'has a year of two digits; give the order and the century, as in --dateorder DMY --firstyear 1950';
  }
}
