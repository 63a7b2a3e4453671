import type { TableName } from '../../engines/api/index.js';
import { logSnapshot, type Summary } from '../../log/index.js';
import {
  checkValues,
  closeLanes,
  degreeOf,
  openRowSourceReaders,
  snapshotOf,
  type SourcePlan,
} from '../../read/index.js';
import { speaksSql } from '../../runtime/index.js';
import type { MarkMove } from '../../state/index.js';
import { narrowToChanges } from '../delta/narrow.js';
import { checksumOf, verifyWork } from '../load/verify.js';
import type { ActiveLoad, Context, FoundSource, Load, ReadPlan, TablePlan, TargetClaim } from '../model.js';
import { newLoad, planLoad } from '../plan/load-plan.js';
import { openReading, startLoadFeed } from '../plan/read-plan.js';
import { planTable } from '../plan/table-plan.js';
import { conclude } from '../publish/conclude.js';
import { countOldRows, sourceRowsOf } from '../publish/guards.js';
import { RejectFile } from '../rejects/reject-file.js';
import { requireSql, type SqlTransfer } from '../sql-source.js';
import { hasWatermark } from '../watermark/find-mark.js';
import { openMark, pastMark } from '../watermark/watermark.js';
import { ensureState, stateTablesOf } from '../work-table.js';
import { alreadyLoaded, claimTarget } from './claim.js';
import { readChunks, requireDurable, restoreProgress, startOrJoin } from './resumable.js';

/* The steps of one table's transfer, in their order. */

/** Opens the file for the load's bad rows, if it sets them aside. `part` names a process that has a file of its own. */
export function openRejects({ spec, progress, log }: Load, source: SourcePlan, part?: string): void {
  if (spec.write.rejects) progress.rejects = new RejectFile(spec.write.rejects, source, log, part);
}

async function resume(given: Context, claim: TargetClaim, planned: TablePlan): Promise<ActiveLoad | undefined> {
  const { context, plan } = requireSql(given, planned);
  const run = await startOrJoin(context, requireDurable(claim, plan), plan, 1);
  const { chunks, done } = run;
  if (done.size > 0) context.log.info(`Resuming : ${done.size} of ${chunks.length} chunks are loaded already`);
  if (context.spec.run.purpose === 'dry-run') return undefined;
  await countOldRows(run.load);
  const load = await readChunks(
    run,
    chunks.filter(({ number }) => !done.has(number)),
  );
  openRejects(load, run.source);
  await restoreProgress(run);
  return load;
}

/** An open source. If the run has a watermark, `settleMark` decides on the next mark within the source's snapshot. */
interface OpenSource {
  reading: ReadPlan;
  settleMark?: () => Promise<MarkMove>;
  /** Leaves out the rows that the target has already, if the load allows that. */
  narrow?: (load: Load) => Promise<Pick<ActiveLoad, 'reading'> & Load>;
}

async function openSql({ context, plan }: SqlTransfer): Promise<OpenSource> {
  const mark = hasWatermark(plan) ? await openMark(context, plan) : undefined;
  const source = pastMark(context, plan.source, mark?.from);
  const reading = await openReading(context, source, plan.omitted);
  return {
    reading,
    settleMark: mark && (() => mark.settle(source, (sql) => reading.readers.lanes[0].query(sql))),
    narrow: (load) => narrowToChanges(context, load, { ...reading, source }),
  };
}

async function openSource(context: Context, plan: TablePlan): Promise<OpenSource> {
  const { source, omitted } = plan;
  if (source.kind === 'sql' || speaksSql(context.source)) return openSql(requireSql(context, plan));
  return {
    reading: { source, omitted, ...(await openRowSourceReaders(context.source, source, context.scope, context.log)) },
  };
}

async function start(context: Context, claim: TargetClaim, plan: TablePlan): Promise<ActiveLoad | undefined> {
  const { spec, log } = context;
  const { reading, settleMark, narrow } = await openSource(context, plan);
  const { readers, chunks, source } = reading;
  if (spec.run.purpose === 'check')
    return void (await checkValues(await startLoadFeed(context, plan.target, reading), log));
  const planned = await planLoad(context, claim, plan, { chunks, readers: degreeOf(readers) });
  if (spec.run.purpose === 'dry-run') return void logSnapshot(log, readers.snapshot);

  const move = await settleMark?.();
  const load = newLoad(claim, { ...planned, watermark: plan.watermark && { ...plan.watermark, ...move } });
  await countOldRows(load);
  openRejects(load, source);
  const narrowed = (await narrow?.(load)) ?? { ...load, reading };
  return { ...narrowed, feed: await startLoadFeed(context, plan.target, narrowed.reading) };
}

/** Plans the load, and opens its readers. A dry run or a check ends here, and gives no load. */
export async function prepareLoad(
  context: Context,
  claim: TargetClaim,
  source: FoundSource,
  table: TableName,
): Promise<ActiveLoad | undefined> {
  const { lifetime, purpose } = context.spec.run;
  const plan = await planTable(context, claim, source, table);
  const load = await (lifetime === 'resumable' && purpose !== 'check' ? resume : start)(context, claim, plan);
  if (purpose === 'dry-run') context.log.summary('Completed Dry Run : nothing was written');
  return load;
}

export async function moveRows(load: ActiveLoad): Promise<void> {
  await ensureState(load, stateTablesOf(load.spec));
  await load.plan.loader.run(load);
  await load.feed.readers.verify?.();
}

/** Checks the rows once all of them are staged. `reading` is given if its snapshot holds every one of them. */
export async function checkStaged(context: Context, load: Load, source: SourcePlan, reading?: ReadPlan): Promise<void> {
  const { publisher } = load.plan;
  if (load.spec.write.verify) await verifyWork(context, load, checksumOf(load, []), reading);
  if (publisher.kind === 'keyed' && speaksSql(context.source) && source.kind === 'sql')
    await publisher.checkAgainstSource?.(load, context.source, source);
}

export async function closeReaders({ feed }: ActiveLoad): Promise<void> {
  await closeLanes(feed.readers);
}

/** Takes a load from its plan to the point where it can be published. */
export async function fill(context: Context, load: ActiveLoad): Promise<void> {
  const { plan, reading } = load;
  await moveRows(load);
  await checkStaged(context, load, reading.source, plan.storedRun ? undefined : reading);
  await closeReaders(load);
}

export function summaryOf(load: Load | ActiveLoad, started: number): Summary {
  const { plan, spec } = load;
  const { tally, changes, rejects, route, unchanged } = load.progress;
  return {
    status: 'loaded',
    rows: sourceRowsOf(load.progress),
    columns: plan.pairs.length,
    snapshot: snapshotOf(tally) ?? ('feed' in load ? load.feed.readers.snapshot : undefined),
    allowed: tally.allowed,
    changes: { ...changes, rejected: rejects?.count },
    watermark: plan.watermark?.next,
    route: route ?? plan.publisher.route,
    unchangedRows: unchanged?.rows,
    proof: spec.write.checksum && 'reading' in load ? checksumOf(load, load.reading.omitted) : undefined,
    transferMs: performance.now() - started,
  };
}

/** The work on one table once both sides are connected. It adds each load that it begins to `begun`, for `giveUp`. */
export type TableWork = (
  context: Context,
  source: FoundSource,
  table: TableName,
  begun: Load[],
) => Promise<Summary | undefined>;

/** All the steps, for a table that is published by itself. */
export const loadAlone: TableWork = async (context, source, table, begun) => {
  const claim = await claimTarget(context, table);
  const skipped = await alreadyLoaded(claim, table);
  if (skipped) return context.spec.run.purpose === 'dry-run' ? undefined : skipped;
  const load = await prepareLoad(context, claim, source, table);
  if (!load) return undefined;
  begun.push(load);
  const started = performance.now();
  await fill(context, load);
  // The source may hold locks on the target, through a view.
  if (!context.set) await context.source.session.close();
  await conclude([load]);
  return summaryOf(load, started);
};
