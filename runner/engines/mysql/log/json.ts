import { FIELD } from '../types.js';
import { decimalText } from './parser-hook.js';
import { packedText } from './times.js';

/*
 * MySQL's binary JSON, printed as the server prints it. zongji would reorder keys, quote decimals and drop a double's
 * ".0". The format: https://dev.mysql.com/doc/dev/mysql-server/latest/json__binary_8h.html
 */

const [SMALL_OBJECT, LARGE_OBJECT, SMALL_ARRAY, LARGE_ARRAY, LITERAL, INT16, UINT16, INT32, UINT32] = [
  0, 1, 2, 3, 4, 5, 6, 7, 8,
];
const [INT64, UINT64, DOUBLE, STRING, OPAQUE] = [9, 10, 11, 12, 15];
const LITERALS = ['null', 'true', 'false'];
const VAR_STRING = 253;
const TIMES: Record<number, 'date' | 'time' | 'datetime'> = {
  [FIELD.date]: 'date',
  [FIELD.time]: 'time',
  [FIELD.datetime]: 'datetime',
  [FIELD.timestamp]: 'datetime',
};

function doubleText(value: number): string {
  const [mantissa, exponent] = Math.abs(value).toExponential().split('e');
  const sign = value < 0 || Object.is(value, -0) ? '-' : '';
  const digits = mantissa.replace('.', '');
  const point = Number(exponent) + 1;
  if (point < -14 || (point > 15 && point >= digits.length)) return `${sign}${mantissa}e${point - 1}`;
  if (point <= 0) return `${sign}0.${'0'.repeat(-point)}${digits}`;
  return `${sign}${digits.slice(0, point).padEnd(point, '0')}.${digits.slice(point) || '0'}`;
}

/** Returns the bytes that follow a variable-length count, which has seven bits in each byte. */
function counted(bytes: Buffer, at: number): Buffer {
  let length = 0;
  for (let unit = 1, more = true; more; unit *= 128, at++) {
    length += (bytes[at] & 127) * unit;
    more = bytes[at] > 127;
  }
  return bytes.subarray(at, at + length);
}

/** Prints an opaque value, which is one of an SQL type that JSON lacks. */
function opaqueText(type: number, data: Buffer): string {
  if (type === FIELD.decimal) return decimalText(data.subarray(2), data[0], data[1]);
  if (type in TIMES) return `"${packedText(data.readBigInt64LE(), TIMES[type])}"`;
  if (type === VAR_STRING) return JSON.stringify(data.toString());
  return JSON.stringify(`base64:type${type}:${data.toString('base64').replace(/.{76}(?=.)/g, '$&\n')}`);
}

function containerText(bytes: Buffer, start: number, isObject: boolean, width: 2 | 4): string {
  const count = bytes.readUIntLE(start, width);
  const keysAt = start + width * 2;
  const valuesAt = keysAt + (isObject ? count * (width + 2) : 0);
  const members = Array.from({ length: count }, (_, i) => {
    const entry = valuesAt + i * (width + 1);
    const type = bytes[entry];
    const isInline = type >= LITERAL && type <= (width === 2 ? UINT16 : UINT32);
    const value = valueText(bytes, type, isInline ? entry + 1 : start + bytes.readUIntLE(entry + 1, width));
    if (!isObject) return value;
    const keyEntry = keysAt + i * (width + 2);
    const keyAt = start + bytes.readUIntLE(keyEntry, width);
    return `${JSON.stringify(bytes.toString('utf8', keyAt, keyAt + bytes.readUInt16LE(keyEntry + width)))}: ${value}`;
  });
  return isObject ? `{${members.join(', ')}}` : `[${members.join(', ')}]`;
}

function valueText(bytes: Buffer, type: number, at: number): string {
  switch (type) {
    case SMALL_OBJECT:
    case SMALL_ARRAY:
      return containerText(bytes, at, type === SMALL_OBJECT, 2);
    case LARGE_OBJECT:
    case LARGE_ARRAY:
      return containerText(bytes, at, type === LARGE_OBJECT, 4);
    case LITERAL:
      return LITERALS[bytes[at]];
    case INT16:
    case INT32:
      return String(bytes.readIntLE(at, type === INT16 ? 2 : 4));
    case UINT16:
    case UINT32:
      return String(bytes.readUIntLE(at, type === UINT16 ? 2 : 4));
    case INT64:
      return String(bytes.readBigInt64LE(at));
    case UINT64:
      return String(bytes.readBigUInt64LE(at));
    case DOUBLE:
      return doubleText(bytes.readDoubleLE(at));
    case STRING:
      return JSON.stringify(counted(bytes, at).toString());
    case OPAQUE:
      return opaqueText(bytes[at], counted(bytes, at + 1));
    default:
      throw new RangeError(`a JSON value has the unknown type ${type}`);
  }
}

/** A NOT NULL column that was given no value holds no bytes. */
export function jsonText(bytes: Buffer): string {
  return bytes.length === 0 ? 'null' : valueText(bytes, bytes[0], 1);
}
