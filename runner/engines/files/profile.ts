import {
  floatStandsFor,
  isDigit,
  MINUS,
  NANOS_PER_DAY,
  plainDecimal,
  POINT,
  TimeParser,
  toDays,
  type Vector,
  ZERO,
} from '../../batch/index.js';
import type { FileReading } from '../../job/index.js';
import { type ColumnType, integerOfBits } from '../../types/index.js';
import { DateConvention, NumberConvention } from './conventions.js';
import { isBare } from './json-lines.js';
import { opensDocument } from './json-members.js';
import { Padding } from './padding.js';
import { textAt } from './spelling.js';

const TEXT: ColumnType = { kind: 'text', holdsNul: true };
const CALENDAR = { minDay: toDays(1, 1, 1), maxDay: toDays(9999, 12, 31) };
/** Every target can store a decimal with this many digits. */
const MOST_DIGITS = 38;
const SHORT_DIGITS = 18;
/** A leading zero or plus belongs to a code or a telephone number, and 12E34 is more often a code than a number. */
const CODE = /^\+|^[-−(]?0\d|^-0$|^\d+e\d+$/i;

/** A number with decimals, a currency or a percent sign. */
const AMOUNT = /^-?(\p{Sc} ?-?[\d.,]+|[\d.,]+ ?[\p{Sc}%]|[1-9]\d*\.\d+)$/u;

type Kind = 'boolean' | 'number' | 'date' | 'instant' | 'time' | 'text';

/** Infers the type that holds all values of a column without loss. A column that is in any doubt stays text. */
export class Profile {
  /** The value that made the column text, if the user may well expect numbers or dates there. */
  oddValue: string | undefined;
  #kind: Kind | undefined;
  #hasDocuments = false;
  #whole = 0;
  #scale = 0;
  #fitsInteger = true;
  #fitsFloat = true;
  #hasExponent = false;
  /** Grouped digits alone could be addresses or lists, so they count as numbers only beside decimals. */
  #grouped = false;
  #hasClock = false;
  /** The digits that this file's ambiguous numbers need so far, under each decimal mark. */
  readonly #ambiguous = new Map<string, { whole: number; scale: number; grouped: boolean }>();
  #numbers: NumberConvention;
  #dates: DateConvention;
  readonly #padding = new Padding();
  readonly #parser = new TimeParser();

  constructor(
    private readonly reading: FileReading,
    private readonly isJson: boolean,
  ) {
    this.#numbers = new NumberConvention(reading);
    this.#dates = new DateConvention(reading);
  }

  /** Each file may follow conventions of its own. */
  startFile(): void {
    this.#numbers = new NumberConvention(this.reading);
    this.#dates = new DateConvention(this.reading);
    this.#ambiguous.clear();
  }

  endFile(): void {
    for (const [mark, { whole, scale, grouped }] of this.#ambiguous) {
      const { style } = this.#numbers;
      if (style !== undefined && style !== mark) continue;
      this.#widen(whole, scale);
      this.#grouped ||= grouped;
    }
  }

  add(vector: Vector, rows: number): void {
    for (let row = 0; row < rows && (this.#kind !== 'text' || this.isJson); row++) {
      if (!vector.valid[row]) continue;
      if (this.#kind === 'number' && !this.isJson && this.#addShortNumber(vector, row)) continue;
      const bare = this.isJson && isBare(vector, row);
      this.#hasDocuments ||= bare && opensDocument(vector.data.bytes[vector.offsets[row]]);
      if (this.#kind === 'text') continue;
      const kind = this.#kindOf(vector, row, bare);
      if (kind === 'text') this.#noteIfOdd(textAt(vector, row));
      if (kind) this.#kind = kind === (this.#kind ?? kind) ? kind : 'text';
    }
  }

  #noteIfOdd(text: string): void {
    const followsValues = this.#kind !== undefined && !CODE.test(text);
    if (followsValues || AMOUNT.test(text.normalize('NFKC'))) this.oddValue = text;
  }

  #kindOf(vector: Vector, row: number, bare: boolean): Kind | undefined {
    const {
      data: { bytes },
      offsets,
    } = vector;
    const mayBeNumber = bare || !this.isJson;
    if (mayBeNumber && this.#addShortNumber(vector, row)) return 'number';
    if (this.#dates.isPlain(vector, row)) return this.#addDate(bytes, offsets[row], offsets[row + 1]);
    const text = textAt(vector, row);
    if (text === '') return undefined;
    if (/^(true|false)$/i.test(text)) return mayBeNumber ? 'boolean' : 'text';
    if (bare) return /^-?\d/.test(text) ? this.#addNumber(text) : 'text';
    if (/^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?$/.test(text)) return 'time';

    const numbers = this.#numbers.meanings(text);
    if (numbers.size > 0) {
      if (!mayBeNumber || CODE.test(text)) return 'text';
      if (!this.isJson) this.#padding.add(bytes, offsets[row], offsets[row + 1]);
      this.#numbers.learn(text, numbers);
      const isGrouped = (meaning: string): boolean => !meaning.includes('.') && meaning !== text;
      const chosen = this.#numbers.choose(numbers);
      if (chosen !== undefined) {
        this.#grouped ||= isGrouped(chosen);
        return this.#addNumber(chosen);
      }
      if (this.#numbers.style !== undefined) return 'text';
      for (const [mark, meaning] of numbers) {
        const [{ length: whole }, { length: scale } = ''] = meaning.replace('-', '').split('.');
        this.#ambiguous.set(mark, {
          whole: Math.max(whole, this.#ambiguous.get(mark)?.whole ?? 0),
          scale: Math.max(scale, this.#ambiguous.get(mark)?.scale ?? 0),
          grouped: isGrouped(meaning),
        });
      }
      return 'number';
    }

    const dates = this.#dates.meanings(text);
    this.#dates.learn(text, dates);
    // The load settles an ambiguous date, or stops at it.
    const date = this.#dates.style === undefined ? [...dates.values()][0] : this.#dates.choose(dates);
    return date === undefined ? 'text' : this.#addDate(Buffer.from(date), 0, date.length);
  }

  /** Most numbers are short and plain, and need not become strings. */
  #addShortNumber({ data: { bytes }, offsets }: Vector, row: number): boolean {
    const start = offsets[row];
    const end = offsets[row + 1];
    const first = bytes[start] === MINUS ? start + 1 : start;
    if (end - first > 15) return false;
    let point = first;
    while (point < end && isDigit(bytes[point])) point++;
    if (point === first || (bytes[first] === ZERO && (first > start || point > first + 1))) return false;
    if (point < end) {
      if (bytes[point] !== POINT || point === end - 1 || !(this.isJson || this.#numbers.style === '.')) return false;
      for (let at = point + 1; at < end; at++) if (!isDigit(bytes[at])) return false;
      if (!this.isJson) this.#padding.add(bytes, start, end);
    }
    this.#widen(point - first, Math.max(end - point - 1, 0));
    return true;
  }

  #addNumber(text: string): Kind {
    const plain = plainDecimal(text);
    if (plain === undefined) return 'text';
    const [whole, fraction = ''] = plain.replace('-', '').split('.');
    this.#widen(whole.length, fraction.length);
    this.#hasExponent ||= /e/i.test(text);
    this.#fitsFloat &&= Number.isFinite(Number(plain)) && floatStandsFor(Number(plain), 64, plain);
    if (whole.length > SHORT_DIGITS && !fraction)
      this.#fitsInteger &&= BigInt.asIntN(64, BigInt(plain)) === BigInt(plain);
    return 'number';
  }

  #widen(whole: number, scale: number): void {
    this.#whole = Math.max(this.#whole, whole);
    this.#scale = Math.max(this.#scale, scale);
  }

  /** Few targets keep an offset or more than six decimals of a second, so such a value makes the column text. */
  #addDate(bytes: Buffer, start: number, end: number): Kind {
    const parser = this.#parser;
    if (!parser.timestamp(bytes, start, end) || parser.cut || parser.nanos % 1000 !== 0 || parser.offsetSeconds)
      return 'text';
    if (parser.days < CALENDAR.minDay || parser.days > CALENDAR.maxDay) return 'text';
    this.#hasClock ||= end - start > 10;
    return parser.offsetSeconds === 0 ? 'instant' : 'date';
  }

  #numberType(): ColumnType {
    const digits = this.#whole + this.#scale;
    const mayBeCodes = (this.#grouped && this.#scale === 0) || this.#padding.uneven !== undefined;
    if (mayBeCodes && !this.reading.decimalSeparator) return TEXT;
    if (this.#hasExponent && this.#fitsFloat) return { kind: 'float', bits: 64 };
    if (this.#scale === 0 && this.#fitsInteger) return integerOfBits(64);
    if (digits > MOST_DIGITS) return TEXT;
    return { kind: 'decimal', precision: digits <= SHORT_DIGITS ? SHORT_DIGITS : MOST_DIGITS, scale: this.#scale };
  }

  /** A value which suggests that a column of numbers really holds version numbers. */
  get unevenValue(): string | undefined {
    return this.#kind === 'number' && !this.reading.decimalSeparator ? this.#padding.uneven : undefined;
  }

  get type(): ColumnType {
    if (this.#hasDocuments) return { kind: 'json', holdsNul: true };
    switch (this.#kind) {
      case 'boolean':
        return { kind: 'boolean' };
      case 'number':
        return this.#numberType();
      case 'time':
        return { kind: 'time', fractionDigits: 6, minNanos: 0, maxNanos: NANOS_PER_DAY };
      case 'date':
      case 'instant':
        if (!this.#hasClock) return { kind: 'date', ...CALENDAR };
        return { kind: 'timestamp', fractionDigits: 6, zone: this.#kind === 'instant' ? 'utc' : 'none', ...CALENDAR };
      default:
        return TEXT;
    }
  }
}
