import type { RowIsolation } from '../../engines/api/index.js';
import type { ServerRefusal } from '../../errors.js';
import { withoutWorkNames } from '../failures.js';
import type { Load } from '../model.js';
import { bisect, type Bisection, rowFaultIn, rowIsolationOf } from './bisect.js';

/**
 * The rows in one statement are few enough that a bad row costs little, and many enough that a statement's own cost
 * does not show.
 */
const BLOCK_ROWS = 16_384;

type Put<T> = (part?: string) => Promise<T>;
type Span = [first: number, end: number];

const between = ({ rowNumber }: RowIsolation, [first, end]: Span): string =>
  `${rowNumber} >= ${first} AND ${rowNumber} < ${end}`;

async function setAside(load: Load, rowIsolation: RowIsolation, row: number, error: ServerRefusal): Promise<void> {
  const { target, dialect, plan, progress } = load;
  const texts = plan.pairs.map(({ to }) => dialect.keyText(dialect.quote(to.name), to.type));
  const [values] = await target.query(
    `SELECT ${texts.join(', ')} FROM ${dialect.table(plan.destination)} WHERE ${between(rowIsolation, [row, row + 1])}`,
  );
  // The numbers have gaps. A statement that fails on no row at all fails for another reason.
  if (!values) throw error;
  const named = Object.fromEntries(plan.pairs.map(({ from }, i) => [from.name, values[i]]));
  progress.rejects?.add([{ reason: withoutWorkNames(error.message, [load]), row: named }]);
  progress.tally.rows--;
}

/**
 * On some servers a refusal undoes the whole transaction. The rows that were accepted are then put back in one
 * statement.
 */
async function putReplaying<T>(load: Load, rowIsolation: RowIsolation, put: Put<T>, due: Span[]): Promise<T[]> {
  const [[lowest]] = due;
  const refused: number[] = [];
  for (let reached = lowest; ;) {
    const results: T[] = [];
    const goOn = async (): Promise<void> => {
      const others = refused.length > 0 ? ` AND ${rowIsolation.rowNumber} NOT IN (${refused.join(', ')})` : '';
      results.push(await put(between(rowIsolation, [lowest, reached]) + others));
      for (; due.length > 0; reached = due.shift()![1]) results.push(await put(between(rowIsolation, due[0])));
    };
    const error = await rowFaultIn(rowIsolation, rowIsolation.attempt(goOn));
    if (!error) return results;
    if (results.length === 0) throw error;
    const [first, end] = due.shift()!;
    const middle = first + Math.floor((end - first) / 2);
    if (middle > first) {
      due.unshift([first, middle], [middle, end]);
    } else {
      refused.push(first);
      await setAside(load, rowIsolation, first, error);
    }
  }
}

/**
 * Runs `put` on all staged rows at once or, where bad rows are set aside, on parts of them, each named by a condition.
 * Gives the results of the parts that the server accepted.
 */
export async function putIsolating<T>(load: Load, put: Put<T>): Promise<T[]> {
  const { target, dialect, plan } = load;
  const { refersToItself } = plan;
  const rowIsolation = rowIsolationOf(load);
  if (!rowIsolation || !plan.isNumbered) return [await put()];
  const { rowNumber } = rowIsolation;
  const [ends] = await target.query(
    `SELECT MIN(${rowNumber}), MAX(${rowNumber}) FROM ${dialect.table(plan.destination)}`,
  );
  const [lowest, highest] = ends.map(Number);
  const blocks: Span[] = [];
  for (let first = lowest; first <= highest; first += BLOCK_ROWS) blocks.push([first, first + BLOCK_ROWS]);
  if (rowIsolation.replays && !refersToItself) return putReplaying(load, rowIsolation, put, blocks);

  const results: T[] = [];
  // A row may be refused only because the one that it refers to comes later.
  let doubtful = new Map<number, ServerRefusal>();
  const bisection: Bisection = {
    rowIsolation,
    attempt: async (first, end) =>
      void results.push(await rowIsolation.attempt(() => put(between(rowIsolation, [first, end])))),
    refused: (row, error) =>
      refersToItself ? void doubtful.set(row, error) : setAside(load, rowIsolation, row, error),
  };
  if (refersToItself && !(await rowFaultIn(rowIsolation, bisection.attempt(lowest, highest + 1)))) return results;
  for (const block of blocks) await bisect(bisection, ...block);

  for (let before = Infinity; doubtful.size < before;) {
    const again = [...doubtful.keys()].reverse();
    [before, doubtful] = [again.length, new Map<number, ServerRefusal>()];
    for (const row of again) await bisect(bisection, row, row + 1);
  }
  for (const [row, error] of doubtful) await setAside(load, rowIsolation, row, error);
  return results;
}
