import type { FileHandle } from 'node:fs/promises';
import { gunzipSync } from 'node:zlib';
import { ByteSink } from '../../../batch/index.js';
import { Cursor, expectUsual } from './cursor.js';
import { Struct } from './thrift.js';

/* The numbers of fields, codecs and kinds of page are those of parquet.thrift. */

export const enum PageKind {
  Data = 0,
  Dictionary = 2,
  DataV2 = 3,
}

const MAGIC_BYTES = 4;
const LONGEST_HEADER = 16 * 1024;
/** Snappy's library makes two more copies of a page, so DuckDB needs less memory for a larger one. */
const LONGEST_PAGE = 64 * 1024 * 1024;

type Expand = (stored: Buffer, size: number) => Uint8Array;

async function snappy(): Promise<Expand> {
  const expand = (await import('hysnappy')).snappyUncompressor();
  return (stored, size) => {
    // The library returns as many bytes as it is asked for, whatever the block holds.
    expectUsual(new Cursor(stored, 0, stored.length).varint() === size);
    return expand(stored, size);
  };
}

/** Zstandard is left to DuckDB, whose native code is many times as fast as the library that exports use. */
export async function loadCodecs(): Promise<(Expand | undefined)[]> {
  return [(stored) => stored, await snappy(), (stored, size) => gunzipSync(stored, { maxOutputLength: size })];
}

export interface OpenParquet {
  handle: FileHandle;
  codecs: (Expand | undefined)[];
  /** How many bytes of a column to read at a time. */
  readBytes: number;
}

/** Reads the pages of one column, in one row group after another. */
export class ChunkReader {
  /** The latest page, expanded. */
  readonly page = new ByteSink();
  readonly #buffer = new ByteSink();
  /** How much of the buffer has been used. */
  #used = 0;
  /** The part of the file that is still to be read. */
  #position = 0;
  #end = 0;
  #expand: Expand | undefined;

  constructor(private readonly file: OpenParquet) {}

  /** `rows` is the row group's count, which the chunk must agree with. */
  start(chunk: Struct, rows: number): void {
    expectUsual(!chunk.has(1));
    const metadata = chunk.struct(3);
    expectUsual(metadata.number(5) === rows);
    const dictionary = metadata.number(11, 0);
    this.#position = dictionary >= MAGIC_BYTES ? dictionary : metadata.number(9);
    this.#end = this.#position + metadata.number(7);
    this.#expand = this.file.codecs[metadata.number(4)];
    this.#used = this.#buffer.length = 0;
    expectUsual(this.#position >= MAGIC_BYTES);
  }

  /** Gives the next `count` bytes, or as many as the chunk has left. */
  async #ahead(count: number): Promise<Cursor> {
    const buffer = this.#buffer;
    const missing = count - (buffer.length - this.#used);
    if (missing > 0 && this.#position < this.#end) {
      buffer.length = buffer.bytes.copy(buffer.bytes, 0, this.#used, buffer.length);
      this.#used = 0;
      const size = Math.min(Math.max(missing, this.file.readBytes), this.#end - this.#position);
      buffer.reserve(size);
      const { bytesRead } = await this.file.handle.read(buffer.bytes, buffer.length, size, this.#position);
      expectUsual(bytesRead === size);
      buffer.length += size;
      this.#position += size;
    }
    return new Cursor(buffer.bytes, this.#used, buffer.length);
  }

  /** Reads a page into `page`, and gives its header. */
  async next(): Promise<Struct> {
    expectUsual(this.#expand);
    const opening = await this.#ahead(LONGEST_HEADER);
    const header = new Struct(opening);
    this.#used = opening.at;
    const [size, storedSize] = [header.number(2), header.number(3)];
    expectUsual(size <= LONGEST_PAGE && storedSize <= LONGEST_PAGE);
    const stored = (await this.#ahead(storedSize)).part(storedSize);
    this.#used = stored.end;

    // The second version of a page never compresses its levels, and may leave its values as they are too.
    const second = header.has(8) ? header.struct(8) : undefined;
    const bare = !second ? 0 : second.number(7, 1) === 0 ? storedSize : second.number(5) + second.number(6);
    const { page } = this;
    page.length = 0;
    page.append(stored.part(bare).rest());
    if (size > bare) page.append(this.#expand(stored.rest(), size - bare));
    expectUsual(page.length === size);
    return header;
  }
}
