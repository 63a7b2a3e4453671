import type { TableName } from '../../engines/api/catalog.js';
import { Failure, quoted } from '../../errors.js';
import type { Summary } from '../../log/summary.js';
import type { SourcePlan } from '../../read/source-plan.js';
import { displayName } from '../../sql/names.js';
import type { Receipt, StoredRun } from '../../state/ledger.js';
import { hasNote, INSTALL_NOTE, readNote } from '../../state/notes.js';
import { proofOf, verifyWork } from '../load/verify.js';
import { refuseRespelledKeys } from '../merge/conflated-keys.js';
import type { Load, TargetClaim } from '../model.js';
import { type Context, planTable, type TablePlan } from '../plan/table-plan.js';
import { conclude } from '../publish/conclude.js';
import { alreadyLoaded, claimTarget } from './claim.js';
import { aside } from './housekeeping.js';
import {
  findRun,
  hasWork,
  joinRun,
  type KeptRun,
  obstacleTo,
  restoreTally,
  shardedKey,
  startOrJoin,
} from './resumable.js';
import { fill, readKept, summaryOf, withRejects } from './steps.js';

/* The three steps of a sharded run. Each can be repeated, as an orchestrator will when it loses sight of one. */

/** Neighbouring ranges go to different shards, which evens out a skewed key. */
const shardOf = (chunk: number, shards: number): number => chunk % shards;

async function planShards(context: Context, premises: TargetClaim, plan: TablePlan): Promise<undefined> {
  const { shards, chunks } = await startOrJoin(context, premises, plan);
  const { job, log } = context;
  log.summary(`Total shards : ${shards}`);
  log.summary(`Total chunks : ${chunks.length}`);
  if (job.dryRun) log.summary('Completed Dry Run : nothing was written');
  return undefined;
}

async function loadShard(context: Context, run: KeptRun, begun: Load[]): Promise<Summary> {
  const { shard } = context.job;
  const started = performance.now();
  if (shard! >= run.shards)
    throw new Failure('USAGE', `The run has ${run.shards} shards, so --shard goes from 0 to ${run.shards - 1}.`);
  const own = run.chunks.filter(({ number }) => shardOf(number!, run.shards) === shard);
  const due = own.filter(({ number }) => !run.done.has(number!));
  context.log.info(`Shard ${shard} of ${run.shards} : ${due.length} of its ${own.length} chunks are to be loaded`);
  if (due.length === 0) return { ...summaryOf(run.load, started), status: own.length > 0 ? 'skipped' : 'loaded' };
  const load = await readKept(context, run, due);
  begun.push(load);
  await fill(context, load);
  return summaryOf(load, started);
}

async function publishShards(context: Context, run: KeptRun, plan: TablePlan, begun: Load[]): Promise<Summary> {
  const { chunks, shards, done } = run;
  const missing = new Set(chunks.flatMap(({ number }) => (done.has(number!) ? [] : shardOf(number!, shards))));
  if (missing.size > 0) {
    const list = [...missing].sort((a, b) => a - b).join(', ');
    throw new Failure(
      'STATE_MISMATCH',
      `Nothing was published, as these shards are not loaded: ${list}. Run rowferry load --shard K for each.`,
    );
  }
  const load = withRejects(run.load, run.source);
  begun.push(load);
  await restoreTally({ ...run, load });
  if (load.job.verify) await verifyWork(context, load, proofOf(load, plan.omitted));
  await refuseRespelledKeys(context, load, run.source);
  await context.source.session.close();
  await conclude([load]);
  return { ...summaryOf(load, 0), transferMs: Math.max(Date.now() - load.kept!.startedMs, 0) };
}

/** The open run, unless its publisher died after renaming the work table into place. Then this leaves its receipt. */
async function findUnpublished(premises: TargetClaim, table: TableName): Promise<StoredRun | undefined> {
  const run = findRun(premises);
  const { tables } = premises.ledger;
  if (!run || premises.job.step !== 'publish' || premises.target.transactionalDdl) return run;
  if (!(await hasNote(tables!, run.work, INSTALL_NOTE)) || (await hasWork(premises, run))) return run;
  const receipt = await readNote<Receipt>(tables!, run.work, INSTALL_NOTE);
  await aside(premises, async (session) => {
    const ledger = premises.ledger.on(session);
    await session.begin();
    await ledger.recordReceipt(table, shardedKey(premises), receipt);
    await ledger.forget(run.work);
    await session.commit();
  });
  return undefined;
}

export async function takeStep(
  context: Context,
  source: SourcePlan,
  table: TableName,
  begun: Load[],
): Promise<Summary | undefined> {
  const { job, log } = context;
  const premises = await claimTarget(context, table);
  const stored = await findUnpublished(premises, table);
  const skipped =
    (await alreadyLoaded(premises, table)) ??
    (job.step === 'plan' || stored ? undefined : await alreadyLoaded(premises, table, shardedKey(premises)));
  if (skipped) return skipped;
  if (!stored && job.step !== 'plan') {
    throw new Failure(
      'NOT_FOUND',
      `${displayName(table)} has no open run ${quoted(log.runId)}. It was never planned, or was cleaned, or a later run has replaced its rows. Start with rowferry plan, under the same --runid and flags.`,
    );
  }
  const plan = await planTable(context, premises, source, table);
  if (job.step === 'plan') return planShards(context, premises, plan);
  const obstacle = await obstacleTo(stored!, context, premises, plan);
  if (obstacle)
    throw new Failure(
      'STATE_MISMATCH',
      `Run ${quoted(log.runId)} cannot go on, as ${obstacle}. Give each step the same flags and source, or plan it again.`,
    );
  const run = await joinRun(context, premises, plan, stored!);
  return job.step === 'load' ? loadShard(context, run, begun) : publishShards(context, run, plan, begun);
}
