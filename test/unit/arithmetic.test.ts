import { expect, test } from 'vitest';
import { Vector } from '../../runner/batch/batch.js';
import { ByteSink } from '../../runner/batch/byte-sink.js';
import { isImpossibleDate, toCivil, toDays } from '../../runner/batch/calendar.js';
import { fromUnits, plainDecimal, toUnits } from '../../runner/batch/decimals.js';
import { floatText } from '../../runner/batch/floats.js';
import { setBigInteger, writeInteger, writeUnsigned } from '../../runner/batch/integers.js';
import { TimeParser, writeDuration, writeTime, writeTimestamp } from '../../runner/batch/time-text.js';
import { fromEwkb, toEwkb } from '../../runner/batch/wkb.js';
import { decodeNumeric, encodeNumeric } from '../../runner/engines/postgres/numeric.js';
import { decodeTimestamp, encodeTimestamp } from '../../runner/engines/postgres/timestamps.js';
import { decimals, fc, printed } from './support.js';

const days = fc.integer({ min: -2_440_588, max: 97_000_000 });
const MICROS_PER_DAY = 86_400_000_000n;

test('64-bit integers print as BigInt does', () => {
  fc.assert(
    fc.property(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.nat(63), (wide, shift) => {
      const value = wide >> BigInt(shift);
      const words = new Int32Array(2);
      setBigInteger(words, 0, value);
      expect(printed((sink) => writeInteger(sink, words[0], words[1]))).toBe(String(value));
      expect(printed((sink) => writeUnsigned(sink, words[0] >>> 0, words[1] >>> 0))).toBe(
        String(BigInt.asUintN(64, value)),
      );
    }),
  );
});

test('the calendar agrees with Date on every day of 1,200 years, and far beyond', () => {
  const civil = { year: 0, month: 0, day: 0 };
  const agrees = (day: number) => {
    const date = new Date(day * 86_400_000);
    toCivil(day, civil);
    const same =
      civil.year === date.getUTCFullYear() && civil.month === date.getUTCMonth() + 1 && civil.day === date.getUTCDate();
    return same && toDays(civil.year, civil.month, civil.day) === day;
  };
  const wrong = [];
  for (const start of [-800_000, -100_000])
    for (let day = start; day < start + 220_000; day++) if (!agrees(day)) wrong.push(day);
  expect(wrong).toEqual([]);
  fc.assert(fc.property(days, agrees));
});

test.for([
  [0, 0, 0],
  [2020, 0, 15],
  [2021, 2, 29],
  [9999, 12, 0],
])('the impossible date %i-%i-%i keeps its parts', ([year, month, day]) => {
  const civil = { year: -1, month: -1, day: -1 };
  expect(isImpossibleDate(toDays(year, month, day))).toBe(true);
  toCivil(toDays(year, month, day), civil);
  expect(civil).toEqual({ year, month, day });
});

test('printed timestamps, times and durations read back', () => {
  const parser = new TimeParser();
  const parse = (method: 'time' | 'timestamp', text: string) => parser[method](Buffer.from(text), 0, text.length);
  fc.assert(
    fc.property(
      days,
      fc.integer({ min: 0, max: 86_400e9 - 1 }),
      fc.integer({ min: -3e15, max: 3e15 }),
      (day, nanos, span) => {
        expect(
          parse(
            'timestamp',
            printed((sink) => writeTimestamp(sink, day, nanos, 'utc')),
          ),
        ).toBe(true);
        expect([parser.days, parser.nanos, parser.offsetSeconds]).toEqual([day, nanos, 0]);
        for (const write of [writeTime, writeDuration]) {
          expect(
            parse(
              'time',
              printed((sink) => write(sink, span)),
            ),
          ).toBe(true);
          expect(parser.nanos).toBe(span);
        }
      },
    ),
  );
});

test("PostgreSQL's binary timestamps agree with BigInt arithmetic", () => {
  fc.assert(
    fc.property(days, fc.bigInt(0n, MICROS_PER_DAY - 1n), (day, micros) => {
      const view = new DataView(new ArrayBuffer(8));
      encodeTimestamp(day, Number(micros) * 1000, view, 0);
      expect(view.getBigInt64(0)).toBe(BigInt(day - 10_957) * MICROS_PER_DAY + micros);
      const vector = new Vector(1);
      decodeTimestamp(view, 0, vector, 0);
      expect([vector.words[0], vector.numbers[0]]).toEqual([day, Number(micros) * 1000]);
    }),
  );
});

test("PostgreSQL's binary numerics have the value of their digits, and decode to the same text", () => {
  fc.assert(
    fc.property(decimals, (text) => {
      const { view } = new ByteSink(100);
      const digits = new ByteSink(1);
      digits.ascii(`9${text}9999`);
      encodeNumeric(digits, 1, text.length + 1, view, 4);
      let units = 0n;
      for (let i = 0; i < view.getUint16(4); i++)
        units += BigInt(view.getUint16(12 + 2 * i)) * 10_000n ** BigInt(view.getInt16(6) - i + 10);
      expect(view.getUint16(8) ? -units : units).toBe(toUnits(text, 40).units);
      expect(printed((output) => decodeNumeric(view, 4, output))).toBe(text);
    }),
  );
});

test('a decimal survives any exponent, and rounds to the nearest unit', () => {
  fc.assert(
    fc.property(fc.bigInt(-(10n ** 30n), 10n ** 30n), fc.integer({ min: -5, max: 40 }), (units, scale) => {
      expect(toUnits(fromUnits(units, scale), scale)).toEqual({ units, exact: true });
      const away = units < 0n ? -1n : 1n;
      expect(toUnits(fromUnits(units * 10n + away * 5n, scale + 1), scale)).toEqual({
        units: units + away,
        exact: false,
      });
      expect(toUnits(fromUnits(units * 10n + away * 4n, scale + 1), scale)).toEqual({ units, exact: false });
    }),
  );
  expect(['+007.50', '-0.0', '.5', '1.E2', '1e-3', '1e999999', '1,5', ''].map(plainDecimal)).toEqual([
    '7.50',
    '0.0',
    '0.5',
    '100',
    '0.001',
    undefined,
    undefined,
    undefined,
  ]);
});

test('a float32 prints short, and reads back as itself', () => {
  fc.assert(fc.property(fc.float(), (value) => Object.is(Math.fround(Number(floatText(value, 32))), value)));
  expect([0.1, 16_777_216, 1e-45].map((value) => floatText(Math.fround(value), 32))).toEqual([
    '0.1',
    '16777216',
    '1e-45',
  ]);
});

test('an SRID goes into WKB and out again, in either byte order', () => {
  fc.assert(
    fc.property(
      fc.constantFrom('0101000000', '0000000001'),
      fc.uint8Array({ minLength: 16, maxLength: 16 }),
      fc.nat(),
      (head, point, srid) => {
        const wkb = Buffer.concat([Buffer.from(head, 'hex'), point]);
        expect(fromEwkb(toEwkb(wkb, srid))).toEqual({ wkb, srid });
      },
    ),
  );
});
