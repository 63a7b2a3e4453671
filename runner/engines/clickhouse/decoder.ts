import { type Batch, BATCH_BYTES, ByteSink } from '../../batch/index.js';
import { type ColumnDecoder, RowQueue } from '../../codec/index.js';
import { lengthAt, pastLength } from './lengths.js';
import { scalarReader, type ValueReader } from './scalar-readers.js';
import { type Shape, widthOf } from './shape.js';
import { jsonPrinter } from './to-json.js';

/**
 * RowBinary has no framing, and a server that fails partway writes its error where the next value would be. So each row
 * is selected with this number after it, whose bytes occur in no text. A row counts only if it ends in this number.
 */
export const ROW_END = 0xfafbfcfd;
const ROW_END_BYTES = 4;

/** Gives where the value at `at` ends, which is past `end` or NaN if it has not all arrived. */
type Skipper = (bytes: Buffer, at: number, end: number) => number;

const skipString: Skipper = (bytes, at) => pastLength(bytes, at) + lengthAt(bytes, at);

function skipAll(skippers: Skipper[]): Skipper {
  return (bytes, at, end) => {
    for (let i = 0; i < skippers.length; i++) at = at < end ? skippers[i](bytes, at, end) : Infinity;
    return at;
  };
}

function valueSkipper(shape: Shape): Skipper {
  if (shape.form === 'scalar') {
    const width = widthOf(shape)!;
    return width === 0 ? skipString : (_, at) => at + width;
  }
  if (shape.form === 'tuple') return skipAll(shape.items.map(skipper));
  const skipItem = shape.form === 'map' ? skipAll([shape.key, shape.value].map(skipper)) : skipper(shape.item);
  return (bytes, at, end) => {
    let count = lengthAt(bytes, at);
    for (at = pastLength(bytes, at); count > 0 && at < end; count--) at = skipItem(bytes, at, end);
    return count === 0 ? at : Infinity;
  };
}

function skipper(shape: Shape): Skipper {
  const skip = valueSkipper(shape);
  return shape.nullable ? (bytes, at, end) => (bytes[at] === 0 ? skip(bytes, at + 1, end) : at + 1) : skip;
}

function valueReader(shape: Shape): ValueReader {
  if (shape.form === 'scalar') return scalarReader(shape);
  const print = jsonPrinter(shape);
  return (wire, at, { data }) => print(wire, at, data);
}

function columnDecoder(shape: Shape): ColumnDecoder {
  const read = valueReader(shape);
  const flag = shape.nullable ? 1 : 0;
  return ({ wire, first, end, cursors }, vector) => {
    const { valid, offsets } = vector;
    for (let row = first; row < end; row++) {
      const at = cursors[row];
      const isNull = flag === 1 && wire.bytes[at] !== 0;
      valid[row] = isNull ? 0 : 1;
      cursors[row] = isNull ? at + 1 : read(wire, at + flag, vector, row);
      offsets[row + 1] = vector.data.length;
    }
  };
}

/** Turns a reply's bytes, cut anywhere, into batches. */
export class RowDecoder {
  /** Set when the bytes after the last whole row are not a row. */
  outOfSync = false;
  #wire = new ByteSink(BATCH_BYTES);
  #start = 0;
  readonly #skipRow: Skipper;
  readonly #queue: RowQueue;

  constructor(
    shapes: Shape[],
    private readonly batch: Batch,
  ) {
    this.#skipRow = skipAll(shapes.map(skipper));
    this.#queue = new RowQueue(batch, shapes.map(columnDecoder), 0);
  }

  /** The bytes after the last whole row. */
  get rest(): Buffer {
    return this.#wire.bytes.subarray(this.#start, this.#wire.length);
  }

  add(bytes: Uint8Array): void {
    if (this.#start > 0) {
      const { rest } = this;
      if (this.#wire.bytes.length > 16 * BATCH_BYTES) this.#wire = new ByteSink(BATCH_BYTES);
      this.#wire.length = this.#start = 0;
      this.#wire.append(rest);
    }
    this.#wire.append(bytes);
  }

  /** Decodes the whole rows that have arrived, until the batch is full. Returns true if it is full. */
  fill(): boolean {
    const { bytes, view, length } = this.#wire;
    while (!this.batch.full) {
      const end = this.#skipRow(bytes, this.#start, length);
      if (!(end + ROW_END_BYTES <= length)) break;
      this.outOfSync = view.getUint32(end, true) !== ROW_END;
      if (this.outOfSync) break;
      this.#queue.add(this.#start, end);
      this.#start = end + ROW_END_BYTES;
    }
    this.#queue.decode(this.#wire);
    return this.batch.full;
  }
}
