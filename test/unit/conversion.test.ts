import { expect, test } from 'vitest';
import { arrayToJson, jsonToArray } from '../../runner/engines/postgres/arrays.js';
import { type ColumnType, integerOfBits } from '../../runner/types/column.js';
import { canonicalJson, hasDuplicateKeys } from '../../runner/types/json-text.js';
import { TEXT, decimals, fc, through } from './support.js';

const decimal = (precision: number, scale: number): ColumnType => ({ kind: 'decimal', precision, scale });
const float = (bits: 32 | 64): ColumnType => ({ kind: 'float', bits, specials: true });
const CALENDAR = { minDay: -719_162, maxDay: 2_932_896 };
const timestamp = (fractionDigits: number, zone = 'none') =>
  ({ kind: 'timestamp', fractionDigits, zone, ...CALENDAR }) as ColumnType;
const DATE: ColumnType = { kind: 'date', ...CALENDAR };
const INT64 = integerOfBits(64);

test.for<[string, ColumnType[], string]>([
  ['1.2300', [decimal(10, 2)], '1.2300'],
  ['99.995', [decimal(4, 2)], 'outofrange: NULL'],
  ['-0.004', [decimal(4, 2)], 'round: 0.00'],
  ['12000', [decimal(2, -3)], '12000'],
  ['12500', [decimal(2, -3)], 'round: 13000'],
  ['0.01', [decimal(3, 5)], 'outofrange: NULL'],
  ['9223372036854775807.0', [INT64], '9223372036854775807'],
  ['9223372036854775808', [INT64], 'outofrange: NULL'],
  ['NaN', [float(64), INT64], 'outofrange: NULL'],
  ['9007199254740993', [INT64, float(64)], 'round: 9007199254740992'],
  ['1152921504606846976', [INT64, float(64), INT64], '1152921504606846976'],
  ['16777217', [INT64, float(32)], 'round: 16777216'],
  ['0.1', [float(32), decimal(5, 1)], '0.1'],
  ['0.1', [float(64), float(32)], 'round: 0.1'],
  ['1e-400', [float(64)], 'round: 0'],
  ['1e400', [float(64)], 'outofrange: NULL'],
  ['-0', [float(64), TEXT], '-0'],
  ['10', [INT64, { kind: 'boolean' }], 'refused: NULL'],
  ['2020-12-31 23:59:59.9999996', [timestamp(6)], 'round: 2021-01-01 00:00:00'],
  ['9999-12-31 23:59:59.9', [timestamp(0)], 'round: outofrange: NULL'],
  ['2020-01-01T00:30:00+01:00', [timestamp(6, 'utc')], '2019-12-31 23:30:00+00'],
  ['2020-01-01 00:30:00+01', [timestamp(6)], 'timezone: 2019-12-31 23:30:00'],
  ['2020-01-01 00:00:00.0000000001', [timestamp(6)], 'round: 2020-01-01 00:00:00'],
  ['2020-01-01 00:00:01', [DATE], 'timeofday: 2020-01-01'],
  ['2021-02-29', [DATE], 'refused: NULL'],
  ['01/02/2024', [DATE], 'refused: NULL'],
  ['0000-00-00', [DATE], 'zerodate: NULL'],
  ['aé😀b', [{ kind: 'text', maxChars: 3 }], 'truncate: aé😀'],
  ['aé😀b', [{ kind: 'text', maxBytes: 6 }], 'truncate: aé'],
  ['ab  ', [{ kind: 'text', maxChars: 2 }], 'truncate: ab'],
  ['b,a', [{ kind: 'text', labels: ['a', 'b'], set: true }], 'coerce: a,b'],
  ['5', [INT64, { kind: 'bits', maxBits: 4, fixed: true }], '0101'],
  ['16', [INT64, { kind: 'bits', maxBits: 4, fixed: true }], 'outofrange: NULL'],
])('%j through %j gives %j', ([value, types, result]) => {
  expect(through(value, ...types)).toBe(result);
});

test('a decimal passes without a verdict exactly when the column holds it', () => {
  fc.assert(
    fc.property(decimals, fc.nat(45), fc.nat(45), (text, wholeDigits, scale) => {
      const [whole, fraction = ''] = text.replace('-', '').split('.');
      const holds = whole.replace(/^0/, '').length <= wholeDigits && fraction.replace(/0+$/, '').length <= scale;
      expect(through(text, decimal(Math.max(wholeDigits + scale, 1), scale)) === text).toBe(
        holds || (wholeDigits + scale === 0 && /^-?\d(\.0*)?$/.test(text)),
      );
    }),
  );
});

test('every double survives text and an unbounded decimal', () => {
  fc.assert(
    fc.property(fc.double({ noNaN: true, noDefaultInfinity: true }), (value) => {
      expect(through(String(value), float(64), decimal(800, 400), float(64))).toBe(String(value));
    }),
  );
});

test('text is cut at whole characters, and only with a verdict', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), fc.nat(8), (text, maxChars) => {
      const kept = [...text].slice(0, maxChars).join('');
      expect(through(text, { kind: 'text', holdsNul: true, maxChars })).toBe(
        kept === text ? text : `truncate: ${kept}`,
      );
    }),
  );
});

test('JSON is compared by meaning, with every digit and every key', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      expect(canonicalJson(JSON.stringify(value, null, 2))).toBe(canonicalJson(JSON.stringify(value)));
      expect(hasDuplicateKeys(JSON.stringify(value))).toBe(false);
      expect(hasDuplicateKeys(`[{"a" : 1, "b":${JSON.stringify(value)}, "\\u0061":2}]`)).toBe(true);
    }),
  );
  expect(canonicalJson('{"b":1.0,"a":1e2}')).toBe(canonicalJson('{"a":100,"b":1}'));
  expect(canonicalJson('[9007199254740993]')).not.toBe(canonicalJson('[9007199254740992]'));
});

test('arrays of any text, with any lower bound, go to JSON and back', () => {
  const elements = fc.array(fc.option(fc.string({ unit: fc.constantFrom(...'a ,{}"\\=[]:', 'NULL', '\n', 'é') })), {
    minLength: 1,
  });
  fc.assert(
    fc.property(elements, fc.option(fc.integer({ min: -9, max: 9 })), (values, lower) => {
      const json = JSON.stringify(lower === null ? values : { lower: [lower], values });
      expect(arrayToJson(jsonToArray(json, 'array'), 'array')).toBe(json);
    }),
  );
});
