import {
  type Batch,
  type ByteSink,
  copyBytes,
  copyShort,
  fromUnits,
  LONG_COPY,
  setInteger,
  TWO_32,
  type Vector,
  ZERO,
} from '../../batch/index.js';
import { type ColumnDecoder, printUuid, RowQueue, TEXT_ORDER } from '../../codec/index.js';
import type { Column, DecimalType } from '../../types/index.js';
import { arrayToJson } from './arrays.js';
import { decodeNumeric } from './numeric.js';
import { byteEncodingOf } from './sql-ascii.js';
import { DAYS_1970_TO_2000, decodeTimestamp, isInfinite } from './timestamps.js';

type FieldDecoder = (wire: ByteSink, start: number, end: number, vector: Vector, row: number) => void;

const DECODERS: Record<string, FieldDecoder> = {
  bool: ({ bytes }, at, _, { words }, row) => setInteger(words, row, bytes[at]),
  oid: ({ view }, at, _, { words }, row) => setInteger(words, row, view.getUint32(at)),
  float4: ({ view }, at, _, { numbers }, row) => void (numbers[row] = view.getFloat32(at)),
  float8: ({ view }, at, _, { numbers }, row) => void (numbers[row] = view.getFloat64(at)),
  timestamp: ({ view }, at, _, vector, row) => decodeTimestamp(view, at, vector, row),
  time({ view }, at, _, { numbers }, row) {
    numbers[row] = (view.getInt32(at) * TWO_32 + view.getUint32(at + 4)) * 1000;
  },
  uuid: ({ view }, at, _, { data }) => printUuid(view, at, TEXT_ORDER, data),
  bits({ view, bytes }, at, _, { data }) {
    const count = view.getInt32(at);
    for (let bit = 0; bit < count; bit++) data.byte(ZERO + ((bytes[at + 4 + (bit >> 3)] >> (7 - (bit & 7))) & 1));
  },
  // A binary jsonb is a version byte followed by the text.
  jsonb: (wire, start, end, { data }) => data.copy(wire, start + 1, end),
};

function fieldDecoder(column: Column): FieldDecoder {
  const { codec, type } = column;
  if (codec === 'money') {
    return ({ view }, at, _, { data }) => data.ascii(fromUnits(view.getBigInt64(at), (type as DecimalType).scale));
  }
  if (byteEncodingOf(column) && codec.startsWith('array')) {
    // Latin-1 carries any bytes through a string unchanged.
    return ({ bytes }, start, end, { data }) =>
      data.append(Buffer.from(arrayToJson(bytes.toString('latin1', start, end), codec), 'latin1'));
  }
  if (codec.startsWith('array')) {
    return ({ bytes }, start, end, { data }) => data.utf8(arrayToJson(bytes.toString('utf8', start, end), codec));
  }
  return DECODERS[codec];
}

/** Reads a field's length, sets `valid`, moves the cursor past the field, and returns where its bytes start. */
function enterField(view: DataView, cursors: Int32Array, valid: Uint8Array, row: number): number {
  const start = cursors[row] + 4;
  const length = view.getInt32(start - 4);
  valid[row] = length < 0 ? 0 : 1;
  cursors[row] = length < 0 ? start : start + length;
  return start;
}

/** The most common types each have a loop of their own, which saves a call for each value. */
function bytesDecoder(padded: boolean): ColumnDecoder {
  return ({ wire, first, end, cursors, size }, { valid, offsets, data }) => {
    const { view, bytes } = wire;
    data.reserve(size);
    const output = data.view;
    let length = data.length;
    for (let row = first; row < end; row++) {
      const start = enterField(view, cursors, valid, row);
      let count = cursors[row] - start;
      while (padded && count > 0 && bytes[start + count - 1] === 0x20) count--;
      if (count < LONG_COPY) copyShort(view, start, count, output, length);
      else copyBytes(wire, start, count, data, length);
      offsets[row + 1] = length += count;
    }
    data.length = length;
  };
}

const decodeNumerics: ColumnDecoder = ({ wire: { view }, first, end, cursors }, { valid, offsets, data }) => {
  for (let row = first; row < end; row++) {
    const start = enterField(view, cursors, valid, row);
    if (valid[row] !== 0) decodeNumeric(view, start, data);
    offsets[row + 1] = data.length;
  }
};

const decodeDates: ColumnDecoder = ({ wire: { view }, first, end, cursors }, { valid, words }) => {
  for (let row = first; row < end; row++) {
    const days = view.getInt32(enterField(view, cursors, valid, row));
    words[row * 2] = isInfinite(days) ? days : days + DAYS_1970_TO_2000;
  }
};

const decodeIntegers: ColumnDecoder = ({ wire: { view }, first, end, cursors }, { valid, words }) => {
  for (let row = first; row < end; row++) {
    const start = enterField(view, cursors, valid, row);
    const size = cursors[row] - start;
    const leading = view.getInt32(start);
    words[row * 2] = size === 8 ? view.getInt32(start + 4) : size === 4 ? leading : leading >> 16;
    words[row * 2 + 1] = size === 8 ? leading : leading >> 31;
  }
};

function columnDecoder(column: Column): ColumnDecoder {
  const { codec } = column;
  if (['bytes', 'padded', 'printed', 'largeobject'].includes(codec)) return bytesDecoder(codec === 'padded');
  if (['int2', 'int4', 'int8'].includes(codec)) return decodeIntegers;
  if (codec === 'numeric') return decodeNumerics;
  if (codec === 'date') return decodeDates;
  const decode = fieldDecoder(column);
  return ({ wire, first, end, cursors }, vector) => {
    for (let row = first; row < end; row++) {
      const start = enterField(wire.view, cursors, vector.valid, row);
      if (vector.valid[row] !== 0) decode(wire, start, cursors[row], vector, row);
      vector.offsets[row + 1] = vector.data.length;
    }
  };
}

/** Decodes the rows of binary COPY. Each row starts with a two-byte count of its fields. */
export function rowQueue(columns: Column[], batch: Batch): RowQueue {
  return new RowQueue(batch, columns.map(columnDecoder), 2);
}
