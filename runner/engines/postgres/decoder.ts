import type { Batch, Vector } from '../../batch/batch.js';
import type { ByteSink } from '../../batch/byte-sink.js';
import { MINUS, ZERO, fromUnits } from '../../batch/decimals.js';
import { TWO_32 } from '../../batch/integers.js';
import { Failure } from '../../errors.js';
import type { Column, DecimalType } from '../../types/column.js';
import { arrayToJson } from './arrays.js';
import type { RowTaker } from './copy.js';
import { decodeNumeric } from './numeric.js';
import { DAYS_1970_TO_2000, decodeTimestamp, isInfinite } from './timestamps.js';

type FieldDecoder = (wire: ByteSink, start: number, end: number, vector: Vector, row: number) => void;

function setSmallInteger({ words }: Vector, row: number, value: number): void {
  words[row * 2] = value;
  words[row * 2 + 1] = value >> 31;
}

const copyBytes: FieldDecoder = (wire, start, end, { data }) => data.copy(wire, start, end);

const DECODERS: Record<string, FieldDecoder> = {
  bool: ({ bytes }, at, _, vector, row) => setSmallInteger(vector, row, bytes[at]),
  int2: ({ view }, at, _, vector, row) => setSmallInteger(vector, row, view.getInt16(at)),
  int4: ({ view }, at, _, vector, row) => setSmallInteger(vector, row, view.getInt32(at)),
  oid({ view }, at, _, { words }, row) {
    words[row * 2] = view.getInt32(at);
    words[row * 2 + 1] = 0;
  },
  int8({ view }, at, _, { words }, row) {
    words[row * 2] = view.getInt32(at + 4);
    words[row * 2 + 1] = view.getInt32(at);
  },
  float4: ({ view }, at, _, { numbers }, row) => void (numbers[row] = view.getFloat32(at)),
  float8: ({ view }, at, _, { numbers }, row) => void (numbers[row] = view.getFloat64(at)),
  numeric: ({ view }, at, _, { data }) => decodeNumeric(view, at, data),
  date({ view }, at, _, { words }, row) {
    const days = view.getInt32(at);
    words[row * 2] = isInfinite(days) ? days : days + DAYS_1970_TO_2000;
  },
  timestamp: ({ view }, at, _, vector, row) => decodeTimestamp(view, at, vector, row),
  time({ view }, at, _, { numbers }, row) {
    numbers[row] = (view.getInt32(at) * TWO_32 + view.getUint32(at + 4)) * 1000;
  },
  uuid(wire, at, _, { data }) {
    for (let i = 0; i < 16; i += 2) {
      if (i >= 4 && i <= 10) data.byte(MINUS);
      data.hex(wire, at + i, at + i + 2);
    }
  },
  bits({ view, bytes }, at, _, { data }) {
    const count = view.getInt32(at);
    for (let bit = 0; bit < count; bit++) data.byte(ZERO + ((bytes[at + 4 + (bit >> 3)] >> (7 - (bit & 7))) & 1));
  },
  // After a version byte.
  jsonb: (wire, start, end, { data }) => data.copy(wire, start + 1, end),
  padded(wire, start, end, { data }) {
    while (end > start && wire.bytes[end - 1] === 0x20) end--;
    data.copy(wire, start, end);
  },
  bytes: copyBytes,
  printed: copyBytes,
  largeobject: copyBytes,
};

function fieldDecoder({ codec, type }: Column): FieldDecoder {
  if (codec === 'money') {
    return ({ view }, at, _, { data }) => data.ascii(fromUnits(view.getBigInt64(at), (type as DecimalType).scale));
  }
  if (codec.startsWith('array')) {
    return ({ bytes }, start, end, { data }) => data.utf8(arrayToJson(bytes.toString('utf8', start, end), codec));
  }
  return DECODERS[codec];
}

/** Adds rows of binary COPY to a batch. */
export function rowDecoder(columns: Column[], batch: Batch): RowTaker {
  const decoders = columns.map(fieldDecoder);
  const { vectors } = batch;
  return (wire, start, end) => {
    const row = batch.rows++;
    let at = start + 2;
    for (let column = 0; column < vectors.length; column++) {
      const vector = vectors[column];
      const length = wire.view.getInt32(at);
      at += 4;
      vector.valid[row] = length < 0 ? 0 : 1;
      if (length >= 0) {
        decoders[column](wire, at, at + length, vector, row);
        at += length;
      }
      vector.offsets[row + 1] = vector.data.length;
    }
    if (at !== end) throw new Failure('The source sent a row that does not match its columns. Run the transfer again.');
    batch.bytes += end - start;
    return batch.full;
  };
}
