import type { Endpoint } from '../connection/index.js';
import { type Dialect, type Source, WHOLE } from '../engines/api/index.js';
import { Failure } from '../errors.js';
import type { Log } from '../log/index.js';
import type { Scope } from '../runtime/index.js';
import { computeChunks, selectRows } from '../split/index.js';
import type { LaneInSnapshot, SqlLane } from './lane.js';
import { LocalSqlLane, openSqlLane } from './local-lane.js';
import { type ChunkedSource, fillsThreads, type Readers, reportChunks } from './readers.js';
import type { SqlPlan } from './source-plan.js';
import { ThreadLane } from './thread-lane.js';

export const MAY_MISS = 'A row that changes meanwhile may be missed or read twice';

export const threadsPay = (source: Source, rows: number): boolean => !source.needsMainThread && fillsThreads(rows);

export interface ReaderContext {
  source: Source;
  endpoint: Endpoint;
  dialect: Dialect;
  scope: Scope;
  log: Log;
}

interface Needs {
  /** The user named no method, so readers that cannot share a snapshot give way to a single one. */
  automatic: boolean;
  /** The rows are converted, which is the work that threads speed up. */
  decodes: boolean;
  /** Other tables load at the same time. */
  amongOthers: boolean;
}

export async function joinSnapshot(lanes: SqlLane[], token: string | undefined, selects: string[]): Promise<void> {
  // Every lane must be idle before the caller handles a failure, so this waits for all of them.
  const joined = await Promise.allSettled(lanes.map((lane) => lane.openSnapshot(token, selects)));
  const failed = joined.find((result) => result.status === 'rejected');
  if (failed) throw failed.reason;
}

/** Gives the statements whose tables a snapshot has to cover. */
export function selectsOf(dialect: Dialect, { selection, split }: SqlPlan): string[] {
  const valuesQuery = typeof split === 'object' && split.method === 'DataDriven' && split.valuesQuery;
  return [selectRows(dialect, selection), ...(valuesQuery ? [valuesQuery] : [])];
}

/** If the readers cannot share a snapshot, `mayDiffer` lets each take its own. Without it, the result is undefined. */
async function openReaders(
  { source, endpoint, scope, log }: ReaderContext,
  selects: string[],
  { count, threads, mayDiffer }: { count: number; threads: boolean; mayDiffer: boolean },
): Promise<Readers<LaneInSnapshot> | undefined> {
  const open = (): Promise<SqlLane> =>
    scope.own(threads ? ThreadLane.open(endpoint, scope.run) : openSqlLane(endpoint, scope.run));
  const lanes = await Promise.all(Array.from({ length: count }, open));
  const join = (token?: string): Promise<void> => joinSnapshot(lanes, token, selects);
  if (count === 1) return join().then(() => ({ lanes, snapshot: 'single' }));

  const obstacle = await source.shareSnapshot(selects, join);
  if (!obstacle) return { lanes, snapshot: 'shared' };
  if (!mayDiffer) {
    log.info(`Using one reader. Several could not share a snapshot, as ${obstacle}`);
    await Promise.all(lanes.map((lane) => lane.close()));
    return undefined;
  }
  log.warn(`The readers cannot share a snapshot, as ${obstacle}. ${MAY_MISS}`);
  await join();
  return { lanes, snapshot: 'per-reader' };
}

/**
 * Some servers move rows on disk even within a snapshot, which would spoil a physical split. The result of the
 * `witness` query changes when that happens. This runs it once, and gives a check that runs it again.
 */
async function watchForMoves(lane: LaneInSnapshot, witness: string, table: string): Promise<() => Promise<void>> {
  const before = String(await lane.query(witness));
  return async () => {
    if (String(await lane.query(witness)) === before) return;
    throw new Failure(
      'SOURCE_CHANGED',
      'Rows moved within the source table while it was read, so some may be missing or doubled. Use --method RangeId or Ntile on a table that is being written.',
      { side: 'source', table },
    );
  };
}

async function openAndSplit(
  context: ReaderContext,
  plan: SqlPlan,
  { automatic, decodes, amongOthers }: Needs,
): Promise<ChunkedSource<LaneInSnapshot>> {
  const { split, readers: count, estimatedRows = Infinity } = plan;
  const { source, endpoint, dialect, scope, log } = context;
  const worthThreads = decodes && threadsPay(source, estimatedRows);
  // A single statement is consistent by itself, so a lone reader opens no snapshot. If other tables are loading, it
  // runs on a worker thread to leave the main thread to them.
  const alone = async (onThread: boolean): Promise<ChunkedSource<LaneInSnapshot>> => {
    const lane = onThread
      ? await scope.own(ThreadLane.open(endpoint, scope.run))
      : scope.adopt(new LocalSqlLane(source, scope.run));
    return { readers: { lanes: [lane], snapshot: 'single' }, chunks: [WHOLE] };
  };
  if (typeof split === 'string') {
    log.info(`Distribute Method : None (${split})`);
    return alone(worthThreads && amongOthers);
  }

  const threads = worthThreads && (count > 1 || amongOthers);
  const readers = await openReaders(context, selectsOf(dialect, plan), { count, threads, mayDiffer: !automatic });
  if (readers) return cutChunks(context, plan, readers);
  log.info('Distribute Method : None (no shared snapshot)');
  return alone(false);
}

/** Cuts a table into chunks within its readers' snapshot, and closes the readers that would have none. */
export async function cutChunks(
  { dialect, log }: Pick<ReaderContext, 'dialect' | 'log'>,
  { split, selection, label }: SqlPlan,
  readers: Readers<LaneInSnapshot>,
): Promise<ChunkedSource<LaneInSnapshot>> {
  if (typeof split === 'string') return { readers, chunks: [WHOLE] };
  const method = split.method === 'Physical' ? split.physical.name : split.method;
  log.info(`Distribute Method : ${method}`);
  const started = performance.now();
  const [first] = readers.lanes;
  const chunks = await computeChunks(split, { dialect, selection, ask: (sql) => first.query(sql) });
  if (split.method === 'DBPartition' && chunks[0] === WHOLE)
    log.warn('The table has no partitions, so it has one reader');
  const witness = split.method === 'Physical' && split.physical.witness?.(split.table);
  if (witness) readers.verify = await watchForMoves(first, witness, label);
  reportChunks(log, method, chunks, started);
  const needed = Math.max(chunks.length, 1);
  await Promise.all(readers.lanes.slice(needed).map((lane) => lane.close()));
  return { readers: { ...readers, lanes: readers.lanes.slice(0, needed) }, chunks };
}

/** Opens the readers that one table's split calls for, and cuts the table into chunks within their snapshot. */
export async function splitSource(
  context: ReaderContext,
  plan: SqlPlan,
  needs: Needs,
): Promise<ChunkedSource<LaneInSnapshot>> {
  const { readers, chunks } = await openAndSplit(context, plan, needs);
  const obstacle =
    readers.snapshot === 'single' &&
    (await context.source.whyNoSnapshot?.([selectRows(context.dialect, plan.selection)], chunks.length));
  if (!obstacle) return { readers, chunks };
  context.log.warn(`The source gives no snapshot, as ${obstacle}. ${MAY_MISS}`);
  return { readers: { ...readers, snapshot: 'none' }, chunks };
}
