import { digest } from '../../digest/index.js';
import type { Chunk } from '../../engines/api/index.js';
import { Failure, quoted } from '../../errors.js';
import { addTo, type SqlPlan } from '../../read/index.js';
import { chunksBetween, findRanges, type KeyRanges, resumableRanges } from '../../split/index.js';
import { askIn, displayName } from '../../sql/index.js';
import {
  areDifferent,
  dropWork,
  hasNewStorage,
  hasNote,
  INSTALL_NOTE,
  type MarkMove,
  noteOnChunk,
  PLAN_NOTE,
  type PlanNote,
  readNote,
  serverOf,
  type StateTables,
  storageOf,
  type StoredRun,
  type TableLedger,
  writeNote,
} from '../../state/index.js';
import { aboutTarget } from '../failures.js';
import type { ActiveLoad, EarlierWork, Load, LoadPlan, SqlContext, SqlTablePlan, TargetClaim } from '../model.js';
import { newLoad, planLoad } from '../plan/load-plan.js';
import { openReading, startLoadFeed } from '../plan/read-plan.js';
import { shardedKey } from '../publish/receipt.js';
import { aside } from '../side-sessions.js';
import { hasWatermark } from '../watermark/find-mark.js';
import { changeInTarget } from '../watermark/target-evidence.js';
import { openMark, pastMark } from '../watermark/watermark.js';
import { ensureState, openWork, stateTablesOf, storedRunOf } from '../work-table.js';

/* A resumable or sharded run. Its processes share the spec, a run id, and what is stored in the target. */

export interface ResumableRun {
  readonly load: Load;
  readonly stored: StoredRun;
  readonly tables: StateTables;
  readonly context: SqlContext;
  readonly source: SqlPlan;
  readonly shards: number;
  /** Each has its `number`. */
  readonly chunks: NumberedChunk[];
  /** The numbers of the chunks that are committed. */
  readonly done: ReadonlySet<number>;
}

export type NumberedChunk = Chunk & { number: number };

/** A claim on a table whose chunks can commit together with their record. */
export type DurableClaim = TargetClaim & { readonly ledger: TableLedger };

export function requireDurable(claim: TargetClaim, { target }: SqlTablePlan): DurableClaim {
  const { ledger, spec } = claim;
  if (ledger.kind === 'tables' && target.existing?.transactional !== false) return { ...claim, ledger };
  const message = `A ${spec.run.lifetime} run needs transactions, which ${displayName(target.table)} lacks. Load it in one run.`;
  throw new Failure('UNSUPPORTED', message, aboutTarget(target.table));
}

export function findRun({ openRuns, log }: TargetClaim): StoredRun | undefined {
  return openRuns.find(({ runKey }) => runKey === digest(log.runId));
}

export async function hasWork({ target }: TargetClaim, { work }: StoredRun): Promise<boolean> {
  return (await target.findTables(work.name, work.schema)).length > 0;
}

/** Why no more chunks may be added to a stored run. */
export async function obstacleToLoading(
  run: StoredRun,
  { source }: SqlContext,
  claim: DurableClaim,
  plan: SqlTablePlan,
): Promise<string | undefined> {
  if (run.fingerprint !== plan.fingerprint || run.state !== claim.spec.run.lifetime)
    return 'it was planned with other flags, or for other tables or columns';
  const { server, storage } = await readNote(claim.ledger.tables, run.work, PLAN_NOTE);
  if (areDifferent(server, await serverOf(source))) return 'it was planned for another source server';
  if (hasNewStorage(storage, await storageOf(source, plan.source.table)))
    return 'its source table has been truncated or made again';
  return (await hasWork(claim, run)) ? undefined : 'its work table is gone';
}

/** Why a stored run may not be published, even once all of its chunks are loaded. */
export async function obstacleToPublishing(
  run: StoredRun,
  context: SqlContext,
  claim: DurableClaim,
  plan: SqlTablePlan,
): Promise<string | undefined> {
  const obstacle = await obstacleToLoading(run, context, claim, plan);
  if (obstacle) return obstacle;
  const { dialect, ledger } = claim;
  if (hasWatermark(plan)) {
    const { marks } = await readNote(ledger.tables, run.work, PLAN_NOTE);
    const change =
      marks?.from && (await changeInTarget(context.target, plan.target, plan.increment, marks.state?.target));
    if (change) return `it has read only the rows past a watermark, and now ${change}`;
  }
  // Shards may be committing meanwhile, so one statement takes both counts, in a session that lets go of the table at
  // once.
  const [[held, recorded]] = await aside(claim, (session) =>
    session.query(`SELECT (SELECT ${dialect.countAll} FROM ${dialect.table(run.work)}),
    COALESCE(SUM(row_count), 0) FROM ${ledger.tables.sqlOf('chunks')} WHERE work_table = ${dialect.literal(run.work.name)}`),
  );
  return held === recorded ? undefined : 'its work table has lost rows, as a crash of the server can make it';
}

function chunksOf({ source: { dialect } }: SqlContext, source: SqlPlan, ranges: KeyRanges): NumberedChunk[] {
  return chunksBetween(dialect, source.rangeKey!, ranges).map((chunk, number) => ({ ...chunk, number }));
}

/** Every process has to choose the same strategy, so each plans as for several readers, however many it has. */
function planChunks(
  context: SqlContext,
  claim: TargetClaim,
  plan: SqlTablePlan,
  marks: MarkMove | undefined,
  reading: { chunks: Chunk[]; earlier?: EarlierWork },
): Promise<LoadPlan> {
  const watermark = plan.watermark && { ...plan.watermark, ...marks };
  return planLoad(context, claim, { ...plan, watermark }, { ...reading, readers: 2 });
}

export async function joinRun(
  context: SqlContext,
  claim: DurableClaim,
  plan: SqlTablePlan,
  stored: StoredRun,
): Promise<ResumableRun> {
  const { target, ledger } = claim;
  const { tables } = ledger;
  const { work } = stored;
  const { ranges, shards, marks, twin: shadowDigest, numbered = false } = await readNote(tables, work, PLAN_NOTE);
  const source = pastMark(context, plan.source, marks?.from);
  const isIndexed = (await hasNote(tables, work, INSTALL_NOTE)) && (await target.describeTable(work)).indexed;
  const chunks = chunksOf(context, source, ranges);
  const earlier = { work, shadowDigest, isIndexed, isNumbered: numbered };
  const load = newLoad(claim, {
    ...(await planChunks(context, claim, plan, marks, { chunks, earlier })),
    storedRun: stored,
  });
  return { context, load, stored, tables, source, shards, chunks, done: new Set((await ledger.chunksOf(work)).keys()) };
}

/** Cuts the chunks and, unless it is a dry run, makes the work table. Call it with the run's lock held. */
async function startRun(
  context: SqlContext,
  claim: DurableClaim,
  plan: SqlTablePlan,
  shards: number,
): Promise<ResumableRun> {
  const { ledger, spec } = claim;
  const { dialect, session } = context.source;
  const ask = askIn(session);
  const mark = hasWatermark(plan) ? await openMark(context, plan) : undefined;
  const source = pastMark(context, plan.source, mark?.from);
  const marks = await mark?.settle(source, ask);
  const origin = { server: await serverOf(context.source), storage: await storageOf(context.source, source.table) };
  const split = resumableRanges(source.rangeKey!, source, { method: spec.read.split.method, shards });
  const ranges = await findRanges(split, { dialect, selection: source.selection, ask });
  const chunks = chunksOf(context, source, ranges);

  const planned = newLoad(claim, await planChunks(context, claim, plan, marks, { chunks }));
  const stored = storedRunOf(planned, spec.run.lifetime === 'sharded' ? 'sharded' : 'resumable');
  const load = newLoad(claim, { ...planned.plan, storedRun: stored });
  if (spec.run.purpose === 'load') {
    const {
      publisher: { shadow },
      isNumbered: numbered,
    } = load.plan;
    const note: PlanNote = { ranges, shards, marks, ...origin, twin: shadow && digest(shadow), numbered };
    await ensureState(load, ['notes', ...stateTablesOf(spec)]);
    await openWork(load, stored, async (writer) => {
      await writeNote(ledger.on(writer).tables, stored.work, PLAN_NOTE, note);
      if (stored.state === 'sharded') await ledger.on(writer).forgetReceipt(plan.target.table, shardedKey(claim));
    });
  }
  return { context, load, stored, tables: ledger.tables, source, shards, chunks, done: new Set() };
}

/** Goes on with the run of this id if there is one that can, and otherwise starts it. */
export async function startOrJoin(
  context: SqlContext,
  claim: DurableClaim,
  plan: SqlTablePlan,
  shards: number,
): Promise<ResumableRun> {
  const { dialect, ledger, spec, log } = claim;
  const run = findRun(claim);
  if (!run) return startRun(context, claim, plan, shards);
  const planned = await readNote(ledger.tables, run.work, PLAN_NOTE);
  const obstacle =
    planned.shards === shards
      ? await obstacleToPublishing(run, context, claim, plan)
      : 'it has another number of shards';
  if (!obstacle) return joinRun(context, claim, plan, run);
  log.warn(`Run ${quoted(run.runId)} starts afresh, as ${obstacle}`);
  if (spec.run.purpose === 'load')
    await aside(claim, (session) => dropWork(session, dialect, ledger.on(session), [run.work]));
  return startRun(context, claim, plan, shards);
}

/** Opens readers for some of the run's chunks. */
export async function readChunks({ context, load, source }: ResumableRun, chunks: Chunk[]): Promise<ActiveLoad> {
  const readers = Math.max(Math.min(source.readers, chunks.length), 1);
  const split = { method: 'Ranges', chunks } as const;
  const reading = await openReading(context, { ...source, readers, split, wideSplit: split }, []);
  return { ...load, reading, feed: await startLoadFeed(context, load.plan, reading) };
}

/** Adds to the load's progress what earlier processes found in their chunks. */
export async function restoreProgress({ load: { progress }, stored, tables, done }: ResumableRun): Promise<void> {
  for (const number of [...done].sort((a, b) => a - b)) {
    const note = await readNote(tables, stored.work, noteOnChunk(number));
    addTo(progress.tally, note);
    progress.rejects?.add(note.rejects);
  }
}
