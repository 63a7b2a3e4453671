import type { Vector } from '../../batch/batch.js';
import { MINUS, POINT, isDigit } from '../../batch/decimals.js';
import { quoted } from '../../errors.js';
import type { FileReading } from '../../job/files.js';
import { type DateOrder, hasShortYear, readDate } from '../../codec/written-dates.js';
import { type DecimalMark, readNumber } from '../../codec/written-numbers.js';

/** What a text means by each of the conventions that a column might follow. */
export type Meanings = Map<string, string>;

/** How the numbers or the dates of one column in one file are written. The first value that shows it decides. */
export abstract class Convention {
  /** The way that the user named, or that a value showed. */
  way: string | undefined;
  #witness: string | undefined;

  protected constructor(
    private readonly ways: string[],
    private readonly flag: string,
    given: string | undefined,
  ) {
    this.way = given;
  }

  protected abstract read(text: string, way: string): string | undefined;
  /** Already in the neutral spelling, and with nothing to add to what is known. */
  abstract isPlain(vector: Vector, row: number): boolean;
  /** Why text that no way reads is refused, where there is more to say than that it is not of the type. */
  objection?(text: string): string | undefined;

  meanings(text: string): Meanings {
    const meanings: Meanings = new Map();
    for (const way of this.way && !this.ways.includes(this.way) ? [this.way] : this.ways) {
      const meaning = this.read(text, way);
      if (meaning !== undefined) meanings.set(way, meaning);
    }
    return meanings;
  }

  learn(text: string, meanings = this.meanings(text)): void {
    if (this.way !== undefined || meanings.size !== 1) return;
    [this.way] = meanings.keys();
    this.#witness = text;
  }

  /** Undefined while the way is open and matters. */
  choose(meanings: Meanings): string | undefined {
    if (this.way !== undefined) return meanings.get(this.way);
    const [first, ...others] = meanings.values();
    return others.every((other) => other === first) ? first : undefined;
  }

  /** Completes "the value ...", for one that has meanings of which none could be chosen. */
  complaint(meanings: Meanings): string {
    if (this.way === undefined) {
      const choices = [...meanings].map(
        ([way, meaning]) => `${meaning} with ${this.flag} ${way.length === 1 ? `'${way}'` : way}`,
      );
      return `is ambiguous, and no other row settles it: it is ${choices.join(' and ')}`;
    }
    if (this.#witness === undefined) return `is not written as ${this.flag} ${this.way} says`;
    return `is written another way than ${quoted(this.#witness)} in the same column`;
  }
}

export class NumberConvention extends Convention {
  /** No value of the column shows its mark, but the rest of the file does. That never makes a mark a thousands separator. */
  presumed: string | undefined;

  constructor({ decimalSeparator, flags }: FileReading) {
    super(['.', ','], flags.decimalSeparator, decimalSeparator);
  }

  protected read(text: string, way: string): string | undefined {
    return readNumber(text, way as DecimalMark);
  }

  isPlain({ data: { bytes }, offsets }: Vector, row: number): boolean {
    const end = offsets[row + 1];
    let at = offsets[row];
    if (at < end && bytes[at] === MINUS) at++;
    if (at === end) return false;
    while (at < end && isDigit(bytes[at])) at++;
    if (at < end && bytes[at] === POINT && (this.way ?? this.presumed) === '.')
      for (at++; at < end && isDigit(bytes[at]);) at++;
    return at === end;
  }

  override choose(meanings: Meanings): string | undefined {
    const presumption = this.way === undefined && this.presumed ? meanings.get(this.presumed) : undefined;
    return super.choose(meanings) ?? (presumption?.includes('.') ? presumption : undefined);
  }
}

export class DateConvention extends Convention {
  constructor(private readonly reading: FileReading) {
    super(['DMY', 'MDY'], '--dateorder', reading.dateOrder);
  }

  /** With a year of two digits, any part could be the year, so only the user can tell the order. */
  protected read(text: string, way: string): string | undefined {
    return readDate(text, way as DateOrder, this.reading.dateOrder && this.reading.firstYear);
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
