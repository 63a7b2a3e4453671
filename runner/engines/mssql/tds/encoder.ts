import { isAscii } from 'node:buffer';
import { ByteSink, copyBytes, type Vector } from '../../../batch/index.js';
import { type Encoder, storeUuid } from '../../../codec/index.js';
import { charsetOf } from './charsets.js';
import { encodeDecimal, encodeMoney } from './decimals.js';
import { GUID_ORDER } from './decoder.js';
import { ROW } from './rows.js';
import { clockEncoder, datetimeEncoder, writeDay } from './times.js';
import { Framing, isText, type TypeInfo } from './type-info.js';

const SPACE = 0x20;
/** An upper bound, with room to spare, on a fixed-size value with its length, or on the framing of a longer value. */
const FIELD_OVERHEAD = 32;

/** Writes a value without its length into space that is already reserved, and returns the end position. */
export type ValueEncoder = (vector: Vector, row: number, sink: ByteSink, at: number) => number;

const copyValue: ValueEncoder = ({ data, offsets }, row, sink, at) => {
  const size = offsets[row + 1] - offsets[row];
  copyBytes(data, offsets[row], size, sink, at);
  return at + size;
};

function padding(encode: ValueEncoder, { size, layout, padded }: TypeInfo): ValueEncoder {
  if (!padded || layout === 'bytes') return encode;
  return (vector, row, sink, at) => {
    const { bytes } = sink;
    for (let to = encode(vector, row, sink, at); to < at + size;) {
      bytes[to++] = SPACE;
      if (layout === 'utf16') bytes[to++] = 0;
    }
    return at + size;
  };
}

function sizedEncoder(type: TypeInfo): (view: DataView, at: number, vector: Vector, row: number) => void {
  const { size, scale } = type;
  switch (type.layout) {
    case 'float':
      return (view, at, { numbers }, row) =>
        size === 4 ? view.setFloat32(at, numbers[row], true) : view.setFloat64(at, numbers[row], true);
    case 'money':
      return (view, at, { data, offsets }, row) =>
        encodeMoney(data.bytes, offsets[row], offsets[row + 1], size, view, at);
    case 'decimal':
      return (view, at, { data, offsets }, row) =>
        encodeDecimal(data.bytes, offsets[row], offsets[row + 1], scale, view, at);
    case 'guid':
      return (view, at, { data, offsets }, row) => storeUuid(data.bytes, offsets[row], GUID_ORDER, view, at);
    case 'date':
      return (view, at, { words }, row) => writeDay(view, at, words[row * 2]);
    case 'time':
    case 'datetime2':
    case 'datetimeoffset':
      return clockEncoder(type);
    case 'datetime':
      return datetimeEncoder(type);
    default:
      // Eight bytes are always written. Those past a shorter integer's size are overwritten by whatever follows.
      return (view, at, { words }, row) => {
        view.setInt32(at, words[row * 2], true);
        view.setInt32(at + 4, words[row * 2 + 1], true);
      };
  }
}

export function valueEncoder(type: TypeInfo): ValueEncoder {
  if (isText(type)) {
    const charset = charsetOf(type);
    return padding(
      ({ data, offsets }, row, sink, at) => charset.encode(data.bytes, offsets[row], offsets[row + 1], sink.bytes, at),
      type,
    );
  }
  if (type.framing !== Framing.Byte) return copyValue;
  const encode = sizedEncoder(type);
  return (vector, row, { view }, at) => (encode(view, at, vector, row), at + type.size);
}

/** Returns an upper bound on the bytes that `rows` rows of a vector take on the wire. */
export function roomFor({ padded, size }: TypeInfo, { data }: Vector, rows: number): number {
  return data.length * 2 + rows * (FIELD_OVERHEAD + (padded ? size : 0));
}

/** The value checks have already converted a `sql_variant` to its wire bytes. */
function writeVariant(vector: Vector, row: number, sink: ByteSink, at: number): number {
  const end = vector.valid[row] === 0 ? at + 4 : copyValue(vector, row, sink, at + 4);
  sink.view.setUint32(at, end - at - 4, true);
  return end;
}

/** Writes a value as one chunk. The total length is sent as unknown, as Microsoft's client does in a bulk load. */
function writeChunked(encode: ValueEncoder, vector: Vector, row: number, sink: ByteSink, at: number): number {
  const { view } = sink;
  view.setInt32(at, vector.valid[row] === 0 ? -1 : -2, true);
  view.setInt32(at + 4, -1, true);
  if (vector.valid[row] === 0) return at + 8;
  const end = encode(vector, row, sink, at + 12);
  view.setUint32(at + 8, end - at - 12, true);
  view.setUint32(end, 0);
  return end === at + 12 ? end : end + 4;
}

/** Encodes ROW tokens. */
export function rowEncoder(types: TypeInfo[]): Encoder {
  const framings = Uint8Array.from(types, ({ framing }) => framing);
  const general = types.map(valueEncoder);
  const forAscii = types.map((type) => type.layout === 'chars' && padding(copyValue, type));
  const sink = new ByteSink();
  return (vectors, rows) => {
    const encoders = vectors.map(({ data }, i) => (forAscii[i] && isAscii(data.written()) ? forAscii[i] : general[i]));
    sink.length = 0;
    sink.reserve(vectors.reduce((room, vector, i) => room + roomFor(types[i], vector, rows), rows));
    const { view, bytes } = sink;
    let at = 0;
    for (let row = 0; row < rows; row++) {
      bytes[at++] = ROW;
      for (let column = 0; column < vectors.length; column++) {
        const vector = vectors[column];
        const framing = framings[column] as Framing;
        if (framing === Framing.Byte) {
          const end = vector.valid[row] === 0 ? at + 1 : encoders[column](vector, row, sink, at + 1);
          bytes[at] = end - at - 1;
          at = end;
        } else if (framing === Framing.Short) {
          const end = vector.valid[row] === 0 ? at + 2 : encoders[column](vector, row, sink, at + 2);
          view.setUint16(at, vector.valid[row] === 0 ? 0xffff : end - at - 2, true);
          at = end;
        } else {
          at =
            framing === Framing.Long
              ? writeVariant(vector, row, sink, at)
              : writeChunked(encoders[column], vector, row, sink, at);
        }
      }
    }
    sink.length = at;
    return sink.written();
  };
}
