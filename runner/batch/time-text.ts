import type { ByteSink } from './byte-sink.js';
import {
  type CivilDate,
  INFINITE_FUTURE,
  INFINITE_PAST,
  isRealDate,
  NANOS_PER_SECOND,
  toCivil,
  toDays,
  ZERO_DATE,
} from './calendar.js';
import { FIRST_DAY_AD, isOrdinaryDate, putDate, putFraction } from './date-digits.js';
import { isDigit, MINUS, POINT, ZERO } from './decimals.js';

const COLON = 0x3a;
const SPACE = 0x20;
const PLUS = 0x2b;

export type DateStyle = 'date' | 'timestamp' | 'utc';

/** How the year before 1 is written. */
export type Era = 'BC' | 'year zero';

const civil: CivilDate = { year: 0, month: 0, day: 0 };

function writeFraction(sink: ByteSink, nanos: number): void {
  if (nanos === 0) return;
  sink.reserve(10);
  sink.length = putFraction(sink.view, sink.length, nanos);
}

/** Writes `[-]HH:MM:SS[.fraction]`, with as many digits as the hours need. */
export function writeTime(sink: ByteSink, nanos: number): void {
  if (nanos < 0) sink.byte(MINUS);
  const seconds = Math.floor(Math.abs(nanos) / NANOS_PER_SECOND) | 0;
  sink.digits((seconds / 3600) | 0, 2);
  sink.markAndPair(COLON, ((seconds / 60) | 0) % 60);
  sink.markAndPair(COLON, seconds % 60);
  writeFraction(sink, Math.abs(nanos) - seconds * NANOS_PER_SECOND);
}

/** Writes an ISO 8601 duration such as `PT-1H-30M`, with a sign on each part. */
export function writeDuration(sink: ByteSink, nanos: number): void {
  const seconds = Math.floor(Math.abs(nanos) / NANOS_PER_SECOND);
  const fraction = Math.abs(nanos) - seconds * NANOS_PER_SECOND;
  const part = (count: number, partFraction: number, unit: string): void => {
    if (count === 0 && partFraction === 0) return;
    if (nanos < 0) sink.byte(MINUS);
    sink.digits(count);
    writeFraction(sink, partFraction);
    sink.ascii(unit);
  };
  sink.ascii(nanos === 0 ? 'PT0S' : 'PT');
  part(Math.floor(seconds / 3600), 0, 'H');
  part(Math.floor(seconds / 60) % 60, 0, 'M');
  part(seconds % 60, fraction, 'S');
}

function writeDate(sink: ByteSink, days: number, beforeChrist: boolean): void {
  toCivil(days, civil);
  sink.digits(beforeChrist ? 1 - civil.year : civil.year, 4);
  sink.markAndPair(MINUS, civil.month);
  sink.markAndPair(MINUS, civil.day);
}

/** Writes `YYYY-MM-DD[ time[+00]][ BC]`, `infinity` or `-infinity`. */
export function writeTimestamp(sink: ByteSink, days: number, nanos: number, style: DateStyle, era: Era = 'BC'): void {
  if (days === INFINITE_FUTURE || days === INFINITE_PAST) {
    sink.ascii(days > 0 ? 'infinity' : '-infinity');
    return;
  }
  const beforeChrist = days < FIRST_DAY_AD && era === 'BC' && isRealDate(days);
  sink.reserve(10);
  if (isOrdinaryDate(days)) sink.length = putDate(sink.view, sink.length, days);
  else writeDate(sink, days, beforeChrist);
  if (style !== 'date') {
    sink.byte(SPACE);
    writeTime(sink, nanos);
    if (style === 'utc') sink.ascii('+00');
  }
  if (beforeChrist) sink.ascii(' BC');
}

/** What a fraction of a second is multiplied by, by its count of digits. */
const NANOS_PER_UNIT = Array.from({ length: 10 }, (_, digits) => 10 ** (9 - digits));
const NO_PAIR = 10_000;

function pairAt(bytes: Buffer, at: number): number {
  return isDigit(bytes[at]) && isDigit(bytes[at + 1]) ? (bytes[at] - ZERO) * 10 + bytes[at + 1] - ZERO : NO_PAIR;
}

/** Reads ISO dates and times. A malformed part turns the result into NaN, so that one test at the end finds it. */
export class TimeParser {
  days = 0;
  nanos = 0;
  /** The seconds east of UTC, or undefined if the text gave no zone. */
  offsetSeconds: number | undefined;
  /** The text had digits past the nanosecond that were not zero. */
  cut = false;
  #bytes: Buffer = Buffer.alloc(0);
  #at = 0;
  #end = 0;

  /** With `anyDay`, a day that no calendar has, such as 2024-02-00, is read as an impossible date and not refused. */
  constructor(private readonly anyDay = false) {}

  /** Reads a clock time, or a duration of hours, minutes and seconds as `writeDuration` spells it. */
  time(bytes: Buffer, start: number, end: number): boolean {
    this.#open(bytes, start, end);
    if (this.#skipWord('pt')) this.nanos = this.#duration();
    else this.nanos = this.#skip(MINUS) ? 0 - this.#clock() : this.#clock();
    return this.#at === end && Number.isSafeInteger(this.nanos);
  }

  timestamp(bytes: Buffer, start: number, end: number): boolean {
    this.#open(bytes, start, end);
    if (this.#usualForm(bytes, start, end)) return true;
    this.#open(bytes, start, end);
    if (this.#skipWord('infinity')) this.days = INFINITE_FUTURE;
    else if (this.#skipWord('-infinity')) this.days = INFINITE_PAST;
    else if (!this.#dateAndTime()) return false;
    return this.#at === end;
  }

  /** Nearly every value is a real date, alone or before a time with seconds, so each part has a known place. */
  #usualForm(bytes: Buffer, start: number, end: number): boolean {
    if (end - start < 10 || bytes[start + 4] !== MINUS || bytes[start + 7] !== MINUS) return false;
    const year = pairAt(bytes, start) * 100 + pairAt(bytes, start + 2);
    const month = pairAt(bytes, start + 5);
    const day = pairAt(bytes, start + 8);
    if (year === 0 || year > 9999 || month > 12 || day > 31) return false;
    this.days = toDays(year, month, day);
    if (end - start === 10 || !isRealDate(this.days)) return isRealDate(this.days);

    if (end - start < 19 || bytes[start + 13] !== COLON || bytes[start + 16] !== COLON) return false;
    const hours = pairAt(bytes, start + 11);
    const minutes = pairAt(bytes, start + 14);
    const seconds = pairAt(bytes, start + 17);
    const isApart = bytes[start + 10] === SPACE || bytes[start + 10] === 0x54;
    if (!isApart || hours > 23 || minutes > 59 || seconds > 59) return false;
    this.#at = start + 19;
    this.nanos = ((hours * 60 + minutes) * 60 + seconds) * NANOS_PER_SECOND + this.#fraction();
    if (this.#at < end) this.#zone();
    return this.#at === end && !Number.isNaN(this.nanos) && !Number.isNaN(this.offsetSeconds);
  }

  #dateAndTime(): boolean {
    let year = this.#number(4, 7);
    const month = this.#skip(MINUS) ? this.#number(1, 2) : NaN;
    const day = this.#skip(MINUS) ? this.#number(1, 2) : NaN;
    if (this.#at + 1 < this.#end && isDigit(this.#bytes[this.#at + 1]) && (this.#skip(SPACE) || this.#skipWord('t'))) {
      this.nanos = this.#clock();
      this.#zone();
    }
    if (year === 0 && month + day > 0) return false;
    if (this.#skipWord(' bc')) year = 1 - year;
    const inRange = Math.abs(year) < 5_875_000 && month <= 12 && day <= 31 && this.nanos < 86_400 * NANOS_PER_SECOND;
    if (!inRange || Number.isNaN(this.offsetSeconds)) return false;
    this.days = toDays(year, month, day);
    return (
      this.days === ZERO_DATE ||
      (year < 1 || year > 9999 ? this.#spells(year, month) : this.anyDay || isRealDate(this.days))
    );
  }

  #spells(year: number, month: number): boolean {
    toCivil(this.days, civil);
    return isRealDate(this.days) && civil.year === year && civil.month === month;
  }

  #zone(): void {
    if (this.#skipWord('z') || this.#skipWord(' utc')) {
      this.offsetSeconds = 0;
      return;
    }
    const sign = this.#skip(PLUS) || this.#skipWord(' +') ? 1 : this.#skip(MINUS) || this.#skipWord(' -') ? -1 : 0;
    if (sign === 0) return;
    let seconds = this.#number(2, 2) * 3600;
    if (this.#skip(COLON) || (this.#at < this.#end && isDigit(this.#bytes[this.#at]))) seconds += this.#sixtieth() * 60;
    if (this.#skip(COLON)) seconds += this.#sixtieth();
    this.offsetSeconds = seconds <= 18 * 3600 ? sign * seconds : NaN;
  }

  #clock(): number {
    const minutes = this.#number(1, 4) * 60 + (this.#skip(COLON) ? this.#sixtieth() : NaN);
    if (!this.#skip(COLON)) return minutes * 60 * NANOS_PER_SECOND;
    return (minutes * 60 + this.#sixtieth()) * NANOS_PER_SECOND + this.#fraction();
  }

  #duration(): number {
    let total = this.#at < this.#end ? 0 : NaN;
    while (this.#at < this.#end && !Number.isNaN(total)) {
      const sign = this.#skip(MINUS) ? -1 : 1;
      const nanos = this.#number(1, 6) * NANOS_PER_SECOND + this.#fraction();
      total += sign * nanos * (this.#skipWord('h') ? 3600 : this.#skipWord('m') ? 60 : this.#skipWord('s') ? 1 : NaN);
    }
    return total;
  }

  #fraction(): number {
    if (!this.#skip(POINT)) return 0;
    const start = this.#at;
    const nanos = this.#number(1, 9) * NANOS_PER_UNIT[this.#at - start];
    while (this.#at < this.#end && isDigit(this.#bytes[this.#at])) {
      if (this.#bytes[this.#at++] !== ZERO) this.cut = true;
    }
    return nanos;
  }

  #sixtieth(): number {
    const value = this.#number(2, 2);
    return value < 60 ? value : NaN;
  }

  #number(fewestDigits: number, mostDigits: number): number {
    const start = this.#at;
    const end = Math.min(this.#end, start + mostDigits);
    let value = 0;
    while (this.#at < end && isDigit(this.#bytes[this.#at])) value = value * 10 + this.#bytes[this.#at++] - ZERO;
    return this.#at - start >= fewestDigits ? value : NaN;
  }

  #skip(byte: number): boolean {
    if (this.#at >= this.#end || this.#bytes[this.#at] !== byte) return false;
    this.#at++;
    return true;
  }

  /** Skips a word in any letter case. `word` is in lower case. */
  #skipWord(word: string): boolean {
    if (this.#at + word.length > this.#end) return false;
    for (let i = 0; i < word.length; i++) {
      const byte = this.#bytes[this.#at + i];
      if ((byte >= 0x41 && byte <= 0x5a ? byte | 0x20 : byte) !== word.charCodeAt(i)) return false;
    }
    this.#at += word.length;
    return true;
  }

  #open(bytes: Buffer, start: number, end: number): void {
    this.#bytes = bytes;
    this.#at = start;
    this.#end = end;
    this.nanos = 0;
    this.offsetSeconds = undefined;
    this.cut = false;
  }
}
