import { expect, test } from 'vitest';
import { dialect as mysql } from '../../runner/engines/mysql/sql.js';
import { engine } from '../../runner/engines/postgres/index.js';
import { balancedCuts, type Span } from '../../runner/split/balance.js';
import { computeDegree } from '../../runner/split/choose.js';
import { embeddable } from '../../runner/sql/embedding.js';
import { evenCuts, rangeChunks } from '../../runner/sql/ranges.js';
import { fc } from './support.js';

const postgres = engine.dialect;
const KEY = { label: 'k', sql: 'k' };
const int64 = fc.bigInt(-(2n ** 63n), 2n ** 64n - 1n);

function chunksHolding(key: bigint, cuts: bigint[], ascending: boolean): number {
  const bounds = cuts.map((cut) => ({ label: '', sql: String(cut) }));
  return rangeChunks(KEY, bounds, ascending).filter(({ condition }) =>
    (condition?.split(' AND ') ?? []).every((term) => {
      const [, operator, bound] = term.split(' ');
      return operator === '<' ? key < BigInt(bound) : key >= BigInt(bound);
    }),
  ).length;
}

test('even ranges hold every key once, inside the span and beyond it', () => {
  fc.assert(
    fc.property(int64, fc.nat(64), fc.integer({ min: 1, max: 20 }), int64, (lowest, spanBits, count, stranger) => {
      const highest = lowest + 2n ** BigInt(spanBits) - 1n;
      const cuts = evenCuts(lowest, highest, count);
      expect(cuts.length).toBe(Math.min(count, 2 ** spanBits) - 1);
      for (const key of [lowest, highest, stranger, ...cuts, ...cuts.map((cut) => cut - 1n)]) {
        expect(chunksHolding(key, cuts, true)).toBe(1);
      }
    }),
  );
});

test('bounds in any order still hold every key once', () => {
  fc.assert(
    fc.property(fc.array(fc.bigInt(0n, 9n)), fc.bigInt(-1n, 10n), (cuts, key) => chunksHolding(key, cuts, false) === 1),
  );
});

test('a positive degree is kept, and any other follows the cores', () => {
  expect([5, 32, 33, 0, -1, -2, -3, -99, undefined].map((degree) => computeDegree(degree, 16))).toEqual([
    5, 32, 33, 16, 16, 8, 5, 1, 8,
  ]);
});

test.for([
  [postgres, 'SELECT 1; -- done;\n', 'SELECT 1'],
  [postgres, "SELECT ';--', $x$ ; ) $x$, E'\\';' ;;", "SELECT ';--', $x$ ; ) $x$, E'\\';'"],
  [postgres, "SELECT '\\' /* it's */ ;", "SELECT '\\'"],
  [postgres, 'SELECT 1 /* a /* nested; */ comment; */ + 2;', 'SELECT 1 /* a /* nested; */ comment; */ + 2'],
  [mysql, "SELECT '\\';', `a;b` # done;", "SELECT '\\';', `a;b`"],
  [mysql, 'SELECT 1--1;', 'SELECT 1--1'],
] as const)('a final semicolon is found past strings and comments: %#', ([dialect, sql, result]) => {
  expect(embeddable(dialect, sql, '--query')).toBe(result);
});

test.for(['SELECT 1; SELECT 2', 'a) OR (b', '-- nothing'])('%j cannot be embedded', (sql) => {
  expect(() => embeddable(postgres, sql, '--where')).toThrow(/^--where/);
});

test('balanced cuts ascend, and leave no range with much more than its share, however the keys bunch', async () => {
  const clusters = fc.array(fc.tuple(int64, fc.integer({ min: 1, max: 400 })), { minLength: 1, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(clusters, async (starts) => {
      const all = starts.flatMap(([start, size]) => Array.from({ length: size }, (_, i) => start + BigInt(i)));
      const keys = [...new Set(all)].sort((a, b) => (a < b ? -1 : 1));
      const within = ({ first, last }: Span) => keys.filter((key) => key >= first && key <= last);
      const spanOf = (held: bigint[]) => (held.length > 0 ? { first: held[0], last: held.at(-1)! } : undefined);
      const probe = {
        tighten: async (span: Span) => spanOf(within(span)),
        estimate: async (span: Span) => within(span).length,
      };
      const cuts = await balancedCuts(probe, spanOf(keys)!, 8);
      expect(cuts.length).toBeLessThan(8);
      expect(cuts.every((cut, i) => i === 0 || cut > cuts[i - 1])).toBe(true);
      const sizes = [keys[0], ...cuts].map(
        (first, i) => within({ first, last: (cuts[i] ?? keys.at(-1)! + 1n) - 1n }).length,
      );
      expect(Math.max(...sizes)).toBeLessThanOrEqual((3 * keys.length) / 8 + 1);
    }),
    { numRuns: 100 },
  );
});
