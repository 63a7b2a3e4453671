import type { TableName } from '../../engines/api/catalog.js';
import type { Chunk } from '../../engines/api/chunk.js';
import type { Summary } from '../../log/summary.js';
import { checkValues } from '../../read/check.js';
import type { SourcePlan } from '../../read/source-plan.js';
import { snapshotOf } from '../../read/tally.js';
import { loadRows } from '../load/direct.js';
import { proofOf, verifyWork } from '../load/verify.js';
import { refuseRespelledKeys } from '../merge/conflated-keys.js';
import type { ActiveLoad, Load, TargetClaim } from '../model.js';
import { type Context, openReading, planLoad, planTable, startLoadFeed, type TablePlan } from '../plan/table-plan.js';
import { conclude } from '../publish/conclude.js';
import { RejectFile } from '../rejects/reject-file.js';
import { openMark, pastMark } from '../watermark/watermark.js';
import { alreadyLoaded, claimTarget } from './claim.js';
import { ensureState, stateOf } from './housekeeping.js';
import { type KeptRun, restoreTally, startOrJoin } from './resumable.js';

/* The steps of one table's transfer, in their order. */

export function withRejects(load: Load, source: SourcePlan): Load {
  return load.job.maxErrors > 0 ? { ...load, rejects: new RejectFile(load.job, source, load.log) } : load;
}

export async function readKept(context: Context, { load, source }: KeptRun, chunks: Chunk[]): Promise<ActiveLoad> {
  const readers = Math.max(Math.min(source.readers, chunks.length), 1);
  const reading = await openReading(context, { ...source, readers, split: { method: 'Ranges', chunks } }, []);
  return { ...withRejects(load, source), reading, feed: await startLoadFeed(context, load.plan, reading) };
}

async function resume(context: Context, premises: TargetClaim, plan: TablePlan): Promise<ActiveLoad | undefined> {
  const run = await startOrJoin(context, premises, plan);
  const { chunks, done } = run;
  if (done.size > 0) context.log.info(`Resuming : ${done.size} of ${chunks.length} chunks are loaded already`);
  if (context.job.dryRun) return undefined;
  const load = await readKept(
    context,
    run,
    chunks.filter(({ number }) => !done.has(number!)),
  );
  await restoreTally({ ...run, load });
  return load;
}

async function start(context: Context, premises: TargetClaim, plan: TablePlan): Promise<ActiveLoad | undefined> {
  const { job, log } = context;
  const mark = plan.watermark && (await openMark(context, plan));
  const reading = await openReading(context, pastMark(context, plan.source, mark?.from), plan.omitted);
  const { readers, chunks, source } = reading;
  if (job.check) return checkValues(await startLoadFeed(context, plan.target, reading), log).then(() => undefined);
  const load = await planLoad(context, premises, plan, { chunks, readers: readers.lanes.length });
  if (job.dryRun) return void log.summary(`Snapshot : ${readers.snapshot}`);
  if (mark)
    load.watermark = { ...plan.watermark!, ...(await mark.settle(source, (sql) => readers.lanes[0].query(sql))) };
  return { ...withRejects(load, source), reading, feed: await startLoadFeed(context, plan.target, reading) };
}

/** Plans the load. A dry run or a check ends here, and gives none. */
export async function prepareLoad(
  context: Context,
  premises: TargetClaim,
  source: SourcePlan,
  table: TableName,
): Promise<ActiveLoad | undefined> {
  const { job, log } = context;
  const plan = await planTable(context, premises, source, table);
  const load = await (job.resumable && !job.check ? resume : start)(context, premises, plan);
  if (job.dryRun && !job.check) log.summary('Completed Dry Run : nothing was written');
  return load;
}

/** Moves the rows, and lets go of the readers. */
export async function fill(context: Context, load: ActiveLoad): Promise<void> {
  const { feed, job, reading } = load;
  await ensureState(load, stateOf(load));
  await loadRows(load);
  await feed.readers.verify?.();
  // The source can be held against the work table only if this process has read all of it.
  if (job.verify && !job.step) await verifyWork(context, load, proofOf(load, []), load.kept ? undefined : reading);
  if (!job.step) await refuseRespelledKeys(context, load, reading.source);
  await Promise.all(feed.lanes.map((lane) => lane.close()));
}

/** It holds once the rows are published. */
export function summaryOf(load: Load | ActiveLoad, started: number): Summary {
  const { tally, plan, job, watermark, changes, rejects } = load;
  return {
    status: 'loaded',
    rows: tally.rows,
    columns: plan.pairs.length,
    snapshot: snapshotOf(tally) ?? ('feed' in load ? load.feed.readers.snapshot : undefined),
    allowed: tally.allowed,
    changes: { ...changes, rejected: rejects?.count },
    watermark: job.step === 'load' ? undefined : watermark?.next,
    proof: job.proves && 'reading' in load ? proofOf(load, load.reading.omitted) : undefined,
    transferMs: performance.now() - started,
  };
}

/** All the steps, for a table that is published by itself. `begun` gets its load, for `giveUp`. */
export async function loadAlone(
  context: Context,
  source: SourcePlan,
  table: TableName,
  begun: Load[],
): Promise<Summary | undefined> {
  const premises = await claimTarget(context, table);
  const skipped = await alreadyLoaded(premises, table);
  if (skipped) return context.job.dryRun ? undefined : skipped;
  const load = await prepareLoad(context, premises, source, table);
  if (!load) return undefined;
  begun.push(load);
  const started = performance.now();
  await fill(context, load);
  // The source may hold locks on the target, through a view.
  if (!context.set) await context.source.session.close();
  await conclude([load]);
  return summaryOf(load, started);
}
