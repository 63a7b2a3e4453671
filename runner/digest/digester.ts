import type { Vector } from '../batch/index.js';
import {
  type Buckets,
  BUCKETS,
  type Digest,
  type DigestRequest,
  emptyBuckets,
  type KeptRow,
  MOST_KEPT,
} from './digest.js';
import { combinedRange, rangeFinder, type ValueRange } from './extremes.js';
import { avalanche, Hashes } from './mix.js';
import { hasherFor, type ValueHasher } from './values.js';

const NULL_HASH = [0x6a09e667, 0x3c6ef372] as const;
const MISFIT_HASH = [0x510e527f, 0x1f83d9ab] as const;

/** Gives each NULL its hash, and returns how many there are. */
function hashNulls(vector: Vector, rows: number, hashes: Hashes): number {
  const { valid } = vector;
  let nulls = 0;
  for (let row = vector.firstNull(rows); row < rows; row++) {
    if (valid[row] !== 0) continue;
    hashes.set(row, NULL_HASH[0], NULL_HASH[1]);
    nulls++;
  }
  return nulls;
}

function addUp(start: number, words: Int32Array, rows: number): number {
  let sum = start;
  for (let row = 0; row < rows; row++) sum = (sum + words[row]) | 0;
  return sum;
}

function bucketOf(low: number, high: number, level: number): number {
  return avalanche((low + Math.imul(high, level)) | 0) & (BUCKETS - 1);
}

/** Digests rows that go to the target in the source's wire format, and so are never decoded. */
export class RawDigester {
  readonly digest: Digest = { rows: 0, sums: [0, 0] };
  readonly #row = new Hashes(1);

  constructor(readonly isAlone: boolean) {}

  add(view: DataView, start: number, end: number): void {
    const row = this.#row;
    const { digest } = this;
    row.setBytes(0, view, start, end);
    row.finish(1);
    digest.rows++;
    digest.sums[0] = (digest.sums[0] + row.low[0]) | 0;
    digest.sums[1] = (digest.sums[1] + row.high[0]) | 0;
  }
}

/** Digests batches whose values have the target's types. */
export class Digester {
  readonly digest: Digest = { rows: 0, sums: [0, 0] };
  readonly #hashers: ValueHasher[];
  readonly #rangeFinders: ((vector: Vector, rows: number) => ValueRange | undefined)[];
  readonly #values: Hashes[];
  readonly #rows: Hashes;
  readonly #keys: Hashes;
  readonly #within: Set<number>[];
  #misfits: [column: number, row: number][] = [];

  constructor(
    private readonly request: DigestRequest,
    capacity: number,
    private readonly keyOf: (row: number) => string,
  ) {
    const { forms, statistics, key, within = [], keep, numberedBuckets } = request;
    this.#hashers = forms.map(hasherFor);
    this.#rangeFinders = statistics ? forms.map((form) => rangeFinder(form, capacity)) : [];
    this.#values = forms.map(() => new Hashes(capacity));
    this.#rows = new Hashes(capacity);
    this.#keys = new Hashes(capacity);
    this.#within = within.map((buckets) => new Set(buckets));
    if (statistics) this.digest.columns = forms.map(() => ({ nulls: 0, hash: 0 }));
    if (keep) this.digest.kept = new Map();
    else if (key || numberedBuckets) this.digest.buckets = emptyBuckets(numberedBuckets ?? BUCKETS);
  }

  /**
   * Marks a value that the target's type cannot hold unchanged, so that it equals no value of the target. Call this
   * before the value's batch is added.
   */
  misfit(column: number, row: number): void {
    this.#misfits.push([column, row]);
  }

  add(vectors: Vector[], rows: number): void {
    const nulls = vectors.map((vector, column) => {
      this.#hashers[column](vector, rows, this.#values[column]);
      return hashNulls(vector, rows, this.#values[column]);
    });
    for (const [column, row] of this.#misfits) this.#values[column].set(row, ...MISFIT_HASH);
    this.#misfits = [];

    const { low, high } = this.#combine(this.#rows, this.#values, rows);
    const { digest } = this;
    digest.sums = [addUp(digest.sums[0], low, rows), addUp(digest.sums[1], high, rows)];
    digest.rows += rows;
    digest.columns?.forEach((figures, column) => {
      figures.hash = (figures.hash + this.#values[column].foldedSum(rows)) | 0;
      figures.nulls += nulls[column];
      figures.range = combinedRange(figures.range, this.#rangeFinders[column](vectors[column], rows));
    });
    if (this.request.key) this.#putIntoBuckets(this.request.key, rows);
    else if (digest.buckets) this.#putIntoNumbered(digest.buckets, vectors[vectors.length - 1], rows);
  }

  #putIntoNumbered({ rows: counts, sums }: Buckets, { words }: Vector, rows: number): void {
    const { low, high } = this.#rows;
    for (let row = 0; row < rows; row++) {
      const bucket = words[row * 2];
      counts[bucket]++;
      sums[bucket * 2] += low[row];
      sums[bucket * 2 + 1] += high[row];
    }
  }

  #combine(hashes: Hashes, columns: Hashes[], rows: number): Hashes {
    hashes.clear();
    for (const column of columns) hashes.absorb(column, rows);
    hashes.finish(rows);
    return hashes;
  }

  #putIntoBuckets(key: number[], rows: number): void {
    const parts = key.map((column) => this.#values[column]);
    const { low, high } = this.#combine(this.#keys, parts, rows);
    const within = this.#within;
    const { buckets, kept } = this.digest;
    for (let row = 0; row < rows; row++) {
      let level = 0;
      while (level < within.length && within[level].has(bucketOf(low[row], high[row], level))) level++;
      if (level < within.length) continue;
      if (kept) this.#keep(kept, row);
      if (!buckets) continue;
      const bucket = bucketOf(low[row], high[row], level);
      buckets.rows[bucket]++;
      buckets.sums[bucket * 2] += this.#rows.low[row];
      buckets.sums[bucket * 2 + 1] += this.#rows.high[row];
    }
  }

  #keep(kept: Map<string, KeptRow>, row: number): void {
    const [hash, keyHash] = [this.#rows, this.#keys].map(({ low, high }) => `${low[row]} ${high[row]}`);
    const earlier = kept.get(hash);
    if (earlier) earlier.count++;
    // A table that is changing may give more rows than the last pass counted, so the map has a limit of its own.
    else if (kept.size <= MOST_KEPT * 2) {
      const values = this.#values.map((hashes) => hashes.folded(row));
      kept.set(hash, { keyHash, key: this.keyOf(row), values, count: 1 });
    }
  }
}
