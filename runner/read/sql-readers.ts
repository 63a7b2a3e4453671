import type { Endpoint } from '../connection/index.js';
import { type Dialect, type Source, WHOLE } from '../engines/api/index.js';
import { Failure } from '../errors.js';
import type { Log } from '../log/index.js';
import type { Scope } from '../runtime/index.js';
import { computeChunks, selectRows } from '../split/index.js';
import type { DegreeRange } from './degree-search.js';
import type { LaneInSnapshot, SqlLane } from './lane.js';
import { LocalSqlLane, openSqlLane } from './local-lane.js';
import { openLanes, openSpareInSnapshot } from './open-lanes.js';
import { type ChunkedSource, fillsThreads, type Readers, reportChunks } from './readers.js';
import { Reserve } from './reserve.js';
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
  /** Each of several lanes may get a writer. A thread then also takes their bytes and their TLS off the main one. */
  writes?: boolean;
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

interface Opening {
  count: number;
  threads: boolean;
  /** If the readers cannot share a snapshot, each may take its own. */
  mayDiffer: boolean;
  /** All lanes but the first go into a reserve, and the feed takes as many as pay. */
  range?: DegreeRange;
}

/** The result is undefined if the source admits no reader, or if several cannot share a snapshot and have to. */
async function openReaders(
  context: ReaderContext,
  selects: string[],
  { count, threads, mayDiffer, range }: Opening,
): Promise<Readers<LaneInSnapshot> | undefined> {
  const { source, endpoint, scope, log } = context;
  const open = (run: AbortController): Promise<SqlLane> =>
    threads ? ThreadLane.open(endpoint, run) : openSqlLane(endpoint, run);
  // Lanes that cannot join later are all opened now. One more shows that there is room for the session that locks.
  const lanes = await openLanes(context, range && !source.keepsSnapshot ? range.most + 1 : count, open);
  if (range) await lanes.splice(range.most)[0]?.close();
  if (lanes.length === 0) return undefined;
  let shared: string | undefined;
  const join = (token?: string): Promise<void> => joinSnapshot(lanes, (shared = token), selects);
  if (lanes.length === 1) return join().then(() => ({ lanes, snapshot: 'single' }));

  const obstacle = await source.shareSnapshot(selects, join);
  if (!obstacle && range) {
    const joinLate = (): Promise<SqlLane> => openSpareInSnapshot(scope, open, shared, selects);
    const mayGrow = source.keepsSnapshot && lanes.length === count;
    const reserve = new Reserve(range, lanes.splice(1), mayGrow ? joinLate : undefined);
    return { lanes, reserve, snapshot: 'shared' };
  }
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
  { automatic, decodes, writes, amongOthers }: Needs,
): Promise<ChunkedSource<LaneInSnapshot>> {
  const { split, wideSplit, streams: range, readers: count, estimatedRows = Infinity } = plan;
  const { source, endpoint, dialect, scope, log } = context;
  const onThreads = (lanes: number): boolean =>
    threadsPay(source, estimatedRows) && (lanes > 1 ? decodes || writes === true : decodes && amongOthers);
  // A single statement is consistent by itself, so a lone reader opens no snapshot. If other tables are loading, it
  // runs on a worker thread to leave the main thread to them.
  const alone = async (onThread: boolean): Promise<ChunkedSource<LaneInSnapshot>> => {
    const lane = onThread
      ? await scope.own(ThreadLane.open(endpoint, scope.run))
      : scope.adopt(new LocalSqlLane(source, scope.run));
    return { readers: { lanes: [lane], snapshot: 'single' }, chunks: [WHOLE] };
  };
  const cutFor = async (
    cut: SqlPlan,
    opening: Omit<Opening, 'threads'>,
  ): Promise<ChunkedSource<LaneInSnapshot> | undefined> => {
    const threads = onThreads(opening.count);
    const readers = await openReaders(context, selectsOf(dialect, cut), { ...opening, threads });
    return readers && cutChunks({ dialect, log, pipelines: source.pipelines }, cut, readers);
  };
  // Readers that nobody asked for must not cost the guarantee of one snapshot.
  const isWide = range !== undefined && wideSplit !== undefined;
  const wide = isWide && (await cutFor({ ...plan, split: wideSplit }, { count: range.first, range, mayDiffer: false }));
  if (wide) return wide;
  if (typeof split === 'string' && !isWide) {
    log.info(`Distribute Method : None (${split})`);
    return alone(onThreads(1));
  }

  const isWorthTrying = typeof split !== 'string' && !(isWide && automatic);
  const usual = isWorthTrying && (await cutFor(plan, { count, mayDiffer: !automatic }));
  if (usual) return usual;
  // The chunks of a named method may select only some of the rows, so they cannot give way to the whole table.
  const single = isWorthTrying && !automatic && (await cutFor(plan, { count: 1, mayDiffer: false }));
  if (single) return single;
  log.info('Distribute Method : None (no shared snapshot)');
  return alone(false);
}

/** Cuts a table into chunks within its readers' snapshot, and closes the readers that would have none. */
export async function cutChunks(
  { dialect, log, pipelines }: Pick<ReaderContext, 'dialect' | 'log'> & Pick<Source, 'pipelines'>,
  { split, selection, label }: SqlPlan,
  readers: Readers<LaneInSnapshot>,
): Promise<ChunkedSource<LaneInSnapshot>> {
  if (typeof split === 'string') return { readers, chunks: [WHOLE] };
  const method = split.method === 'Physical' ? split.physical.name : split.method;
  log.info(`Distribute Method : ${method}`);
  const started = performance.now();
  const [first] = readers.lanes;
  const chunks = await computeChunks(split, { dialect, selection, pipelines, ask: (sql) => first.query(sql) });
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
