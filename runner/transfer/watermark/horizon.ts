import { setTimeout as sleep } from 'node:timers/promises';
import { ConnectFailure } from '../../connection/index.js';
import { shortDigest } from '../../digest/index.js';
import { type Ask, type Source, UNNAMED_TRANSACTION } from '../../engines/api/index.js';
import { unlessRefused } from '../../errors.js';
import type { ReadSpec, SqlPlan } from '../../read/index.js';
import { type Connected, openReadable } from '../../runtime/index.js';
import {
  lookbackSeconds,
  rangeOf,
  selectFrom,
  type Selection,
  type SplitKey,
  startOf,
  statement,
  type Window,
} from '../../split/index.js';
import { askIn, askWithSavepoint } from '../../sql/index.js';
import type { PendingMark } from '../../state/index.js';
import type { PlanWithHorizon, SqlContext } from '../model.js';

/*
 * How far a mark may move. A transaction that is open while a run reads can later commit rows with lower watermarks
 * than the run saw. So the highest value is taken first, and the open transactions are listed after that. If they have
 * all ended before the snapshot, every row up to that value is in it. Otherwise the value waits for a later run.
 */

/** Most transactions end within this time, and waiting for them spares the next run from reading these rows again. */
const WAIT_MS = 1000;
const PAUSE_MS = 50;
/** A mark's column has no room for more open transactions than this. */
const MOST_REMEMBERED = 12;

export interface MarkProgress {
  mark?: string;
  pending?: PendingMark;
}

export const windowFor = ({ lookback, watermarkFrom }: ReadSpec, key: SplitKey): Window => ({
  key,
  lookback,
  backfill: watermarkFrom,
});

/** The transactions that one table has waited for in vain, and that the run's other tables do not wait for again. */
const awaited = new Set<string>();

/**
 * Lists the source's transactions that are still open after a short wait. Call it once the highest value is known, and
 * before the snapshot is taken.
 */
export async function outlastingTransactions(
  { dialect, session }: Connected<Source>,
  window: Window,
  ownTag: string,
): Promise<string[] | undefined> {
  const seconds = lookbackSeconds(window);
  const filter = { ownTag, idleSeconds: seconds === undefined ? undefined : seconds / 2 };
  const list = (): Promise<string[] | undefined> =>
    unlessRefused(dialect.origins.openTransactions(askWithSavepoint(session), filter));
  let open = await list();
  for (
    const deadline = performance.now() + WAIT_MS;
    open?.some((name) => !awaited.has(name)) && performance.now() < deadline;
  ) {
    await sleep(PAUSE_MS);
    const earlier = open;
    open = (await list())?.filter((name) => name === UNNAMED_TRANSACTION || earlier.includes(name));
  }
  for (const name of open ?? []) awaited.add(name);
  return open;
}

/**
 * For a table that is read from a snapshot which it shares with others, and which is taken before its mark is known.
 */
export async function withHorizon(
  { source, target, spec }: Pick<SqlContext, 'source' | 'target' | 'spec'>,
  plan: SqlPlan,
): Promise<PlanWithHorizon> {
  if (!plan.watermark) return plan;
  const window = windowFor(spec.read, plan.watermark);
  const { high } = await rangeOf(source.dialect, window.key, plan.selection, askIn(source.session));
  return { ...plan, horizon: { high, open: await outlastingTransactions(source, window, target.session.tag) } };
}

export function afterTransactions({ mark, pending }: MarkProgress, high: string, open: string[]): MarkProgress {
  if (open.length === 0) return { mark: high };
  const names = open.map((name) => shortDigest(name));
  if (open.includes(UNNAMED_TRANSACTION) || pending?.open.some((name) => names.includes(name)))
    return { mark, pending };
  return { mark: pending?.high ?? mark, pending: names.length > MOST_REMEMBERED ? undefined : { high, open: names } };
}

export interface DirtyReading {
  /** Runs a statement in the snapshot of the rows, or before it. */
  ask: Ask;
  window: Window;
  /** The rows that this run reads. */
  selection: Selection;
}

/**
 * For an account that may not list transactions: decides how far the mark moves by reading the uncommitted rows behind
 * the look-back. Undefined if they cannot be read.
 */
export async function afterDirtyRead(
  { source: { dialect, endpoint }, scope }: SqlContext,
  { ask, window, selection }: DirtyReading,
  { mark, pending }: MarkProgress,
  high: string,
): Promise<MarkProgress | undefined> {
  const dirtyReads = dialect.origins.dirtyReads;
  if (!dirtyReads) return undefined;
  const bucket = dirtyReads.bucket(window.key.sql);
  const isSettled = async (dirty: Source, value: string): Promise<boolean> => {
    const start = startOf(dialect, window, value);
    if (start === undefined) return true;
    const counts = selectFrom(selection, `${bucket}, ${dialect.countAll}`, `${window.key.sql} < ${start}`);
    const sql = statement(selection, `${counts} GROUP BY ${bucket}`);
    const committed = new Map((await ask(sql)) as [string, string][]);
    return (await dirty.query(sql)).every(([key, count]) => Number(count) <= Number(committed.get(key!) ?? 0));
  };
  const decide = async (dirty: Source): Promise<MarkProgress> => {
    await dirty.query(dirtyReads.start);
    if (await isSettled(dirty, high)) return { mark: high };
    if (pending && !(await isSettled(dirty, pending.high))) return { mark, pending };
    return { mark: pending?.high ?? mark, pending: { high, open: [] } };
  };
  // An account at its limit of connections cannot ask either.
  const end = await openReadable(endpoint, scope).catch((error: Error) =>
    error instanceof ConnectFailure && error.answered ? undefined : Promise.reject(error),
  );
  return end && unlessRefused(decide(end.session)).finally(() => end.session.close());
}
