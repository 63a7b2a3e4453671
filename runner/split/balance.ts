import { askEach, type Connection } from '../connection/index.js';
import { evenCuts } from '../sql/index.js';

/** Each round cuts the fullest range again. The limit keeps the queries few, however the keys are distributed. */
const MOST_ROUNDS = 16;
/** A range with this many times the average is cut again. */
const TOO_FULL = 2;

/** The integer keys from `first` to `last`, both included. */
export interface Span {
  first: bigint;
  last: bigint;
}

export interface KeyProbe extends Pick<Connection, 'pipelines'> {
  /** Gives the least and the greatest key within a span, if it holds any. */
  tighten(span: Span): Promise<Span | undefined>;
  /** Gives the server's estimate of the rows in a span. Only the proportions between spans matter. */
  estimate(span: Span): Promise<number>;
}

interface Weighed extends Span {
  rows: number;
}

const rowsIn = (spans: Weighed[]): number => spans.reduce((sum, { rows }) => sum + rows, 0);

async function weighParts(probe: KeyProbe, { first, last }: Span, count: number): Promise<Weighed[]> {
  const starts = [first, ...evenCuts(first, last, count)];
  const parts = starts.map((start, i): Span => ({ first: start, last: (starts[i + 1] ?? last + 1n) - 1n }));
  return askEach(probe, parts, async (span) => ({ ...span, rows: await probe.estimate(span) }));
}

/** Joins neighbours into at most `count` ranges of about equal weight, and gives where all but the first start. */
function cutsAmong(spans: Weighed[], count: number): bigint[] {
  const share = rowsIn(spans) / count;
  const cuts: bigint[] = [];
  let before = 0;
  let part = 0;
  for (const [i, { first, rows }] of spans.entries()) {
    const middle = Math.min(Math.floor((before + rows / 2) / share), count - 1);
    if (i > 0 && middle > part) cuts.push(first);
    part = middle;
    before += rows;
  }
  return cuts;
}

/**
 * Gives the same cuts as `evenCuts`, unless the keys are skewed. A wrong estimate costs only time, since any ascending
 * cuts put each row in exactly one range.
 */
export async function balancedCuts(probe: KeyProbe, all: Span, count: number): Promise<bigint[]> {
  const even = await weighParts(probe, all, count);
  let spans = even;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const limit = (TOO_FULL * rowsIn(spans)) / count;
    const [fullest] = spans
      .filter(({ first, last, rows }) => first < last && rows > limit)
      .sort((a, b) => b.rows - a.rows);
    const held = fullest && (await probe.tighten(fullest));
    if (!held) break;
    spans = spans.toSpliced(spans.indexOf(fullest), 1, ...(await weighParts(probe, held, count)));
  }
  return spans === even ? even.slice(1).map(({ first }) => first) : cutsAmong(spans, count);
}
