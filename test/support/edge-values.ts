import type { Table } from './tables.js';

/** Text that each bulk format, or a careless quoting, would take for syntax. */
const AWKWARD_TEXT = [
  '',
  ' ',
  'NULL',
  '\\N',
  '\\.',
  '\n\\.\n',
  'tab\there',
  'lines\r\nand\rmore\n',
  `'single' "double" \`back\``,
  'ends in a backslash\\',
  '\\\\t\\0\\x41',
  '\u0001\b\v\f\u001a\u007f',
  '? $1 %s _',
  'trailing  ',
  'é ß 日本語 😀 e\u0301',
  '\ufeffmark\ufffd\uffff\u{10ffff}',
];

const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)).toString('hex');

/** Both sides of each size at which a MySQL length prefix grows. */
const LENGTHS = [250, 251, 65_535, 65_536];

/** The extremes of each type, within the range that every engine has. */
export const EDGE_VALUES: Table = {
  c_boolean: { type: 'boolean', values: ['0', '1'] },
  c_int16: { type: 'int16', values: ['-32768', '32767', '0', '-1'] },
  c_int32: { type: 'int32', values: ['-2147483648', '2147483647', '0', '1000000000'] },
  c_int64: {
    type: 'int64',
    values: ['-9223372036854775808', '9223372036854775807', '9007199254740993', '-4294967296', '4294967295', '0'],
  },
  c_price: { type: 'decimal(10,2)', values: ['99999999.99', '-99999999.99', '0', '0.01', '-0.1', '10000', '19.99'] },
  c_fraction: { type: 'decimal(9,9)', values: ['0.999999999', '-0.000000001', '0.0001', '0.00001'] },
  c_whole: { type: 'decimal(38,0)', values: ['9'.repeat(38), `-1${'0'.repeat(37)}`, '100000000'] },
  c_wide: {
    type: 'decimal(38,20)',
    values: [`${'9'.repeat(18)}.${'9'.repeat(20)}`, `-0.${'0'.repeat(19)}1`, '100000000.00000001'],
  },
  c_float32: {
    type: 'float32',
    values: [3.4028234663852886e38, -3.4028234663852886e38, 2 ** -126, 2 ** -149, 0.1, 16777215, 1.2345678, 0].map(
      (value) => String(Math.fround(value)),
    ),
  },
  c_float64: {
    type: 'float64',
    values: [Number.MAX_VALUE, -Number.MAX_VALUE, Number.MIN_VALUE, 2 ** -1022, 0.1 + 0.2, 1e21, 1e23, 1e-7, 0].map(
      String,
    ),
  },
  c_char: { type: 'char(4)', values: ['', 'a', ' a', 'abcd', '😀😀😀😀', 'a\t'] },
  c_varchar: { type: 'varchar(40)', values: [...AWKWARD_TEXT, '😀'.repeat(40)] },
  c_text: { type: 'text', values: [...AWKWARD_TEXT, ...LENGTHS.map((length) => 'x'.repeat(length))] },
  c_bytes: {
    type: 'bytes',
    values: ['', '00', '5c4e', '5c', '0a', 'fb', 'ff', 'bf5c27', EVERY_BYTE, ...LENGTHS.map((n) => '5c'.repeat(n))],
  },
  c_json: {
    type: 'json',
    values: ['null', '""', '{ "b": 1,  "a": [1.10, 1e2] }', '123456789012345678901234567890', '"\\u00e9\\n\\\\ 😀"'],
  },
  c_date: {
    type: 'date',
    values: ['0001-01-01', '0099-12-31', '1582-10-10', '1900-03-01', '1969-12-31', '2000-02-29', '9999-12-31'],
  },
  c_time: { type: 'time(6)', values: ['00:00:00', '00:00:00.000001', '12:30:00.5', '23:59:59.999999', '24:00:00'] },
  c_seconds: { type: 'timestamp(0)', values: ['1000-01-01 00:00:00', '9999-12-31 23:59:59'] },
  c_timestamp: {
    type: 'timestamp(6)',
    values: [
      '0001-01-01 00:00:00.000001',
      '1969-12-31 23:59:59.999999',
      '1999-12-31 23:59:59.999999',
      '2000-01-01 00:00:00',
      // Berlin's clocks skipped the first of these and showed the second twice.
      '2024-03-31 02:30:00',
      '2024-10-27 02:30:00.05',
      '9999-12-31 23:59:59.999999',
    ],
  },
  c_instant: {
    type: 'instant(6)',
    values: ['1970-01-01 00:00:01', '2024-10-27 00:30:00', '2024-10-27 01:30:00', '2038-01-19 03:14:07.999999'],
  },
};
