import { beginIfTransactional, commitIfTransactional, type TableName } from '../../engines/api/index.js';
import { Failure, quoted } from '../../errors.js';
import { logFigures, type Summary } from '../../log/index.js';
import { displayName } from '../../sql/index.js';
import { hasNote, INSTALL_NOTE, readNote, type StoredRun } from '../../state/index.js';
import { aboutTarget } from '../failures.js';
import type { Context, FoundSource, Load, TargetClaim } from '../model.js';
import { planTable } from '../plan/table-plan.js';
import { conclude } from '../publish/conclude.js';
import { countOldRows } from '../publish/guards.js';
import { shardedKey } from '../publish/receipt.js';
import { aside } from '../side-sessions.js';
import { requireSql } from '../sql-source.js';
import { alreadyLoaded, claimShard, claimTarget } from './claim.js';
import { explainFailure } from './give-up.js';
import {
  findRun,
  hasWork,
  joinRun,
  type NumberedChunk,
  obstacleToLoading,
  obstacleToPublishing,
  readChunks,
  requireDurable,
  restoreProgress,
  type ResumableRun,
  startOrJoin,
} from './resumable.js';
import { checkStaged, closeReaders, moveRows, openRejects, summaryOf, type TableWork } from './steps.js';
import { runOnTable, type Transfer } from './transfer.js';

/* The three steps of a sharded run. Each can be repeated, as an orchestrator will when it loses sight of one. */

/** Neighbouring ranges go to different shards, which evens out a skewed key. */
const shardOf = ({ number }: NumberedChunk, shards: number): number => number % shards;

/** The summary of an earlier publishing, if there was one. Otherwise the run has to be open. */
async function publishedOrOpen(
  claim: TargetClaim,
  table: TableName,
  stored: StoredRun | undefined,
): Promise<{ skipped: Summary } | { stored: StoredRun }> {
  const skipped =
    (await alreadyLoaded(claim, table)) ?? (stored ? undefined : await alreadyLoaded(claim, table, shardedKey(claim)));
  if (skipped) return { skipped };
  if (stored) return { stored };
  throw new Failure(
    'NOT_FOUND',
    `${displayName(table)} has no open run ${quoted(claim.log.runId)}. It was never planned, or was cleaned, or a later run has replaced its rows. Start with rowferry plan, under the same --runid and flags.`,
    aboutTarget(table),
  );
}

/** Plans the table again from the spec, and joins the stored run unless `findObstacle` gives a reason not to. */
async function rejoin(
  given: Context,
  claim: TargetClaim,
  { source, table, stored }: { source: FoundSource; table: TableName; stored: StoredRun },
  findObstacle: typeof obstacleToLoading,
): Promise<ResumableRun> {
  const { context, plan } = requireSql(given, await planTable(given, claim, source, table));
  const durable = requireDurable(claim, plan);
  const obstacle = await findObstacle(stored, context, durable, plan);
  if (!obstacle) return joinRun(context, durable, plan, stored);
  throw new Failure(
    'STATE_MISMATCH',
    `Run ${quoted(claim.log.runId)} cannot go on, as ${obstacle}. Give each step the same flags and source, or plan it again.`,
    aboutTarget(table),
  );
}

/** Cuts the table into chunks for so many shards, and stores the plan in the target. */
export function planShards(transfer: Transfer, count: number): Promise<Summary | undefined> {
  return runOnTable(transfer, async (context, source, table) => {
    const claim = await claimTarget(context, table);
    const skipped = await alreadyLoaded(claim, table);
    if (skipped) return skipped;
    const sql = requireSql(context, await planTable(context, claim, source, table));
    const { shards, chunks } = await startOrJoin(sql.context, requireDurable(claim, sql.plan), sql.plan, count);
    const { spec, log } = context;
    logFigures(log, { totalShards: shards, totalChunks: chunks.length });
    if (spec.run.purpose === 'dry-run') log.summary('Completed Dry Run : nothing was written');
    return undefined;
  });
}

/** Loads one shard's chunks into the run's work table, which stays as it is after a failure. */
export function loadShard(transfer: Transfer, shard: number): Promise<Summary | undefined> {
  const work: TableWork = async (context, source, table, begun) => {
    const claim = await claimShard(context, table, shard);
    const found = await publishedOrOpen(claim, table, findRun(claim));
    if ('skipped' in found) return found.skipped;
    const run = await rejoin(context, claim, { source, table, ...found }, obstacleToLoading);

    const started = performance.now();
    if (shard >= run.shards)
      throw new Failure('USAGE', `The run has ${run.shards} shards, so --shard goes from 0 to ${run.shards - 1}.`);
    const own = run.chunks.filter((chunk) => shardOf(chunk, run.shards) === shard);
    const due = own.filter(({ number }) => !run.done.has(number));
    context.log.info(`Shard ${shard} of ${run.shards} : ${due.length} of its ${own.length} chunks are to be loaded`);
    // The mark moves only when the run is published.
    const summary = (load: Load): Summary => ({ ...summaryOf(load, started), watermark: undefined });
    if (due.length === 0) return { ...summary(run.load), status: own.length > 0 ? 'skipped' : 'loaded' };

    const load = await readChunks(run, due);
    openRejects(load, run.source, `shard${shard}`);
    begun.push(load);
    await moveRows(load);
    await closeReaders(load);
    return summary(load);
  };
  return runOnTable(transfer, work, explainFailure);
}

/**
 * Where DDL commits, a publisher may die after it has renamed the work table into place and before it has said so. This
 * then records the receipt for it. Otherwise it gives the open run.
 */
async function findUnpublished(claim: TargetClaim, table: TableName): Promise<StoredRun | undefined> {
  const { target, ledger } = claim;
  const run = findRun(claim);
  if (!run || ledger.kind !== 'tables' || target.transactionalDdl) return run;
  if (!(await hasNote(ledger.tables, run.work, INSTALL_NOTE)) || (await hasWork(claim, run))) return run;
  const receipt = await readNote(ledger.tables, run.work, INSTALL_NOTE);
  await aside(claim, async (session) => {
    await beginIfTransactional(session);
    await ledger.on(session).recordReceipt(table, shardedKey(claim), receipt);
    await ledger.on(session).forget(run.work);
    await commitIfTransactional(session);
  });
  return undefined;
}

function requireAllShards({ chunks, shards, done, load }: ResumableRun): void {
  const missing = new Set(chunks.filter(({ number }) => !done.has(number)).map((chunk) => shardOf(chunk, shards)));
  if (missing.size === 0) return;
  const list = [...missing].sort((a, b) => a - b).join(', ');
  const message = `Nothing was published, as these shards are not loaded: ${list}. Run rowferry load --shard K for each.`;
  throw new Failure('STATE_MISMATCH', message, aboutTarget(load.plan.table));
}

/** Publishes a run whose shards are all loaded. */
export function publishShards(transfer: Transfer): Promise<Summary | undefined> {
  return runOnTable(transfer, async (context, source, table, begun) => {
    const claim = await claimTarget(context, table);
    const found = await publishedOrOpen(claim, table, await findUnpublished(claim, table));
    if ('skipped' in found) return found.skipped;
    const run = await rejoin(context, claim, { source, table, ...found }, obstacleToPublishing);
    const { load, stored } = run;
    requireAllShards(run);
    await countOldRows(load);
    openRejects(load, run.source);
    begun.push(load);
    await restoreProgress(run);
    await checkStaged(context, load, run.source);
    await context.source.session.close();
    await conclude([load]);
    return { ...summaryOf(load, 0), transferMs: Math.max(Date.now() - stored.startedMs, 0) };
  });
}
