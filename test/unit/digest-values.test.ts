import { expect, test } from 'vitest';
import { ByteSink } from '../../runner/batch/byte-sink.js';
import { hashOf } from '../../runner/digest/digest.js';
import { Digester } from '../../runner/digest/digester.js';
import { Hashes } from '../../runner/digest/mix.js';
import { type ColumnType, integerOfBits } from '../../runner/types/column.js';
import { conversion } from '../../runner/types/conversion.js';
import { fc, TEXT, textVector } from './support.js';

const DECIMAL: ColumnType = { kind: 'decimal', precision: 40, scale: 10 };
const CALENDAR = { minDay: -1e6, maxDay: 1e6 };
const DATE: ColumnType = { kind: 'date', ...CALENDAR };
const TIMESTAMP: ColumnType = { kind: 'timestamp', zone: 'none', fractionDigits: 9, ...CALENDAR };
const DOUBLE: ColumnType = { kind: 'float', bits: 64, specials: true };

function refuse(): never {
  throw new Error('A value does not fit its type.');
}

function digestOf(types: ColumnType[], ...batches: (string | null)[][][]) {
  const forms = types.map((type) => ({ type, byMeaning: false, withRegion: false }));
  const digester = new Digester({ forms, statistics: true, key: [0] }, 16, String);
  for (const rows of batches) {
    const vectors = types.map((type, i) =>
      conversion(TEXT, type, { loss: refuse, refuse })(textVector(rows.map((row) => row[i])), rows.length),
    );
    digester.add(vectors, rows.length);
  }
  return digester.digest;
}

test('checksums keep their values, since they are stored and printed', () => {
  const digest = digestOf(
    [integerOfBits(64), TEXT, DECIMAL, DATE, TIMESTAMP, DOUBLE],
    [
      ['-9007199254740993', 'seventeen letters', '-12.50', '2024-02-29', '1969-12-31 23:59:59.5', '0.1'],
      ['7', '', null, null, '2000-01-01 00:00:00', 'NaN'],
      [null, 'é', '100', '0001-01-01', null, null],
    ],
  );
  const buckets = [...digest.buckets!.rows].flatMap((rows, bucket) => (rows > 0 ? [bucket] : []));
  expect([hashOf(digest), digest.columns!.map(({ hash }) => hash).join(), buckets.join()]).toEqual([
    '5ab5acf488ae2a09',
    '-1097966358,-334838760,-872571833,-338060982,-1037508148,-2050807076',
    '424,2185,3776',
  ]);
});

test("a value's hash is that of its bytes padded with zeros, whatever follows them", () => {
  const word = (value: bigint) => BigInt.asUintN(32, value);
  const turn = (value: bigint, bits: bigint) => word((value << bits) | (value >> (32n - bits)));
  const [FIRST, SECOND] = [0x9e3779b1n, 0x85ebca77n];
  function reference(bytes: Uint8Array): bigint[] {
    const padded = Buffer.concat([bytes], (bytes.length & ~7) + 8);
    let [low, high] = [BigInt(bytes.length), word(BigInt(bytes.length) * SECOND)];
    for (let at = 0; at < padded.length; at += 8) {
      low = word(turn(word(low + high) ^ BigInt(padded.readUInt32LE(at)), 13n) * FIRST);
      high = word(turn(high ^ BigInt(padded.readUInt32LE(at + 4)), 17n) * SECOND + low);
    }
    const first = word((high ^ (high >> 16n)) * SECOND);
    const second = word((first ^ (first >> 13n)) * FIRST);
    return [low ^ second ^ (second >> 16n), high];
  }
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 40, size: 'max' }), fc.nat(9), (all, following) => {
      const [sink, hashes] = [new ByteSink(all.length), new Hashes(1)];
      sink.append(all);
      const end = Math.max(all.length - following, 0);
      hashes.setBytes(0, sink.view, 0, end);
      expect([hashes.low[0], hashes.high[0]].map((half) => word(BigInt(half)))).toEqual(
        reference(all.subarray(0, end)),
      );
    }),
  );
});

const dates = fc.date({ min: new Date('1969-12-29'), max: new Date('1970-01-03'), noInvalidDate: true });
const units = (decimal: string) => BigInt(decimal.replace(/(?:\.(\d*))?$/, (_, rest = '') => rest.padEnd(10, '0')));
const same = (text: string) => text;

test.for<[string, ColumnType, fc.Arbitrary<string>, (text: string) => bigint | number | string]>([
  ['integers', integerOfBits(64), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String), BigInt],
  ['short decimals', DECIMAL, fc.stringMatching(/^-?[1-9]\d{0,3}(\.\d{0,3}[1-9])?$/), units],
  ['decimals that one double stands for', DECIMAL, fc.stringMatching(/^-?12345678901234567890\.\d[1-9]$/), units],
  ['doubles', DOUBLE, fc.integer().map((value) => String(value / 8)), Number],
  ['dates', DATE, dates.map((date) => date.toISOString().slice(0, 10)), same],
  ['timestamps', TIMESTAMP, dates.map((date) => date.toISOString().slice(0, 19).replace('T', ' ')), same],
])('the range and the NULLs of %s are those that sorting finds', ([, type, values, keyOf]) => {
  const batches = fc.array(fc.array(fc.option(values), { minLength: 1, maxLength: 8 }), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(batches, (all) => {
      const [{ range, nulls }] = digestOf([type], ...all.map((batch) => batch.map((value) => [value]))).columns!;
      const sorted = all
        .flat()
        .filter((value) => value !== null)
        .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
      expect([range?.[0].text, range?.[1].text]).toEqual([sorted[0], sorted.at(-1)]);
      expect(nulls).toBe(all.flat().length - sorted.length);
    }),
    { numRuns: 200 },
  );
});
