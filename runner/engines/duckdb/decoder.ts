import duckdb from '@duckdb/node-bindings';
import { type Batch, BATCH_BYTES, ByteSink, Vector, ZERO } from '../../batch/index.js';
import type { Rows } from '../../codec/index.js';
import { textOf } from '../../types/index.js';
import { printBignum } from './bignum.js';
import { type Decode, fixedWidth, printing } from './fixed-width.js';
import { jsonPrinter, type Nested, openNested } from './nested-out.js';
import { isString, type Shape, widthOf } from './shape.js';
import { Strings } from './strings.js';
import { neutralType } from './types.js';
import { dataOf, validityOf } from './vector-memory.js';

/** Reads one vector of one data chunk. It must not be used after the chunk is released. */
interface Values {
  decode: Decode;
  /** Estimates the size in bytes of a value that is not NULL. Only types of variable size have it. */
  sizeOf?: (index: number) => number;
}

const scratch = new ByteSink();

/** The first byte of a BIT value gives the number of padding bits at the start of the second byte. */
function printBits(stored: Buffer, sink: ByteSink): void {
  for (let bit = 8 + stored[0]; bit < stored.length * 8; bit++)
    sink.byte(ZERO + ((stored[bit >> 3] >> (~bit & 7)) & 1));
}

function stringValues({ id }: Shape, strings: Strings): Values {
  const sizeOf = (index: number): number => strings.lengthOf(index);
  if (id === 'BIT' || id === 'BIGNUM') {
    const decode = printing((index, sink) => {
      scratch.length = 0;
      strings.copy(index, scratch);
      (id === 'BIT' ? printBits : printBignum)(scratch.written(), sink);
    });
    return { decode, sizeOf: (index) => sizeOf(index) * 8 };
  }
  return { decode: (first, rows, vector) => strings.copyAll(first, rows, vector), sizeOf };
}

/** An element of a nested value is decoded into a vector of one row, and printed from there. */
function openElement(shape: Shape, source: duckdb.Vector, count: number): Nested {
  const { decode, sizeOf = () => 16 } = openValues(shape, source, count);
  const print = jsonPrinter(neutralType(shape));
  const one = new Vector(1);
  one.valid[0] = 1;
  return {
    sizeOf,
    print(index, sink) {
      one.clear();
      decode(index, 1, one);
      print(one, 0, sink);
    },
  };
}

function openValues(shape: Shape, source: duckdb.Vector, count: number): Values {
  if (shape.children) {
    const { print, sizeOf } = openNested(shape, source, count, openElement);
    return { decode: printing(print), sizeOf };
  }
  // A source refuses VARIANT and INVALID before it reads. A script only shows its first row, so the type's name is
  // enough.
  if (['SQLNULL', 'VARIANT', 'INVALID'].includes(shape.id))
    return { decode: printing((_, sink) => sink.ascii(shape.id)) };
  const view = dataOf(source, count * widthOf(shape));
  return isString(shape) ? stringValues(shape, new Strings(view)) : { decode: fixedWidth(shape, view) };
}

function addSizes(sizes: Float64Array, validity: Uint8Array | null, sizeOf: (index: number) => number): void {
  for (let row = 0; row < sizes.length; row++) {
    if (!validity || (validity[row >> 3] >> (row & 7)) & 1) sizes[row] += sizeOf(row);
  }
}

/** Decodes a chunk's rows into the batch, and yields the batch each time it is full or the chunk ends. */
export function* decodeChunk(chunk: duckdb.DataChunk, shapes: Shape[], batch: Batch): Generator<Batch> {
  const count = duckdb.data_chunk_get_size(chunk);
  const sizes = new Float64Array(count).fill(shapes.length * 8);
  const columns = shapes.map((shape, column) => {
    const source = duckdb.data_chunk_get_vector(chunk, column);
    const validity = validityOf(source, count);
    const { decode, sizeOf } = openValues(shape, source, count);
    if (sizeOf) addSizes(sizes, validity, sizeOf);
    return { decode, validity };
  });
  for (let first = 0; first < count;) {
    batch.clear();
    while (first + batch.rows < count && batch.rows < batch.capacity && batch.bytes < BATCH_BYTES) {
      batch.bytes += sizes[first + batch.rows++];
    }
    const { rows } = batch;
    for (const [column, { decode, validity }] of columns.entries()) {
      const vector = batch.vectors[column];
      if (!validity) vector.valid.fill(1, 0, rows);
      else for (let row = 0, i = first; row < rows; row++, i++) vector.valid[row] = (validity[i >> 3] >> (i & 7)) & 1;
      decode(first, rows, vector);
    }
    first += rows;
    yield batch;
  }
}

export function textRows({ vectors, rows }: Batch, shapes: Shape[]): Rows {
  const types = shapes.map(neutralType);
  return Array.from({ length: rows }, (_, row) =>
    vectors.map((vector, column) => (vector.valid[row] ? textOf(types[column], vector, row) : null)),
  );
}
