import { notNull } from '../../codec/index.js';
import type { Endpoint } from '../../connection/index.js';
import { type Buckets, emptyBuckets, formOf, requestedPart, type ValueForm } from '../../digest/index.js';
import type { Bucketing, Source } from '../../engines/api/index.js';
import {
  type ChunkedSource,
  type ColumnPair,
  type LaneInSnapshot,
  type OpenTable,
  sideOf,
  type SqlPlan,
} from '../../read/index.js';
import { selectFrom, statement } from '../../split/index.js';
import { type Column, haveSameType } from '../../types/index.js';

/* Counts the rows in each bucket of one table, and adds up their hashes. */

const BUCKET = 'rowferry_bucket';

/** One of the two tables that are compared. */
export interface Side extends Pick<OpenTable, 'scope' | 'log'>, ChunkedSource<LaneInSnapshot> {
  readonly plan: SqlPlan;
  readonly bucketing: Bucketing;
  readonly session: Source;
  /** Each pair's `from` is a column of this table, and its `to` is the target's. */
  readonly pairs: ColumnPair[];
}

export interface Summing {
  /** Who computes the hashes, for the log. */
  readonly by: string;
  /** Smaller buckets let fewer unchanged rows through. */
  readonly rowsPerBucket: { usual: number; quiet: number };
  sum(side: Side, bucket: string, count: number): Promise<Buckets>;
}

const rowHashOf = ({ bucketing, pairs }: Side): string | undefined => bucketing.rowHash(pairs.map(({ from }) => from));

async function sumOnServer(side: Side, bucket: string, count: number): Promise<Buckets> {
  const hashes = selectFrom(side.plan.selection, `${bucket} AS b, ${rowHashOf(side)} AS h`);
  const buckets = emptyBuckets(count);
  for (const [number, rows, sum] of notNull(await side.readers.lanes[0].query(side.bucketing.sums(hashes)))) {
    const i = Number(number);
    const total = BigInt(sum);
    buckets.rows[i] = Number(rows);
    buckets.sums[i * 2] = Number(BigInt.asIntN(32, total));
    buckets.sums[i * 2 + 1] = Number(BigInt.asIntN(32, total >> 32n));
  }
  return buckets;
}

/** A diff takes 1.0 for 1.00, and a day for 24 hours. A reload would keep the source's spelling, so a delta does too. */
function strictFormOf({ from, to }: ColumnPair): ValueForm {
  const form = formOf(from, to);
  const { type } = to;
  const keepsSpelling = type.kind === 'interval' || (type.kind === 'decimal' && type.unconstrained);
  if (keepsSpelling) return { ...form, type: { kind: 'text' } };
  return { ...form, keepsDigits: true, byMeaning: form.byMeaning && (type.kind !== 'json' || type.parsed === true) };
}

/** The rows are read with the number of their bucket as one more column, which the server computes. */
async function sumHere(
  side: Side,
  bucket: string,
  count: number,
  forms: ValueForm[],
  target: Endpoint,
): Promise<Buckets> {
  const { plan, session, pairs } = side;
  const { selection, dialect } = plan;
  const [number] = await session.describeQuery(statement(selection, selectFrom(selection, `${bucket} AS ${BUCKET}`)));
  const selectValue = (column: Column): string => (column === number ? bucket : dialect.selectValue(column));
  const numbered = { ...side, plan: { ...plan, dialect: { ...dialect, selectValue } } };
  const read = sideOf(numbered, [...pairs, { from: number, to: number, allowed: [] }], target);
  const digest = await read({ forms: [...forms, formOf(number, number)], numberedBuckets: count });
  return requestedPart(digest, 'buckets');
}

/** Servers of one engine hash the rows themselves where they can, so that no unchanged row crosses the link. */
export function summingFor(source: Side, target: Endpoint): Summing {
  const isAlike = source.pairs.every(({ from, to, allowed }) => haveSameType(from, to) && allowed.length === 0);
  // A server's sums for a bucket take about as many bytes as half of a narrow row, so its buckets are larger.
  if (isAlike && rowHashOf(source))
    return { by: 'the servers', rowsPerBucket: { usual: 8, quiet: 64 }, sum: sumOnServer };
  const forms = source.pairs.map(strictFormOf);
  return { by: 'rowferry', rowsPerBucket: { usual: 2, quiet: 2 }, sum: (...asked) => sumHere(...asked, forms, target) };
}
