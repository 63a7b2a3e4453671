import { type FileHandle, open } from 'node:fs/promises';
import { type Batch, BATCH_BYTES } from '../../../batch/index.js';
import { Failure } from '../../../errors.js';
import type { Column } from '../../../types/index.js';
import { fillConstant, type Origin } from '../origins.js';
import { loadCodecs } from './chunk.js';
import { ColumnReader } from './column.js';
import { Cursor, expectUsual } from './cursor.js';
import { Struct } from './thrift.js';

/*
 * Decodes the commonest kinds of Parquet page straight into batches, which spares DuckDB's two copies of each value and
 * our copy out of its memory. Whatever else a file holds, sound or damaged, ends the scan, and DuckDB takes over.
 */

const TAIL_BYTES = 8;
/** The footer is held as objects, which take several times its size. */
const LONGEST_FOOTER = 8 * 1024 * 1024;
/** The columns share this much memory for bytes that have been read ahead. */
const READ_BYTES = 8 * 1024 * 1024;
/**
 * A batch ends where any column's page does, so small pages make small batches. After this many of those in a row, the
 * rest is left to DuckDB, which is faster on such a file.
 */
const MOST_SMALL_BATCHES = 256;
const SMALL_SHARE = 1 / 16;

async function readFooter(handle: FileHandle): Promise<Struct> {
  const { size } = await handle.stat();
  const before = async (end: number, count: number): Promise<Cursor> => {
    expectUsual(count >= 0 && count <= Math.min(end, LONGEST_FOOTER));
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(count), 0, count, end - count);
    return new Cursor(buffer, 0, bytesRead);
  };
  const tail = await before(size, TAIL_BYTES);
  const length = tail.int32();
  expectUsual(tail.rest().toString() === 'PAR1');
  const footer = new Struct(await before(size - TAIL_BYTES, length));
  expectUsual(!footer.has(8));
  return footer;
}

/** Gives each of the schema's outermost fields, with the position of its first chunk in a row group. */
function fieldsOf([, ...elements]: Struct[]): { element: Struct; chunk: number }[] {
  let [nested, chunks] = [0, 0];
  return elements.flatMap((element) => {
    const field = nested === 0 ? { element, chunk: chunks } : [];
    const children = element.number(5, 0);
    nested = Math.max(nested - 1, 0) + children;
    if (children === 0) chunks++;
    return field;
  });
}

async function* batchesOf(handle: FileHandle, own: Column[], origins: Origin[], batch: Batch): AsyncIterable<Batch> {
  const footer = await readFooter(handle);
  const fields = fieldsOf(footer.structs(2));
  expectUsual(fields.length === own.length);
  const file = { handle, codecs: await loadCodecs(), readBytes: Math.ceil(READ_BYTES / Math.max(origins.length, 8)) };
  const columns = origins.flatMap((origin, i) => {
    if (typeof origin !== 'number') return [];
    const { element, chunk } = fields[origin];
    return { reader: new ColumnReader(file, own[origin], element, batch.capacity), chunk, vector: batch.vectors[i] };
  });
  let smallBatches = 0;
  for (const group of footer.structs(4)) {
    const chunks = group.structs(1);
    for (const { reader, chunk } of columns) reader.start(chunks[chunk], group.number(3));
    for (let left = group.number(3); left > 0;) {
      let rows = Math.min(left, batch.capacity);
      let rowBytes = 0;
      for (const { reader } of columns) {
        if (reader.left === 0) await reader.nextPage();
        rows = Math.min(rows, reader.left);
        rowBytes += reader.rowBytes;
      }
      rows = Math.min(rows, Math.ceil(BATCH_BYTES / Math.max(rowBytes, 1)));
      batch.clear();
      batch.rows = rows;
      for (const { reader, vector } of columns) reader.read(vector, rows);
      origins.forEach(
        (origin, i) => typeof origin === 'number' || fillConstant(batch.vectors[i], rows, origin.constant),
      );
      const bytes = batch.vectors.reduce((sum, { data }) => sum + Math.max(data.length, rows * 8), 0);
      smallBatches = rows < batch.capacity * SMALL_SHARE && bytes < BATCH_BYTES * SMALL_SHARE ? smallBatches + 1 : 0;
      expectUsual(smallBatches <= MOST_SMALL_BATCHES);
      left -= rows;
      yield batch;
    }
    expectUsual(columns.every(({ reader }) => reader.left === 0));
  }
}

/**
 * Returns undefined once it has yielded every row. If DuckDB has to take over, it returns the number of rows yielded so
 * far. `own` has all the file's columns, as DuckDB describes them.
 */
export async function* scanPages(
  path: string,
  own: Column[],
  origins: Origin[],
  batch: Batch,
): AsyncGenerator<Batch, number | undefined> {
  let handle: FileHandle | undefined;
  let done = 0;
  try {
    handle = await open(path);
    for await (const { rows } of batchesOf(handle, own, origins, batch)) {
      done += rows;
      yield batch;
    }
    return undefined;
  } catch (error) {
    // A damaged page also shows as an error of a codec, or as a read outside a buffer.
    if (error instanceof Failure) throw error;
    return done;
  } finally {
    await handle?.close();
  }
}
