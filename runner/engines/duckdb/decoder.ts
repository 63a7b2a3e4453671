import duckdb from '@duckdb/node-bindings';
import {
  type Batch,
  BATCH_BYTES,
  ByteSink,
  INFINITE_FUTURE,
  INFINITE_PAST,
  TWO_32,
  Vector,
  ZERO,
} from '../../batch/index.js';
import { printUnits, printUuid, type Rows } from '../../codec/index.js';
import { Failure } from '../../errors.js';
import { textOf } from '../../types/index.js';
import { printBignum } from './bignum.js';
import { jsonPrinter, type Nested, openNested } from './nested-out.js';
import { isString, type Shape, UUID_FLIPPED, UUID_ORDER, widthOf } from './shape.js';
import { Strings } from './strings.js';
import { CLOCKS, decodeTimestamp, printInterval, printZonedTime } from './times.js';
import { FIRST_DAY, neutralType } from './types.js';
import { dataOf, validityOf } from './vector-memory.js';

/** Decodes `rows` values, starting at `first`, into the start of a vector whose `valid` array is already filled. */
type Decode = (first: number, rows: number, vector: Vector) => void;

/** Reads one vector of one data chunk. It must not be used after the chunk is released. */
interface Values {
  decode: Decode;
  /** Estimates the size in bytes of a value that is not NULL. Only types of variable size have it. */
  sizeOf?: (index: number) => number;
}

const scratch = new ByteSink();
const labelBytes = new WeakMap<Shape, Buffer[]>();

function printing(print: (index: number, sink: ByteSink) => void): Decode {
  return (first, rows, { valid, offsets, data }) => {
    for (let row = 0; row < rows; row++) {
      if (valid[row] !== 0) print(first + row, data);
      offsets[row + 1] = data.length;
    }
  };
}

function integers(view: DataView, width: number, signed: boolean): Decode {
  return (first, rows, { words }) => {
    for (let row = 0, at = first * width; row < rows; row++, at += width) {
      let low: number;
      if (width >= 4) low = view.getInt32(at, true);
      else if (width === 2) low = signed ? view.getInt16(at, true) : view.getUint16(at, true);
      else low = signed ? view.getInt8(at) : view.getUint8(at);
      words[row * 2] = low;
      words[row * 2 + 1] = width === 8 ? view.getInt32(at + 4, true) : signed ? low >> 31 : 0;
    }
  };
}

function dates(view: DataView): Decode {
  return (first, rows, { valid, words }) => {
    for (let row = 0; row < rows; row++) {
      const days = view.getInt32((first + row) * 4, true);
      words[row * 2] = days === -INFINITE_FUTURE ? INFINITE_PAST : days;
      if (days < FIRST_DAY && days !== -INFINITE_FUTURE && valid[row] !== 0) {
        throw new Failure(
          'VALUE_UNREADABLE',
          'The source has a date before 5800001 BC. Filter the row, or select the column as text.',
          { side: 'source' },
        );
      }
    }
  };
}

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
  const decode: Decode = (first, rows, { valid, offsets, data }) => {
    for (let row = 0; row < rows; row++) {
      if (valid[row] !== 0) strings.copy(first + row, data);
      offsets[row + 1] = data.length;
    }
  };
  return { decode, sizeOf };
}

function fixedWidth(shape: Shape, view: DataView): Decode {
  const { id, scale = 0, labels: names = [] } = shape;
  const width = widthOf(shape);
  const signed = !id.startsWith('U');
  switch (id) {
    case 'FLOAT':
    case 'DOUBLE':
      return (first, rows, { numbers }) => {
        for (let row = 0, at = first * width; row < rows; row++, at += width)
          numbers[row] = width === 4 ? view.getFloat32(at, true) : view.getFloat64(at, true);
      };
    case 'DECIMAL':
    case 'UBIGINT':
    case 'HUGEINT':
    case 'UHUGEINT':
      return printing((index, sink) => printUnits(view, index * width, width, signed, scale, sink));
    case 'DATE':
      return dates(view);
    case 'TIME':
    case 'TIME_NS':
      return (first, rows, { numbers }) => {
        for (let row = 0, at = first * 8; row < rows; row++, at += 8)
          numbers[row] = (view.getInt32(at + 4, true) * TWO_32 + view.getUint32(at, true)) * (id === 'TIME' ? 1000 : 1);
      };
    case 'TIME_TZ':
      return printing((index, sink) => printZonedTime(view, index * 8, sink));
    case 'INTERVAL':
      return printing((index, sink) => printInterval(view, index * 16, sink));
    case 'UUID':
      return printing((index, sink) => printUuid(view, index * 16, UUID_ORDER, sink, UUID_FLIPPED));
    case 'ENUM': {
      const labels = labelBytes.get(shape) ?? names.map((label) => Buffer.from(label));
      labelBytes.set(shape, labels);
      const codes = Buffer.from(view.buffer, view.byteOffset, view.byteLength);
      return printing((index, sink) => sink.append(labels[codes.readUIntLE(index * width, width)]));
    }
  }
  const clock = CLOCKS[id];
  if (!clock) return integers(view, width, signed);
  return (first, rows, vector) => {
    for (let row = 0; row < rows; row++) decodeTimestamp(clock, view, (first + row) * 8, vector, row);
  };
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

/** Decodes a chunk's rows into the batch, and yields the batch each time it is full or the chunk ends. */
export function* decodeChunk(chunk: duckdb.DataChunk, shapes: Shape[], batch: Batch): Generator<Batch> {
  const count = duckdb.data_chunk_get_size(chunk);
  const sizes = new Float64Array(count).fill(shapes.length * 8);
  const columns = shapes.map((shape, column) => {
    const source = duckdb.data_chunk_get_vector(chunk, column);
    const validity = validityOf(source, count);
    const { decode, sizeOf } = openValues(shape, source, count);
    for (let row = 0; sizeOf && row < count; row++) {
      if (!validity || (validity[row >> 3] >> (row & 7)) & 1) sizes[row] += sizeOf(row);
    }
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
