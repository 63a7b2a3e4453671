import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DegreeSearch } from '../../runner/read/degree-search.js';

const ROWS = 1000;

/** The numbers of streams that a search goes through, where `rateOf` gives the rows a second of that many together. */
function steps(first: number, most: number, rateOf: (streams: number) => number): number[] {
  const search = new DegreeSearch({ first, most });
  const seen = [first];
  for (let chunk = 0; chunk < 200; chunk++) {
    const { wanted } = search;
    search.record({ rows: ROWS, ms: (1000 * ROWS * wanted) / rateOf(wanted), wanted, running: wanted });
    if (search.wanted !== wanted) seen.push(search.wanted);
  }
  return seen;
}

test.for([
  ['each connection is capped', 2, 8, (streams: number) => 100 * streams, [2, 4, 8]],
  ['the limit is no power of two', 3, 8, (streams: number) => 100 * streams, [3, 6, 8]],
  ['all connections share one cap', 4, 8, () => 100, [4, 8, 4]],
  ['the server has four cores', 2, 16, (streams: number) => 100 * Math.min(streams, 4), [2, 4, 8, 4]],
  ['more streams get in each other’s way', 2, 8, (streams: number) => 100 / streams, [2, 4, 2]],
  ['the gain is slight', 4, 8, (streams: number) => 100 + streams, [4, 8, 4]],
  ['the degree is given', 5, 5, () => 100, [5]],
] as const)('where %s', ([, first, most, rateOf, expected]) => {
  expect(steps(first, most, rateOf)).toEqual(expected);
});

test('it stays within its range, and goes back at most once, whatever the rates', () => {
  const rates = fc.array(fc.integer({ min: 1, max: 1e6 }), { minLength: 17, maxLength: 17 });
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 8 }), fc.nat(8), rates, (first, room, rate) => {
      const seen = steps(first, first + room, (streams) => rate[streams]);
      const rising = seen.slice(0, -1).every((streams, i) => i === 0 || streams > seen[i - 1]);
      return rising && seen.every((streams) => streams >= first && streams <= first + room);
    }),
    { seed: 1 },
  );
});

test('a chunk counts only if it had rows, and ran beside the streams that are on trial', () => {
  const search = new DegreeSearch({ first: 2, most: 8 });
  const lap = { rows: ROWS, ms: 500, wanted: 2, running: 2 };
  for (const other of [{ rows: 0 }, { wanted: 1 }, { running: 1 }])
    for (let i = 0; i < 4; i++) expect(search.record({ ...lap, ...other })).toBeUndefined();
  expect([search.record(lap), search.record(lap), search.wanted]).toEqual([undefined, 4000, 4]);
});

test('only the first doubling is connected ahead', () => {
  const search = new DegreeSearch({ first: 2, most: 8 });
  expect(search.toConnect).toBe(4);
  for (let i = 0; i < 2; i++) search.record({ rows: ROWS, ms: 1, wanted: 2, running: 2 });
  expect([search.wanted, search.toConnect]).toEqual([4, 4]);
});

test('a refusal lowers the limit to the streams that were admitted', () => {
  const search = new DegreeSearch({ first: 4, most: 8 });
  search.limitTo(6);
  for (let i = 0; i < 4; i++) search.record({ rows: ROWS, ms: 1, wanted: 4, running: 4 });
  expect([search.wanted, search.isAtTop]).toEqual([6, true]);
  search.limitTo(3);
  for (let i = 0; i < 10; i++) search.record({ rows: ROWS, ms: 1000, wanted: 3, running: 3 });
  expect(search.wanted).toBe(3);
  search.limitTo(0);
  expect(search.wanted).toBe(1);
});
