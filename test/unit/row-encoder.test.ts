import { expect, test } from 'vitest';
import { ByteSink } from '../../runner/batch/byte-sink.js';
import { TAB_SEPARATED, delimitedEncoder } from '../../runner/codec/delimited.js';
import { encoder } from '../../runner/engines/postgres/encoder.js';
import type { Column } from '../../runner/types/column.js';
import { fc, textVector } from './support.js';

/** Among them are the bytes of every kind of NaN. */
const bytes = fc
  .array(fc.constantFrom(0xff, 0x7f, 0xf0, 0xf7, 0xf8, 0x00, 0x01, 0x80, 0x09, 0x0a, 0x0d, 0x5c, 0x5d), {
    maxLength: 220,
    size: 'max',
  })
  .map((values) => Buffer.from(values));

const tables = fc
  .integer({ min: 1, max: 40 })
  .chain((width) =>
    fc.array(fc.array(fc.option(bytes), { minLength: width, maxLength: width }), { minLength: 1, maxLength: 4 }),
  );

const vectorsOf = (rows: (Buffer | null)[][]) => rows[0].map((_, column) => textVector(rows.map((row) => row[column])));

function int(value: number, size: number): Buffer {
  const buffer = Buffer.alloc(size);
  buffer.writeIntBE(value, 0, size);
  return buffer;
}

test('a copy keeps every bit, wherever it starts', () => {
  fc.assert(
    fc.property(bytes, fc.nat(20), (value, skip) => {
      const [from, to] = [new ByteSink(value.length), new ByteSink(Math.max(value.length - skip, 0))];
      from.append(value);
      to.copy(from, Math.min(skip, value.length), value.length);
      expect(to.written().equals(value.subarray(skip))).toBe(true);
    }),
  );
});

test('rows of any width are encoded field for field, as binary COPY and as text', () => {
  const escaped = (value: Buffer) =>
    value
      .toString('latin1')
      .replaceAll('\\', '\\\\')
      .replaceAll('\t', '\\t')
      .replaceAll('\n', '\\n')
      .replaceAll('\r', '\\r');
  fc.assert(
    fc.property(tables, (rows) => {
      const columns = rows[0].map(() => ({ codec: 'bytes' }) as Column);
      const binary = rows.flatMap((row) => [
        int(row.length, 2),
        ...row.flatMap((value) => (value ? [int(value.length, 4), value] : int(-1, 4))),
      ]);
      expect(Buffer.concat(binary).equals(encoder({ name: 'binary' }, columns)(vectorsOf(rows), rows.length))).toBe(
        true,
      );

      const text = rows.map((row) => `${row.map((value) => (value ? escaped(value) : '\\N')).join('\t')}\n`).join('');
      const encode = delimitedEncoder(
        TAB_SEPARATED,
        columns.map(() => ({})),
      );
      expect(Buffer.from(encode(vectorsOf(rows), rows.length)).toString('latin1')).toBe(text);
    }),
    { numRuns: 60 },
  );
});
