import iconv from 'iconv-lite';
import type { BindValue, Cell } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import type { Field } from '../generic-sql/driver.js';
import { significantDigits } from '../generic-sql/value-checks.js';
import type { Metadata } from './driver-hook.js';

/* Converts values between the driver's form and rowferry's. */

/** The protocol's type codes. */
const CODES: Record<string, number[]> = {
  TINYINT: [1],
  SMALLINT: [2],
  INTEGER: [3],
  BIGINT: [4],
  DECIMAL: [5, 76, 81, 82],
  REAL: [6],
  DOUBLE: [7],
  VARCHAR: [8, 9, 29, 35],
  NVARCHAR: [10, 11, 30, 52, 55],
  VARBINARY: [12, 13, 33],
  DATE: [14, 63],
  TIME: [15, 64],
  TIMESTAMP: [16, 61],
  SECONDDATE: [62],
  CLOB: [25],
  NCLOB: [26, 32, 51, 53],
  BLOB: [27, 31],
  BOOLEAN: [28],
  ST_GEOMETRY: [74, 75],
};
const NAMES = new Map(Object.entries(CODES).flatMap(([name, codes]) => codes.map((code) => [code, name] as const)));
const DECIMAL_128 = 5;
const DECIMAL_128_DIGITS = 34;
/** The type code of the timestamp form that holds only milliseconds. */
const OLD_TIMESTAMP = 16;
/** A larger `fraction` than this marks a floating-point decimal. */
const LONGEST_FRACTION = 38;
/** In CESU-8, each half of a surrogate pair starts with this byte. Everything else is encoded as in UTF-8. */
const SURROGATE_LEAD = 0xed;

const nameOf = ({ dataType }: Metadata): string => NAMES.get(dataType) ?? `HANA type ${dataType}`;
export const isLob = (column: Metadata): boolean => nameOf(column).endsWith('LOB');
const isText = (column: Metadata): boolean => /CHAR|CLOB/.test(nameOf(column));

export function fieldOf(column: Metadata): Field {
  const { columnDisplayName, length, fraction } = column;
  const name = nameOf(column);
  const isFixed = name === 'DECIMAL' && fraction <= LONGEST_FRACTION;
  const sizes = isFixed ? `(${length},${fraction})` : name.includes('VAR') && length > 0 ? `(${length})` : '';
  return { name: columnDisplayName, native: name + sizes };
}

/** Invalid CESU-8 is returned as bytes, so that the value checks refuse it. */
function decodeText(bytes: Buffer): string | Buffer {
  const text = bytes.includes(SURROGATE_LEAD) ? iconv.decode(bytes, 'cesu8', { stripBOM: false }) : bytes.toString();
  return text.includes('\ufffd') && !iconv.encode(text, 'cesu8').equals(bytes) ? bytes : text;
}

export function cellReader(column: Metadata): (value: Cell) => Cell {
  if (isText(column)) return (value) => (typeof value === 'string' ? value : decodeText(value as Buffer));
  // The driver returns an integer as a number whenever a double can hold it.
  return nameOf(column).includes('INT') ? String : (value) => value;
}

/** A server that is too old for the wider forms makes the driver truncate some values, so those are refused. */
export function bindWriter(parameter: Metadata): (value: BindValue) => BindValue {
  const refuse = (value: string): never => {
    throw new Failure(
      'VALUE_DOES_NOT_FIT',
      `The protocol of this HANA server has no room for the digits of ${quoted(value)}. Load it as text.`,
      { side: 'target' },
    );
  };
  return (value) => {
    if (typeof value !== 'string') return value;
    if (parameter.dataType === DECIMAL_128 && significantDigits(value) > DECIMAL_128_DIGITS) refuse(value);
    if (parameter.dataType === OLD_TIMESTAMP && /\.\d{3}0*[1-9]/.test(value)) refuse(value);
    // For a CLOB, the driver would keep only the low byte of each character, so it is given encoded bytes.
    return nameOf(parameter) === 'CLOB' ? iconv.encode(value, 'cesu8') : value;
  };
}
