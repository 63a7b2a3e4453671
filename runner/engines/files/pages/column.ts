import { ByteSink, type Vector } from '../../../batch/index.js';
import { Physical } from '../../../codec/index.js';
import type { Column } from '../../../types/index.js';
import { ChunkReader, type OpenParquet, PageKind } from './chunk.js';
import { Cursor, expectUsual } from './cursor.js';
import { Runs } from './runs.js';
import type { Struct } from './thrift.js';
import { valuesOf } from './types.js';
import type { Values } from './values.js';

const enum Encoding {
  Plain = 0,
  PlainDictionary = 2,
  Runs = 3,
  RunsDictionary = 8,
}

const enum Repetition {
  Required = 0,
  Optional = 1,
}

/** A page may spell booleans as runs. Those are read as positions in this dictionary, which has a 0 bit and a 1 bit. */
const FALSE_AND_TRUE = 0b10;

/** Decodes one column that is not nested, a page at a time. */
export class ColumnReader {
  /** The rows that the page has left, and the estimated bytes of each. */
  left = 0;
  rowBytes = 0;
  readonly #chunk: ChunkReader;
  readonly #values: Values;
  readonly #isOptional: boolean;
  readonly #isBoolean: boolean;
  readonly #positions: Int32Array;
  #hasDictionary = false;
  #levelRuns: Runs | undefined;
  #positionRuns: Runs | undefined;

  constructor(file: OpenParquet, column: Column, element: Struct, capacity: number) {
    const repetition: Repetition = element.number(3);
    const physical: Physical = element.number(1);
    this.#isOptional = repetition === Repetition.Optional;
    expectUsual(this.#isOptional || repetition === Repetition.Required);
    this.#isBoolean = physical === Physical.Boolean;
    this.#chunk = new ChunkReader(file);
    this.#values = valuesOf(column, element, capacity);
    this.#positions = new Int32Array(capacity);
  }

  /** Moves on to the column's chunk in the next row group. */
  start(chunk: Struct, rows: number): void {
    this.#chunk.start(chunk, rows);
    this.#hasDictionary = false;
  }

  /** Reads on to the next page that has rows. */
  async nextPage(): Promise<void> {
    const { page } = this.#chunk;
    while (this.left === 0) {
      const header = await this.#chunk.next();
      const input = new Cursor(page.bytes, 0, page.length);
      const kind: PageKind = header.number(1);
      if (kind === PageKind.Dictionary) {
        const encoding: Encoding = header.struct(7).number(2);
        expectUsual(encoding === Encoding.Plain || encoding === Encoding.PlainDictionary);
        this.#values.setDictionary(page, input, header.struct(7).number(1));
        this.#hasDictionary = true;
      } else if (kind === PageKind.Data) {
        const data = header.struct(5);
        const levels: Encoding = data.number(3);
        expectUsual(!this.#isOptional || levels === Encoding.Runs);
        this.#open(input, data.number(1), this.#isOptional ? input.int32() : 0, data.number(2));
      } else {
        const data = header.struct(8);
        expectUsual(kind === PageKind.DataV2 && data.number(6) === 0);
        this.#open(input, data.number(1), data.number(5), data.number(4));
      }
    }
  }

  #open(input: Cursor, rows: number, levelBytes: number, encoding: Encoding): void {
    const values = this.#values;
    const { page } = this.#chunk;
    expectUsual(rows >= 0);
    this.left = rows;
    const levels = input.part(levelBytes);
    this.#levelRuns = this.#isOptional ? new Runs(levels, 1) : undefined;
    this.#positionRuns = undefined;
    if (encoding === Encoding.Plain) {
      values.setPlain(page, input);
    } else if (encoding === Encoding.Runs && this.#isBoolean) {
      const bits = new ByteSink();
      bits.byte(FALSE_AND_TRUE);
      values.setDictionary(bits, new Cursor(bits.bytes, 0, 1), 2);
      this.#positionRuns = new Runs(input.part(input.int32()), 1);
    } else {
      expectUsual(
        this.#hasDictionary && (encoding === Encoding.RunsDictionary || encoding === Encoding.PlainDictionary),
      );
      // A page of only NULLs may end before the width of its positions.
      this.#positionRuns = new Runs(input, input.at < input.end ? input.byte() : 0);
    }
    this.rowBytes = this.#positionRuns ? values.entryBytes : page.length / Math.max(rows, 1);
  }

  /** The page must have that many rows left. */
  read(vector: Vector, rows: number): void {
    const { valid } = vector;
    this.left -= rows;
    if (this.#levelRuns) this.#levelRuns.read(valid, rows);
    else valid.fill(1, 0, rows);
    if (!this.#positionRuns) return this.#values.plain(vector, rows);
    const positions = this.#positions;
    let count = 0;
    for (let row = 0; row < rows; row++) count += valid[row];
    this.#positionRuns.read(positions, count);
    let highest = -1;
    for (let i = 0; i < count; i++) highest = Math.max(highest, positions[i]);
    expectUsual(highest < this.#values.entries);
    this.#values.fromDictionary(positions, vector, rows);
  }
}
