import { expect, test } from 'vitest';
import { Batch, Vector } from '../../runner/batch/batch.js';
import { ByteSink } from '../../runner/batch/byte-sink.js';
import { toDays } from '../../runner/batch/calendar.js';
import { writeFloat } from '../../runner/batch/floats.js';
import { putDate } from '../../runner/batch/date-digits.js';
import { setBigInteger } from '../../runner/batch/integers.js';
import { delimitedEncoder, TAB_SEPARATED } from '../../runner/codec/delimited.js';
import { Escapes } from '../../runner/codec/escapes.js';
import { rowQueue } from '../../runner/engines/postgres/decoder.js';
import { encoder } from '../../runner/engines/postgres/encoder.js';
import { checkDecimal, checkInteger } from '../../runner/types/check-numbers.js';
import { checkTimestamp } from '../../runner/types/check-times.js';
import type { Column } from '../../runner/types/column.js';
import type { ColumnStep, Judge } from '../../runner/types/loss.js';
import { datePrinter, printInteger } from '../../runner/types/text-form.js';
import { isPlainJson } from '../../runner/types/quick-json.js';
import { fc, printed, textVector, through } from './support.js';

/* Each loop that works on bytes is compared with the same work done by strings, BigInt or Date. */

const MILLIS_PER_DAY = 86_400_000;
const isoDate = (days: number) => new Date(days * MILLIS_PER_DAY).toISOString().slice(0, -14);

function isoClock(nanos: number): string {
  const fraction = `.${String(nanos % 1e9).padStart(9, '0')}`.replace(/\.?0*$/, '');
  return new Date(Math.floor(nanos / 1e9) * 1000).toISOString().slice(11, 19) + fraction;
}

const integers = fc.tuple(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.nat(63)).map(([wide, by]) => wide >> BigInt(by));
const nanosOfDay = fc
  .tuple(fc.integer({ min: 0, max: 86_400e9 - 1 }), fc.nat(10))
  .map(([nanos, zeros]) => nanos - (nanos % 10 ** zeros));
const someOf = <T>(values: fc.Arbitrary<T>) => fc.array(fc.option(values), { minLength: 1, maxLength: 3 });

function vectorOf<T>(values: (T | null)[], set: (vector: Vector, row: number, value: T) => void): Vector {
  const vector = new Vector(values.length);
  values.forEach((value, row) => {
    vector.valid[row] = value === null ? 0 : 1;
    if (value !== null) set(vector, row, value);
  });
  return vector;
}

const integerVector = (values: (bigint | null)[]) =>
  vectorOf(values, ({ words }, row, value) => setBigInteger(words, row, value));

const timestampVector = (values: ([days: number, nanos: number] | null)[]) =>
  vectorOf(values, ({ words, numbers }, row, [days, nanos]) => {
    words[row * 2] = days;
    numbers[row] = nanos;
  });

/** The rows that a check objects to. */
function objections(check: (judge: Judge) => ColumnStep, vector: Vector): number[] {
  const rows = new Set<number>();
  check({ loss: (_, row) => rows.add(row), refuse: (row) => rows.add(row) })(vector, vector.capacity);
  return [...rows];
}

const rowsWhere = <T>(values: (T | null)[], isBad: (value: T) => boolean) =>
  values.flatMap((value, row) => (value !== null && isBad(value) ? [row] : []));

test('dates print as Date does, on every day of one cycle of the calendar and at both ends', () => {
  const { view, bytes } = new ByteSink();
  const wrong = [];
  for (const [first, last] of [
    [1, 5],
    [1800, 2200],
    [9995, 9999],
  ]) {
    for (let days = toDays(first, 1, 1); days <= toDays(last, 12, 31); days++)
      if (bytes.toString('latin1', 1, putDate(view, 1, days)) !== isoDate(days)) wrong.push(days);
  }
  expect(wrong).toEqual([]);
});

test('escaping agrees with replace, wherever a value starts and ends', () => {
  const letters: Record<string, string> = { '\\': '\\', "'": "'", '\0': '0' };
  const escapes = new Escapes(letters);
  const bytes = fc.array(fc.oneof(fc.nat(255), fc.constantFrom(0, 1, 0x27, 0x5c, 0x80, 0xdc)), { maxLength: 40 });
  fc.assert(
    fc.property(bytes, fc.nat(5), fc.nat(5), (all, before, after) => {
      const [source, sink] = [new ByteSink(0), new ByteSink(0)];
      source.append(Buffer.from(all));
      const start = Math.min(before, all.length);
      const end = Math.max(all.length - after, start);
      escapes.copy(source, start, end, sink);
      const text = Buffer.from(all).toString('latin1', start, end);
      expect(sink.written().toString('latin1')).toBe(text.replace(/['\\\0]/g, (raw) => `\\${letters[raw]}`));
    }),
  );
});

test('narrow and wide rows of integers, timestamps and text print as strings do, batch after batch', () => {
  const texts = fc.string({ unit: fc.constantFrom('a', 'é', '\\'), maxLength: 150, size: 'max' });
  const timestamps = fc.tuple(fc.integer({ min: toDays(1, 1, 1), max: toDays(10_400, 1, 1) }), nanosOfDay);
  const batches = fc.array(
    fc.array(fc.tuple(fc.option(integers), fc.option(timestamps), fc.option(texts)), {
      minLength: 1,
      maxLength: 150,
      size: 'max',
    }),
    { minLength: 2, maxLength: 2 },
  );
  const fields = [{ print: printInteger }, { print: datePrinter('date') }, { print: datePrinter('utc') }, {}];
  fc.assert(
    fc.property(batches, fc.constantFrom(1, 9), (all, copies) => {
      const repeated = <T>(items: T[]) => Array.from({ length: copies }, () => items).flat();
      const encode = delimitedEncoder(TAB_SEPARATED, repeated(fields));
      for (const rows of all) {
        const dated = timestampVector(rows.map((row) => row[1]));
        const vectors = [integerVector(rows.map((row) => row[0])), dated, dated, textVector(rows.map((row) => row[2]))];
        const lines = rows.map(([integer, timestamp, text]) => {
          const date = timestamp && isoDate(timestamp[0]).replace(/^\+0/, '');
          const values = [
            integer,
            date,
            timestamp && `${date} ${isoClock(timestamp[1])}+00`,
            text?.replaceAll('\\', '\\\\'),
          ];
          return `${repeated(values.map((value) => value ?? '\\N')).join('\t')}\n`;
        });
        expect(Buffer.from(encode(repeated(vectors), rows.length)).toString()).toBe(lines.join(''));
      }
    }),
    { numRuns: 20 },
  );
});

test('binary rows survive decoding and encoding, across the blocks in which both work', () => {
  const field = (value: Buffer | null) => {
    const length = Buffer.alloc(4);
    length.writeInt32BE(value?.length ?? -1);
    return value ? [length, value] : [length];
  };
  const bytes = (minLength: number, maxLength: number) =>
    fc.option(fc.uint8Array({ minLength, maxLength, size: 'max' }).map((value) => Buffer.from(value)));
  const rows = fc.array(fc.tuple(bytes(8, 8), bytes(0, 300)), { minLength: 130, maxLength: 400, size: 'max' });
  fc.assert(
    fc.property(rows, fc.constantFrom(1, 13), (values, copies) => {
      const columns = Array.from({ length: copies * 2 }, (_, i) => ({ codec: i % 2 ? 'bytes' : 'int8' }) as Column);
      const [wire, batch] = [new ByteSink(), new Batch(columns.length)];
      const queue = rowQueue(columns, batch);
      for (const row of values) {
        const start = wire.length;
        wire.append(Buffer.concat([Buffer.of(0, columns.length), ...columns.flatMap((_, i) => field(row[i % 2]))]));
        queue.add(start, wire.length);
      }
      queue.decode(wire);
      expect(wire.written().equals(encoder({ name: 'binary' }, columns)(batch.vectors, batch.rows))).toBe(true);
    }),
    { numRuns: 10 },
  );
});

test('the integer check finds exactly the values out of range', () => {
  fc.assert(
    fc.property(someOf(integers), fc.constantFrom(7, 15, 31), fc.boolean(), (values, bits, unsigned) => {
      const [min, max] = [unsigned ? 0 : -(2 ** bits), 2 ** bits - 1];
      expect(objections((judge) => checkInteger({ kind: 'integer', min, max }, judge), integerVector(values))).toEqual(
        rowsWhere(values, (value) => value < min || value > max),
      );
    }),
  );
});

test('the decimal check finds exactly the values that would change', () => {
  const plain = fc.oneof(
    { weight: 9, arbitrary: fc.stringMatching(/^(-?[1-9]\d{0,4}|0)(\.[05]{1,3})?$/) },
    fc.constantFrom('NaN', 'Infinity'),
  );
  fc.assert(
    fc.property(someOf(plain), fc.nat(9), fc.nat(3), fc.boolean(), (values, wholeDigits, scale, unsigned) => {
      const type = { kind: 'decimal', precision: wholeDigits + scale || 1, scale, unsigned } as const;
      const fits = new RegExp(`^${unsigned ? '' : '-?'}(0|\\d{0,${type.precision - scale}})(\\.\\d{0,${scale}}0*)?$`);
      expect(objections((judge) => checkDecimal(type, judge), textVector(values))).toEqual(
        rowsWhere(values, (value) => !fits.test(value)),
      );
    }),
    { numRuns: 3000 },
  );
});

test('the timestamp check finds exactly the values that would change', () => {
  const timestamps = fc.tuple(fc.integer({ min: -1, max: 6 }), nanosOfDay);
  const second = fc.option(fc.integer({ min: -86_400, max: 7 * 86_400 }), { nil: undefined, freq: 2 });
  fc.assert(
    fc.property(someOf(timestamps), fc.nat(9), second, second, (values, fractionDigits, minSecond, maxSecond) => {
      const limits = { minDay: 0, maxDay: 5, minSecond, maxSecond };
      const check = (judge: Judge) =>
        checkTimestamp({ kind: 'timestamp', zone: 'none', fractionDigits, ...limits }, judge);
      const changes = ([days, nanos]: [number, number]) => {
        const seconds = days * 86_400 + Math.floor(nanos / 1e9);
        const isOutside = days < 0 || days > 5 || seconds < (minSecond ?? 0) || seconds > (maxSecond ?? Infinity);
        return isOutside || nanos % 10 ** (9 - fractionDigits) !== 0;
      };
      expect(objections(check, timestampVector(values))).toEqual(rowsWhere(values, changes));
    }),
    { numRuns: 3000 },
  );
});

test('doubles print as String does', () => {
  const short = fc.tuple(fc.integer({ min: -2e15, max: 2e15 }), fc.nat(15), fc.nat(8));
  const doubles = short.map(([units, cut, scale]) => Number(`${Math.trunc(units / 10 ** cut)}e-${scale}`));
  fc.assert(
    fc.property(fc.oneof(doubles, fc.double()), (value) => {
      expect(printed((sink) => writeFloat(sink, value, 64))).toBe(Object.is(value, -0) ? '-0' : String(value));
    }),
    { numRuns: 5000 },
  );
});

/** Some text with one character replaced, added or removed, or as it is. */
const damaged = (texts: fc.Arbitrary<string>, characters: string) =>
  fc
    .tuple(texts, fc.nat(), fc.nat(1), fc.constantFrom('', ...characters))
    .map(([text, at, cut, added]) => [...text].toSpliced(at % (text.length + 1), cut, added).join(''));

test('text becomes a UUID as a regular expression would make it one', () => {
  fc.assert(
    fc.property(damaged(fc.uuid(), '09afAFg`/:-'), (text) => {
      const groups = /^(\p{AHex}{8})-?(\p{AHex}{4})-?(\p{AHex}{4})-?(\p{AHex}{4})-?(\p{AHex}{12})$/u.exec(text);
      expect(through(text, { kind: 'uuid' })).toBe(groups?.slice(1).join('-').toLowerCase() ?? 'refused: NULL');
    }),
  );
});

test('the quick pass over JSON takes plain documents, and none that parsing refuses or changes', () => {
  const scalars = fc.constantFrom('0', '-1.5e+3', '20E1', 'true', 'false', 'null', '""', '"é\\n\\\\"', '"\\u0001"');
  const keys = fc.constantFrom('"a"', '"b"', '"ab"', '""');
  const { value } = fc.letrec<{ value: string }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      scalars,
      fc.array(tie('value'), { maxLength: 3 }).map((items) => `[${items.join(', ')}]`),
      fc
        .uniqueArray(fc.tuple(keys, tie('value')), { selector: ([key]) => key })
        .map((pairs) => `{${pairs.map((pair) => pair.join(' : ')).join(',\n')}}`),
    ),
  }));
  // Parsing keeps one value of a repeated key, so the document has fewer colons afterwards.
  const colons = (text: string) => text.replace(/"(\\.|[^"\\])*"/g, '').split(':').length;
  function survives(text: string): boolean {
    try {
      const again = JSON.stringify(JSON.parse(text));
      return colons(again) === colons(text) && !again.replaceAll('\\\\', '').includes('\\u0000');
    } catch {
      return false;
    }
  }
  const isTaken = (text: string, next: string) => isPlainJson(textVector(['[', text, next]), 1);
  fc.assert(fc.property(value, (text) => isTaken(text, '{}')));
  fc.assert(
    fc.property(damaged(value, '"\\,:{}[]0.e-+abu \t\0'), fc.constantFrom('', '"', '}', ']', '0'), (text, next) =>
      isTaken(text, next) ? survives(text) : true,
    ),
    { numRuns: 20_000 },
  );
  const doubtful = ['{"a":1,"\\u0061":2}', '{"a":{"b":1},"a":2}', '"\\u0000"', '['.repeat(100_000)];
  expect(doubtful.filter((text) => isTaken(text, ''))).toEqual([]);
});
