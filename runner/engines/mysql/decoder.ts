import type { Batch, Vector } from '../../batch/batch.js';
import type { ByteSink } from '../../batch/byte-sink.js';
import { NANOS_PER_SECOND, toDays } from '../../batch/calendar.js';
import { ZERO, parseDecimal } from '../../batch/decimals.js';
import { floatText } from '../../batch/floats.js';
import { writeInteger, writeUnsigned } from '../../batch/integers.js';
import { toEwkb } from '../../batch/wkb.js';
import { Failure, quoted } from '../../errors.js';
import type { BitsType, Column } from '../../types/column.js';
import { lengthSize, readLength } from './packets.js';
import { FIELD } from './types.js';

/* Binary result rows: https://dev.mysql.com/doc/dev/mysql-server/latest/page_protocol_binary_resultset.html */

export interface WireType {
  code: number;
  unsigned: boolean;
}

/** Returns where the next field starts. */
type FieldDecoder = (wire: ByteSink, at: number, vector: Vector, row: number) => number;

const INTEGER_SIZES: Record<number, number> = {
  [FIELD.tiny]: 1,
  [FIELD.short]: 2,
  [FIELD.year]: 2,
  [FIELD.int24]: 4,
  [FIELD.long]: 4,
  [FIELD.longlong]: 8,
};
const DATES: number[] = [FIELD.date, FIELD.datetime, FIELD.timestamp];
const FIXED_LAYOUTS = [...Object.keys(INTEGER_SIZES).map(Number), ...DATES, FIELD.float, FIELD.double, FIELD.time];

function integerDecoder(size: number, unsigned: boolean): FieldDecoder {
  if (size === 8) {
    return ({ view }, at, { words }, row) => {
      words[row * 2] = view.getInt32(at, true);
      words[row * 2 + 1] = view.getInt32(at + 4, true);
      return at + 8;
    };
  }
  const shift = 32 - size * 8;
  return ({ view }, at, { words }, row) => {
    const high =
      size === 4 ? view.getInt32(at, true) : size === 2 ? view.getInt16(at, true) << 16 : view.getInt8(at) << 24;
    words[row * 2] = unsigned ? high >>> shift : high >> shift;
    words[row * 2 + 1] = unsigned ? 0 : high >> 31;
    return at + size;
  };
}

function fromInteger({ type }: Column, size: number, unsigned: boolean): FieldDecoder | undefined {
  const decode = integerDecoder(size, unsigned);
  const thenWrite =
    (write: (sink: ByteSink, low: number, high: number) => void): FieldDecoder =>
    (wire, at, vector, row) => {
      const next = decode(wire, at, vector, row);
      write(vector.data, vector.words[row * 2], vector.words[row * 2 + 1]);
      return next;
    };
  if (type.kind === 'boolean' || (type.kind === 'integer' && !(size === 8 && unsigned))) return decode;
  if (type.kind === 'decimal')
    return thenWrite(unsigned ? (sink, low, high) => writeUnsigned(sink, low >>> 0, high >>> 0) : writeInteger);
  return type.kind === 'bits' ? thenWrite(bitsWriter(type)) : undefined;
}

function bitsWriter({ maxBits = 64 }: BitsType): (sink: ByteSink, low: number, high: number) => void {
  return (sink, low, high) => {
    for (let bit = maxBits - 1; bit >= 0; bit--) sink.byte(ZERO + (((bit < 32 ? low : high) >>> (bit & 31)) & 1));
  };
}

const decodeFloat: FieldDecoder = ({ view }, at, { numbers }, row) => {
  numbers[row] = view.getFloat32(at, true);
  return at + 4;
};

const decodeDouble: FieldDecoder = ({ view }, at, { numbers }, row) => {
  numbers[row] = view.getFloat64(at, true);
  return at + 8;
};

/** Parts that are zero are left off the end. */
const decodeDate: FieldDecoder = ({ bytes, view }, at, { words, numbers }, row) => {
  const length = bytes[at];
  words[row * 2] = length < 4 ? toDays(0, 0, 0) : toDays(view.getUint16(at + 1, true), bytes[at + 3], bytes[at + 4]);
  const seconds = length < 7 ? 0 : bytes[at + 5] * 3600 + bytes[at + 6] * 60 + bytes[at + 7];
  numbers[row] = seconds * NANOS_PER_SECOND + (length < 11 ? 0 : view.getUint32(at + 8, true) * 1000);
  return at + 1 + length;
};

const decodeTime: FieldDecoder = ({ bytes, view }, at, { numbers }, row) => {
  const length = bytes[at];
  const seconds =
    length < 8 ? 0 : (view.getUint32(at + 2, true) * 24 + bytes[at + 6]) * 3600 + bytes[at + 7] * 60 + bytes[at + 8];
  const nanos = seconds * NANOS_PER_SECOND + (length < 12 ? 0 : view.getUint32(at + 9, true) * 1000);
  numbers[row] = length >= 8 && bytes[at + 1] === 1 ? 0 - nanos : nanos;
  return at + 1 + length;
};

const decodeBytes: FieldDecoder = (wire, at, { data }) => {
  const start = at + lengthSize(wire.bytes[at]);
  const end = start + readLength(wire.bytes, at);
  data.copy(wire, start, end);
  return end;
};

/** ZEROFILL pads with zeros, and the server can send -0.00. */
const decodeDecimal: FieldDecoder = (wire, at, { data }) => {
  const end = at + 1 + wire.bytes[at];
  if (!parseDecimal(wire, at + 1, end, data)) throw new Failure('The source sent a decimal that is not a number.');
  return end;
};

function rewriting(rewrite: (value: Buffer) => Uint8Array): FieldDecoder {
  return ({ bytes }, at, { data }) => {
    const start = at + lengthSize(bytes[at]);
    const end = start + readLength(bytes, at);
    data.append(rewrite(bytes.subarray(start, end)));
    return end;
  };
}

/** An SRID, then WKB. A NOT NULL column that was given no value holds no bytes at all. */
const decodeGeometry = rewriting((value) =>
  value.length < 9 ? value : toEwkb(value.subarray(4), value.readUInt32LE(0)),
);

const decodeVector = rewriting((value) => {
  const elements = Array.from({ length: value.length >> 2 }, (_, i) => floatText(value.readFloatLE(i * 4), 32));
  return Buffer.from(`[${elements.join()}]`);
});

function fieldDecoder(column: Column, { code, unsigned }: WireType): FieldDecoder | undefined {
  if (code === FIELD.null) return decodeBytes;
  if (code in INTEGER_SIZES) return fromInteger(column, INTEGER_SIZES[code], unsigned);
  switch (column.type.kind) {
    case 'float':
      return code === FIELD.float ? decodeFloat : code === FIELD.double ? decodeDouble : undefined;
    case 'date':
    case 'timestamp':
      return DATES.includes(code) ? decodeDate : undefined;
    case 'time':
      return code === FIELD.time ? decodeTime : undefined;
    case 'decimal':
      return code === FIELD.decimal ? decodeDecimal : undefined;
    case 'geometry':
      return decodeGeometry;
    case 'array':
      return decodeVector;
    case 'integer':
    case 'boolean':
    case 'bits':
      return undefined;
    default:
      return FIXED_LAYOUTS.includes(code) ? undefined : decodeBytes;
  }
}

/** Adds rows to a batch, by the types that the result itself declares. */
export function rowDecoder(
  columns: Column[],
  wireTypes: WireType[],
  batch: Batch,
): (wire: ByteSink, start: number, end: number) => void {
  const decoders = columns.map((column, i) => {
    const decoder = wireTypes.length === columns.length ? fieldDecoder(column, wireTypes[i]) : undefined;
    if (decoder) return decoder;
    throw new Failure(
      `Column ${quoted(column.name)} did not arrive as ${column.native}. If the table is unchanged, CAST it in --query.`,
    );
  });
  const { vectors } = batch;
  // The NULL bitmap follows the header byte, and its first two bits are unused.
  const firstField = 1 + ((columns.length + 9) >> 3);
  return (wire, start, end) => {
    const row = batch.rows++;
    let at = start + firstField;
    for (let column = 0; column < vectors.length; column++) {
      const vector = vectors[column];
      const isNull = (wire.bytes[start + 1 + ((column + 2) >> 3)] >> ((column + 2) & 7)) & 1;
      vector.valid[row] = isNull ^ 1;
      if (isNull === 0) at = decoders[column](wire, at, vector, row);
      vector.offsets[row + 1] = vector.data.length;
    }
    if (at !== end) throw new Failure('The source sent a row that does not match its columns. Run the transfer again.');
    batch.bytes += end - start;
  };
}
