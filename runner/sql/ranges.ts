import { type Chunk, WHOLE } from '../engines/api/index.js';

export interface Bound {
  label: string;
  sql: string;
}

/**
 * Makes half-open ranges, of which the first and the last are unbounded. A server may sort a key one way and compare it
 * another, as MySQL does with an ENUM, which puts the bounds out of order. So unless they are `ascending`, each range
 * also excludes all earlier ones.
 */
export function rangeChunks(key: Bound, bounds: Bound[], ascending: boolean): Chunk[] {
  if (bounds.length === 0) return [WHOLE];
  return [...bounds, undefined].map((upper, i) => {
    const lower = bounds.slice(ascending ? Math.max(i - 1, 0) : 0, i);
    const conditions = [
      ...lower.map(({ sql }) => `${key.sql} >= ${sql}`),
      ...(upper ? [`${key.sql} < ${upper.sql}`] : []),
    ];
    const label = [key.label, i > 0 && `from ${bounds[i - 1].label}`, upper && `below ${upper.label}`];
    return { label: label.filter(Boolean).join(' '), condition: conditions.join(' AND ') };
  });
}

/** Up to `count - 1` whole numbers that cut the span from `lowest` to `highest` into equal parts. */
export function evenCuts(lowest: bigint, highest: bigint, count: number): bigint[] {
  const span = highest - lowest + 1n;
  const cuts = Array.from({ length: count - 1 }, (_, i) => lowest + (span * BigInt(i + 1)) / BigInt(count));
  return [...new Set(cuts)].filter((cut) => cut > lowest);
}
