import { isUtf8 } from 'node:buffer';
import { ByteSink, copyBytes, type Vector } from '../../../batch/index.js';
import { type Cursor, expectUsual } from './cursor.js';

/** Takes the values of one column from its pages, or from its dictionary, into a vector whose `valid` is filled. */
export interface Values {
  /** The estimated bytes of a row that comes from the dictionary. */
  readonly entryBytes: number;
  /** The number of values in the dictionary. */
  readonly entries: number;
  setDictionary(page: ByteSink, input: Cursor, count: number): void;
  /** Starts on a page of plain values. */
  setPlain(page: ByteSink, input: Cursor): void;
  plain(vector: Vector, rows: number): void;
  /** `positions` has an entry for each row that is not NULL. */
  fromDictionary(positions: Int32Array, vector: Vector, rows: number): void;
}

/** A batch may grow to this many times its usual size, if all its rows have the dictionary's longest value. */
const MOST_EXCESS = 8;

function requireUtf8({ data, offsets }: Vector, rows: number): void {
  const { bytes, length } = data;
  let isWhole = isUtf8(data.written());
  for (let row = 1; row < rows; row++)
    if ((bytes[offsets[row]] & 0xc0) === 0x80 && offsets[row] < length) isWhole = false;
  expectUsual(isWhole);
}

/** Decodes text or bytes, which a page stores with each value after its length. */
export class ByteArrays implements Values {
  entryBytes = 0;
  entries = 0;
  readonly #dictionary = new ByteSink();
  /** Where each entry's length is in the dictionary. */
  #starts = new Int32Array();
  #page = this.#dictionary;
  #at = 0;

  constructor(private readonly isText: boolean) {}

  setDictionary(page: ByteSink, input: Cursor, count: number): void {
    expectUsual(count * 4 <= page.length);
    this.#dictionary.length = 0;
    this.#dictionary.append(page.written());
    this.#starts = new Int32Array(count);
    let longest = 0;
    for (let i = 0; i < count; i++) {
      this.#starts[i] = input.at;
      const size = input.int32();
      input.take(size);
      longest = Math.max(longest, size);
    }
    this.entries = count;
    this.entryBytes = Math.max(page.length / Math.max(count, 1), longest / MOST_EXCESS);
  }

  setPlain(page: ByteSink, input: Cursor): void {
    this.#page = page;
    this.#at = input.at;
  }

  plain(vector: Vector, rows: number): void {
    const { valid, offsets, data } = vector;
    const page = this.#page;
    const { view, length: end } = page;
    let at = this.#at;
    for (let row = 0; row < rows; row++) {
      if (valid[row] !== 0) {
        const size = view.getInt32(at, true);
        at += 4;
        expectUsual(size >= 0 && size <= end - at);
        data.reserve(size);
        copyBytes(page, at, size, data, data.length);
        data.length += size;
        at += size;
      }
      offsets[row + 1] = data.length;
    }
    this.#at = at;
    if (this.isText) requireUtf8(vector, rows);
  }

  fromDictionary(positions: Int32Array, vector: Vector, rows: number): void {
    const { valid, offsets, data } = vector;
    const dictionary = this.#dictionary;
    const starts = this.#starts;
    for (let row = 0, next = 0; row < rows; row++) {
      if (valid[row] !== 0) {
        const start = starts[positions[next++]];
        data.copy(dictionary, start + 4, start + 4 + dictionary.view.getInt32(start, true));
      }
      offsets[row + 1] = data.length;
    }
    if (this.isText) requireUtf8(vector, rows);
  }
}

/** How values of one size are stored in a file, and how they become those of a vector. */
export interface FixedType {
  /** The bytes of a value after `convert`, a multiple of four. */
  width: number;
  /** The bits of a value in the file. */
  storedBits: number;
  /** Checks or rewrites some values, if `decoder` cannot take them as the file has them. */
  convert?: (stored: Buffer, output: ByteSink) => void;
  /** Gives a function that decodes `view`, which has a value for every row, even one that is NULL. */
  decoder(view: DataView): (first: number, rows: number, vector: Vector) => void;
}

export class FixedValues implements Values {
  readonly entryBytes: number;
  entries = 0;
  readonly #dictionary = new ByteSink();
  readonly #converted = new ByteSink();
  #page = this.#converted;
  /** Where the page's next value starts, in bits. */
  #bit = 0;
  readonly #rows: ByteSink;
  readonly #decode: ReturnType<FixedType['decoder']>;

  constructor(
    private readonly type: FixedType,
    capacity: number,
  ) {
    this.entryBytes = type.width;
    this.#rows = new ByteSink(capacity * type.width);
    this.#rows.bytes.fill(0);
    this.#decode = type.decoder(this.#rows.view);
  }

  setDictionary(_: ByteSink, input: Cursor, count: number): void {
    const { convert, width } = this.type;
    const dictionary = this.#dictionary;
    dictionary.length = 0;
    if (convert) convert(input.rest(), dictionary);
    else dictionary.append(input.rest());
    expectUsual(count * width <= dictionary.length);
    this.entries = count;
  }

  setPlain(page: ByteSink, input: Cursor): void {
    this.#page = page;
    this.#bit = input.at * 8;
  }

  /**
   * Takes the page's next values, and gives the bytes that hold them and where they start. Only these are converted,
   * since a whole page of booleans would grow to 32 times its size.
   */
  #take(count: number): [ByteSink, number] {
    const { convert, width, storedBits } = this.type;
    const start = this.#bit;
    this.#bit += count * storedBits;
    expectUsual(this.#bit <= this.#page.length * 8);
    if (!convert) return [this.#page, start >> 3];
    this.#converted.length = 0;
    convert(this.#page.bytes.subarray(start >> 3, (this.#bit + 7) >> 3), this.#converted);
    // Only booleans can start within a byte, and then that byte's earlier values are skipped.
    return [this.#converted, (start & 7) * width];
  }

  plain(vector: Vector, rows: number): void {
    const { width } = this.type;
    const { valid } = vector;
    let count = vector.firstNull(rows);
    for (let row = count; row < rows; row++) count += valid[row];
    const [{ bytes, view }, start] = this.#take(count);
    if (count === rows) {
      bytes.copy(this.#rows.bytes, 0, start, start + rows * width);
    } else {
      const output = this.#rows.view;
      for (let row = 0, at = start; row < rows; row++) {
        if (valid[row] === 0) continue;
        for (let i = 0; i < width; i += 4, at += 4) output.setInt32(row * width + i, view.getInt32(at, true), true);
      }
    }
    this.#decode(0, rows, vector);
  }

  fromDictionary(positions: Int32Array, vector: Vector, rows: number): void {
    const { width } = this.type;
    const { valid } = vector;
    const { view } = this.#dictionary;
    const output = this.#rows.view;
    for (let row = 0, next = 0; row < rows; row++) {
      if (valid[row] === 0) continue;
      const at = positions[next++] * width;
      for (let i = 0; i < width; i += 4) output.setInt32(row * width + i, view.getInt32(at + i, true), true);
    }
    this.#decode(0, rows, vector);
  }
}
