import { isAscii, isUtf8 } from 'node:buffer';
import { type Batch, type ByteSink, copyBytes, copyShort, LONG_COPY, Vector } from '../../../batch/index.js';
import { printUuid } from '../../../codec/index.js';
import { textOf } from '../../../types/index.js';
import { neutralType } from '../types.js';
import { charsetOf } from './charsets.js';
import { MalformedReply } from './cursor.js';
import { decodeDecimal, decodeMoney } from './decimals.js';
import { type FieldsDecoder, RowDecoder } from './rows.js';
import { clockDecoder, datetimeDecoder, readDay } from './times.js';
import { isText, type TypeInfo } from './type-info.js';
import { openVariant, variantText } from './variant.js';

/** The first three groups of a GUID are little-endian. */
export const GUID_ORDER = [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15];

const SPACE = 0x20;

type ValueDecoder = (wire: ByteSink, start: number, length: number, vector: Vector, row: number) => void;

function wrongSize({ name }: TypeInfo, length: number): never {
  throw new MalformedReply(`a value of type ${name} in ${length} bytes`);
}

export function eachValue(decode: ValueDecoder): FieldsDecoder {
  return ({ wire, first, end, starts, lengths }, vector) => {
    for (let row = first; row < end; row++) {
      if (lengths[row] >= 0) decode(wire, starts[row], lengths[row], vector, row);
      vector.offsets[row + 1] = vector.data.length;
    }
  };
}

function eachOfOneSize(
  type: TypeInfo,
  decode: (view: DataView, at: number, vector: Vector, row: number) => void,
): FieldsDecoder {
  return eachValue(({ view }, start, length, vector, row) =>
    length === type.size ? decode(view, start, vector, row) : wrongSize(type, length),
  );
}

/** The most common types each have a loop of their own. */
function integers(type: TypeInfo): FieldsDecoder {
  const { size } = type;
  return ({ wire: { view }, first, end, starts, lengths }, { words }) => {
    for (let row = first; row < end; row++) {
      if (lengths[row] < 0) continue;
      if (lengths[row] !== size) wrongSize(type, lengths[row]);
      const word = view.getInt32(starts[row], true);
      const low = size >= 4 ? word : size === 2 ? (word << 16) >> 16 : word & 0xff;
      words[row * 2] = low;
      words[row * 2 + 1] = size === 8 ? view.getInt32(starts[row] + 4, true) : low >> 31;
    }
  };
}

function dates(type: TypeInfo): FieldsDecoder {
  return ({ wire: { view }, first, end, starts, lengths }, { words }) => {
    for (let row = first; row < end; row++) {
      if (lengths[row] === 3) words[row * 2] = readDay(view, starts[row]);
      else if (lengths[row] >= 0) wrongSize(type, lengths[row]);
    }
  };
}

function decimals({ scale }: TypeInfo): FieldsDecoder {
  return ({ wire: { view }, first, end, starts, lengths }, { offsets, data }) => {
    for (let row = first; row < end; row++) {
      if (lengths[row] >= 0) decodeDecimal(view, starts[row], lengths[row], scale, data);
      offsets[row + 1] = data.length;
    }
  };
}

function copies(trims: boolean): FieldsDecoder {
  return ({ wire, first, end, starts, lengths }, { offsets, data }) => {
    const { view, bytes } = wire;
    let room = 0;
    for (let row = first; row < end; row++) room += lengths[row] + 1;
    data.reserve(room);
    const output = data.view;
    let length = data.length;
    for (let row = first; row < end; row++) {
      const start = starts[row];
      let count = lengths[row] < 0 ? 0 : lengths[row];
      while (trims && count > 0 && bytes[start + count - 1] === SPACE) count--;
      if (count < LONG_COPY) copyShort(view, start, count, output, length);
      else copyBytes(wire, start, count, data, length);
      offsets[row + 1] = length += count;
    }
    data.length = length;
  };
}

function texts(type: TypeInfo): FieldsDecoder {
  const charset = charsetOf(type);
  const padded = type.padded === true;
  const transcode: FieldsDecoder = ({ wire: { bytes }, first, end, starts, lengths }, { offsets, data }) => {
    for (let row = first; row < end; row++) {
      if (lengths[row] > 0) charset.decode(bytes, starts[row], starts[row] + lengths[row], data);
      while (padded && data.length > offsets[row] && data.bytes[data.length - 1] === SPACE) data.length--;
      offsets[row + 1] = data.length;
    }
  };
  if (type.layout === 'utf16') return transcode;
  const copy = copies(padded);
  return (fields, vector) => {
    const before = vector.data.length;
    copy(fields, vector);
    if (isAscii(vector.data.written().subarray(before))) return;
    vector.data.length = before;
    transcode(fields, vector);
  };
}

function variants(): FieldsDecoder {
  const held = new Vector(1);
  return eachValue((wire, start, length, { data }) => {
    const { type, valueAt } = openVariant(wire.bytes.subarray(start, start + length));
    const [starts, lengths] = [Int32Array.of(start + valueAt), Int32Array.of(length - valueAt)];
    held.clear();
    fieldsDecoder(type)({ wire, first: 0, end: 1, starts, lengths }, held);
    // Invalid text is passed on unchanged, so that a later check refuses it with the row and the column.
    if (isText(type) && !isUtf8(held.bytesAt(0))) data.append(held.bytesAt(0));
    else data.utf8(variantText(type, textOf(neutralType(type), held, 0)));
  });
}

export function fieldsDecoder(type: TypeInfo): FieldsDecoder {
  switch (type.layout) {
    case 'integer':
      return integers(type);
    case 'bit':
      return eachOfOneSize(type, (view, at, { words }, row) => {
        words[row * 2] = view.getUint8(at) === 0 ? 0 : 1;
        words[row * 2 + 1] = 0;
      });
    case 'float':
      return eachOfOneSize(type, (view, at, { numbers }, row) => {
        numbers[row] = type.size === 4 ? view.getFloat32(at, true) : view.getFloat64(at, true);
      });
    case 'money':
      return eachOfOneSize(type, (view, at, { data }) => decodeMoney(view, at, type.size, data));
    case 'decimal':
      return decimals(type);
    case 'guid':
      return eachOfOneSize(type, (view, at, { data }) => printUuid(view, at, GUID_ORDER, data));
    case 'date':
      return dates(type);
    case 'time':
    case 'datetime2':
    case 'datetimeoffset':
      return eachOfOneSize(type, clockDecoder(type));
    case 'datetime':
      return eachOfOneSize(type, datetimeDecoder(type));
    case 'chars':
    case 'utf16':
      return texts(type);
    case 'bytes':
      return copies(false);
    case 'variant':
      return variants();
  }
}

export function rowDecoder(batch: Batch, types: TypeInfo[]): RowDecoder {
  return new RowDecoder(batch, types, types.map(fieldsDecoder));
}
