import { ByteSink, copyBytes, INFINITE_FUTURE, INFINITE_PAST, TWO_32, type Vector, ZERO } from '../../batch/index.js';
import { storeUnits, storeUuid } from '../../codec/index.js';
import { storeBignum } from './bignum.js';
import { INLINE_BYTES, isString, type Shape, UUID_FLIPPED, UUID_ORDER, widthOf } from './shape.js';
import { CLOCKS, encodeTimestamp } from './times.js';

/*
 * A payload holds data chunks in DuckDB's own memory layout, so that the writer only has to copy them. Each chunk is a
 * row count followed by its vectors. A vector starts with a byte that says whether it has NULLs, and the validity mask
 * if it does. What follows depends on the type:
 *
 * - a fixed-width type: the values
 * - a string type: the slots, with offsets in place of pointers, then the length and the bytes of the long strings
 * - a LIST or a MAP: each value's offset and length, then the count and the vector of all the items
 * - an ARRAY, a STRUCT or a UNION: the vectors inside it
 */

const labelCodes = new WeakMap<Shape, Map<string, number>>();

export function writeCount(count: number, sink: ByteSink): void {
  sink.reserve(4);
  sink.view.setUint32(sink.length, count, true);
  sink.length += 4;
}

/** Appends zero bytes, and returns the position of the first. */
export function appendZeros(bytes: number, sink: ByteSink): number {
  sink.reserve(bytes);
  sink.bytes.fill(0, sink.length, (sink.length += bytes));
  return sink.length - bytes;
}

export function writeValidity(valid: Uint8Array, sink: ByteSink): void {
  const hasNulls = valid.includes(0);
  sink.byte(Number(hasNulls));
  if (!hasNulls) return;
  const at = appendZeros(Math.ceil(valid.length / 8), sink);
  for (let row = 0; row < valid.length; row++) sink.bytes[at + (row >> 3)] |= valid[row] << (row & 7);
}

/** The first byte gives the number of padding bits at the start of the second byte. The padding bits are ones. */
function storeBits(digits: Buffer, sink: ByteSink): void {
  const padding = -digits.length & 7;
  sink.byte(padding);
  for (let bit = -padding, byte = 0; bit < digits.length; bit++) {
    byte = ((byte << 1) | (bit < 0 ? 1 : digits[bit] - ZERO)) & 0xff;
    if (((bit + padding) & 7) === 7) sink.byte(byte);
  }
}

function writeStrings(valid: Uint8Array, offsets: Int32Array, data: ByteSink, sink: ByteSink): void {
  sink.reserve(valid.length * 16 + 4 + offsets[valid.length] - offsets[0]);
  const slots = appendZeros(valid.length * 16 + 4, sink);
  const heap = sink.length;
  const { view, bytes } = sink;
  let used = 0;
  for (let row = 0, slot = slots; row < valid.length; row++, slot += 16) {
    if (valid[row] === 0) continue;
    const start = offsets[row];
    const length = offsets[row + 1] - start;
    view.setUint32(slot, length, true);
    if (length <= INLINE_BYTES) {
      // DuckDB compares whole slots, so the unused bytes must stay zero.
      for (let i = 0; i < length; i++) bytes[slot + 4 + i] = data.bytes[start + i];
      continue;
    }
    view.setInt32(slot + 4, data.view.getInt32(start, true), true);
    view.setUint32(slot + 8, used, true);
    copyBytes(data, start, length, sink, heap + used);
    used += length;
  }
  view.setUint32(heap - 4, used, true);
  sink.length = heap + used;
}

function writeRecoded(
  store: (value: Buffer, sink: ByteSink) => void,
  vector: Vector,
  first: number,
  valid: Uint8Array,
  sink: ByteSink,
): void {
  const stored = new ByteSink();
  const offsets = new Int32Array(valid.length + 1);
  for (let row = 0; row < valid.length; row++) {
    if (valid[row] !== 0) store(vector.bytesAt(first + row), stored);
    offsets[row + 1] = stored.length;
  }
  writeStrings(valid, offsets, stored, sink);
}

type ValueWriter = (row: number, at: number) => void;

function valueWriter(shape: Shape, vector: Vector, { view, bytes }: ByteSink): ValueWriter {
  const { words, numbers, offsets, data } = vector;
  const { id, scale = 0, labels = [] } = shape;
  const width = widthOf(shape);
  switch (id) {
    case 'FLOAT':
      return (row, at) => view.setFloat32(at, numbers[row], true);
    case 'DOUBLE':
      return (row, at) => view.setFloat64(at, numbers[row], true);
    case 'DECIMAL':
    case 'UBIGINT':
    case 'HUGEINT':
    case 'UHUGEINT':
      return (row, at) => storeUnits(data.bytes, offsets[row], offsets[row + 1], scale, view, at, width);
    case 'DATE':
      return (row, at) => view.setInt32(at, words[row * 2] === INFINITE_PAST ? -INFINITE_FUTURE : words[row * 2], true);
    case 'TIME':
    case 'TIME_NS':
      return (row, at) => {
        const ticks = numbers[row] / (id === 'TIME' ? 1000 : 1);
        view.setUint32(at, ticks, true);
        view.setUint32(at + 4, ticks / TWO_32, true);
      };
    // The value checks have already converted these two types to their stored form.
    case 'TIME_TZ':
    case 'INTERVAL':
      return (row, at) => data.bytes.copy(bytes, at, offsets[row], offsets[row] + width);
    case 'UUID':
      return (row, at) => {
        storeUuid(data.bytes, offsets[row], UUID_ORDER, view, at);
        bytes[at + 15] ^= UUID_FLIPPED;
      };
    case 'ENUM': {
      const codes = labelCodes.get(shape) ?? new Map(labels.map((label, code) => [label, code]));
      labelCodes.set(shape, codes);
      return (row, at) => bytes.writeUIntLE(codes.get(vector.bytesAt(row).toString())!, at, width);
    }
  }
  const clock = CLOCKS[id];
  if (clock) return (row, at) => encodeTimestamp(clock, words[row * 2], numbers[row], view, at);
  if (width === 1) return (row, at) => view.setInt8(at, words[row * 2]);
  if (width === 2) return (row, at) => view.setInt16(at, words[row * 2], true);
  if (width === 4) return (row, at) => view.setInt32(at, words[row * 2], true);
  return (row, at) => {
    view.setInt32(at, words[row * 2], true);
    view.setInt32(at + 4, words[row * 2 + 1], true);
  };
}

/** Lays out rows of a scalar type. The values must already have passed the value checks. */
export function writeScalar(shape: Shape, vector: Vector, first: number, rows: number, sink: ByteSink): void {
  const valid = vector.valid.subarray(first, first + rows);
  writeValidity(valid, sink);
  if (shape.id === 'BIT') return writeRecoded(storeBits, vector, first, valid, sink);
  if (shape.id === 'BIGNUM') return writeRecoded(storeBignum, vector, first, valid, sink);
  if (isString(shape)) return writeStrings(valid, vector.offsets.subarray(first), vector.data, sink);
  const width = widthOf(shape);
  const start = appendZeros(rows * width, sink);
  const store = valueWriter(shape, vector, sink);
  for (let row = 0; row < rows; row++) if (valid[row] !== 0) store(first + row, start + row * width);
}
