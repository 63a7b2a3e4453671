import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Batch } from '../../runner/batch/batch.js';
import { compare, type DigestReader } from '../../runner/digest/compare.js';
import { mergeDigests } from '../../runner/digest/digest.js';
import { Digester } from '../../runner/digest/digester.js';
import { toBatches } from '../../runner/codec/text-rows.js';
import { type Column, type ColumnType, integerOfBits } from '../../runner/types/column.js';
import { textOf } from '../../runner/types/text-form.js';

type Row = (string | null)[];

const TYPES: ColumnType[] = [integerOfBits(64), { kind: 'text' }, { kind: 'decimal', precision: 30, scale: 10 }];
const compared = {
  names: ['id', 'a', 'b'],
  forms: TYPES.map((type) => ({ type, byMeaning: false, withRegion: false })),
  key: [0],
};

function sideOf(...chunks: Row[][]): DigestReader {
  return async (request) => {
    const digests = chunks.map(async (rows) => {
      const batch = new Batch(TYPES.length);
      const digester = new Digester(request, batch.capacity, (row) => textOf(TYPES[0], batch.vectors[0], row));
      const groups = (async function* () {
        yield rows;
      })();
      for await (const filled of toBatches(
        groups,
        TYPES.map((type) => ({ type }) as Column),
        batch,
      ))
        digester.add(filled.vectors, filled.rows);
      return digester.digest;
    });
    return mergeDigests(await Promise.all(digests));
  };
}

const text = fc.option(fc.string({ unit: fc.constantFrom('a', ' ', '\0', 'é'), maxLength: 20 }));
const decimal = fc.option(fc.constantFrom('0', '10', '100', '1', '-1', '0.1', '0.01', '1.01'));

test('order, chunks and trailing decimal zeros do not count, and any other change names its row and column', async () => {
  const rows = fc.array(fc.tuple(text, decimal), { minLength: 1, maxLength: 30 });
  await fc.assert(
    fc.asyncProperty(rows, fc.nat(), text, decimal, async (values, at, a, b) => {
      const source = values.map((row, id) => [String(id), ...row]);
      const changed = at % source.length;
      const padded = (value: string | null) => value && `${value}${value.includes('.') ? '' : '.'}00`;
      const target = source
        .map((row, id) => (id === changed ? [row[0], a, padded(b)] : [row[0], row[1], padded(row[2])]))
        .reverse();
      const { differences } = await compare([sideOf(source), sideOf(target.slice(0, 3), target.slice(3))], compared);
      const columns = [a !== source[changed][1] && 'a', b !== source[changed][2] && 'b'].filter(Boolean);
      expect(differences.filter((line) => line.startsWith('Row'))).toEqual(
        columns.length > 0 ? [`Row ${changed} differs in ${columns.join(', ')}`] : [],
      );
      expect(differences.length === 0).toBe(columns.length === 0);
    }),
    { seed: 6, numRuns: 200 },
  );
});

test('a key that repeats past what can be held still gives the columns', async () => {
  const rows = (last: string) => Array.from({ length: 60_000 }, (_, i): Row => ['1', i > 0 ? String(i) : last, null]);
  const { differences } = await compare([sideOf(rows('x')), sideOf(rows('y'))], compared);
  expect(differences).toEqual(['Column a differs']);
});

test('every byte of a value counts, and so does its length', async () => {
  const long = 'abcdefghijklmnopqrs';
  const pairs = [['', '\x01'], ['a', 'b\0'], ...[...long].map((letter) => [long, long.replace(letter, '_')])];
  for (const [a, b] of pairs) {
    const { differences } = await compare([sideOf([['1', a, null]]), sideOf([['1', b, null]])], compared);
    expect(differences.at(-1), JSON.stringify(b)).toBe('Row 1 differs in a');
  }
});
