import type { Batch, Vector } from '../../batch/index.js';
import { readTime } from '../../codec/index.js';
import type { FileReading } from '../../job/index.js';
import { type ColumnType, isNumber, isWholeNumber } from '../../types/index.js';
import type { Arrival } from '../api/index.js';
import { type Convention, DateConvention, NumberConvention } from './conventions.js';
import { isBare } from './json-lines.js';

/** What to load in a value's place: other bytes, NULL or a refusal. Undefined leaves the value as it is. */
type Respelled = string | Buffer | null | undefined | { refusal: string };

const UNSETTLED = Symbol();

const TRUTH = new Map([
  ['true', '1'],
  ['false', '0'],
]);

function conventionFor(type: ColumnType, reading: FileReading): Convention | undefined {
  if (isNumber(type)) return new NumberConvention(reading);
  return type.kind === 'date' || type.kind === 'timestamp' ? new DateConvention(reading) : undefined;
}

export function textAt({ data, offsets }: Vector, row: number): string {
  return data.bytes.toString('utf8', offsets[row], offsets[row + 1]).trim();
}

/**
 * Rewrites one file's text in the neutral spelling of the type that it is going into. The conversions that follow refuse
 * whatever is no value of that type.
 */
export class Speller {
  readonly #conventions: (Convention | undefined)[];
  #surveyed = false;

  /** `reread` gives the file's rows again from the start, in batches of their own. */
  constructor(
    reading: FileReading,
    private readonly arrivals: Arrival[],
    private readonly leansToPoint: boolean,
    private readonly reread: () => AsyncIterable<Batch>,
  ) {
    this.#conventions = arrivals.map(({ to }) => conventionFor(to.type, reading));
  }

  async respell({ vectors, rows }: Batch): Promise<void> {
    for (const [column, vector] of vectors.entries()) {
      const { kind } = this.arrivals[column].to.type;
      if (kind === 'text' || kind === 'bits' || this.#conventions[column]?.areAllPlain?.(vector, rows)) continue;
      const changes = new Map<number, Uint8Array>();
      for (let row = 0; (row = this.#respellFrom(column, vector, row, rows, changes)) < rows;) {
        await this.#survey(column);
      }
      vector.replace(changes, rows);
    }
  }

  /**
   * Stops at the first ambiguous value that the rest of the file might settle, and returns its row. Otherwise it
   * returns `rows`.
   */
  #respellFrom(column: number, vector: Vector, first: number, rows: number, changes: Map<number, Uint8Array>): number {
    const { to, judge } = this.arrivals[column];
    const convention = this.#conventions[column];
    for (let row = first; row < rows; row++) {
      if (vector.valid[row] === 0 || convention?.isPlain(vector, row)) continue;
      const value = convention ? this.#respellBy(convention, vector, row) : respellOther(to.type, vector, row);
      if (value === undefined) continue;
      if (value === UNSETTLED) return row;
      if (typeof value === 'string' || Buffer.isBuffer(value)) {
        changes.set(row, Buffer.from(value));
      } else {
        if (value) judge.refuse(row, value.refusal);
        vector.valid[row] = 0;
      }
    }
    return rows;
  }

  #respellBy(convention: Convention, vector: Vector, row: number): Respelled | typeof UNSETTLED {
    const truth = convention instanceof NumberConvention ? TRUTH : undefined;
    if (isBare(vector, row) && vector.data.bytes[vector.offsets[row]] <= 0x39) return undefined;
    const text = textAt(vector, row);
    const meanings = convention.meanings(text);
    if (meanings.size === 0) {
      const refusal = convention.objection?.(text);
      return refusal ? { refusal } : text === '' ? null : truth?.get(text.toLowerCase());
    }
    convention.learn(text, meanings);
    const meaning = convention.choose(meanings);
    if (meaning !== undefined) return meaning;
    return convention.style === undefined && !this.#surveyed ? UNSETTLED : { refusal: convention.complaint(meanings) };
  }

  /** Reads ahead until a value settles the convention of the column `wanted`. A file of unambiguous values is never read twice. */
  async #survey(wanted: number): Promise<void> {
    for await (const { vectors, rows } of this.reread()) {
      for (const [column, vector] of vectors.entries()) {
        const convention = this.#conventions[column];
        for (let row = 0; convention && convention.style === undefined && row < rows; row++) {
          if (vector.valid[row] && !convention.isPlain(vector, row) && !isBare(vector, row))
            convention.learn(textAt(vector, row));
        }
      }
      if (this.#conventions[wanted]?.style !== undefined) return;
    }
    this.#surveyed = true;
    const numbers = this.#conventions.filter((convention) => convention instanceof NumberConvention);
    const marks = new Set([...numbers.flatMap(({ style }) => style ?? []), ...(this.leansToPoint ? ['.'] : [])]);
    for (const convention of marks.size === 1 ? numbers : []) {
      // In a column of whole numbers, 1.000 is at least as likely a thousand.
      if (!isWholeNumber(this.arrivals[this.#conventions.indexOf(convention)].to.type)) [convention.presumed] = marks;
    }
  }
}

function respellOther({ kind }: ColumnType, vector: Vector, row: number): Respelled {
  const {
    data: { bytes },
    offsets,
  } = vector;
  const start = offsets[row];
  const end = offsets[row + 1];
  if (kind === 'binary') {
    if (start === end) return undefined;
    const text = textAt(vector, row);
    const value = Buffer.from(text.slice(2), 'hex');
    return /^[\\0]x/i.test(text) && value.length * 2 + 2 === text.length
      ? value
      : { refusal: 'is not \\x or 0x followed by pairs of hexadecimal digits' };
  }
  // A file that quotes every field has no other way to write NULL, so an empty or blank value is NULL.
  if (start === end || (bytes[start] <= 0x20 && textAt(vector, row) === '')) return null;
  return kind === 'time' && bytes[end - 1] > 0x39 ? readTime(textAt(vector, row)) : undefined;
}
