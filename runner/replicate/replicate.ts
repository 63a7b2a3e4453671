import { closeSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import type { Dialect } from '../engines/api/index.js';
import { Failure, messageOf } from '../errors.js';
import type { ReplicateJob } from '../job/index.js';
import type { Log } from '../log/index.js';
import { inScope, retrying, type RetryPolicy } from '../runtime/index.js';
import { openSource, openTarget, type PipelineContext } from './connect.js';
import { type CopyState, copyWhatIsDue } from './copy.js';
import { type Alteration, follow, type FollowState, OutOfOrder } from './follow.js';
import { drop, status, unknownPipeline } from './manage.js';
import { asUnavailable, isOutage, retryThroughOutages } from './outages.js';
import { type Ending, RunTotals } from './totals.js';
import { openSpillFile } from './transaction.js';
import { undoCopy } from './undo.js';

/**
 * If a table is copied again this often for the same reason, each time soon after the last, copying will not remove the
 * cause.
 */
const REPEATS = { most: 3, withinMs: 600_000 };

interface Run extends FollowState, CopyState {
  job: ReplicateJob;
  log: Log;
  stop: AbortSignal;
}

function whileConnected<T>(
  { job, log, stop }: Pick<Run, 'job' | 'log' | 'stop'>,
  work: (context: PipelineContext) => Promise<T>,
): Promise<T> {
  return inScope(stop, async (scope) => work(await openTarget(await openSource(job, scope, log))));
}

/** Returns why a table has to be copied again, if that is what stopped the following. */
async function copyAndFollow(context: PipelineContext, run: Run): Promise<Alteration | undefined> {
  const { job, sink, stored } = context;
  const finishes = job.action === 'finish';
  if (finishes && !stored) throw unknownPipeline(context);
  const ready = await copyWhatIsDue(context, run);
  run.recopy = [];
  const altered = await follow(context, ready, run, finishes || job.until !== undefined);
  if (!altered && finishes) await sink.finish(ready.tables);
  return altered;
}

async function keepUp(run: Run): Promise<void> {
  const { job, log, stop, totals } = run;
  let dialects: Dialect[] = [];
  let wasConnected = false;
  const progress = (): number => totals.commits + run.idleCount;
  const policy: RetryPolicy = {
    retries: job.retries,
    dialects: () => dialects,
    stop,
    log,
    what: 'the pipeline',
    progress,
    isSafe: () => true,
  };
  const connectAndFollow = async (): Promise<Alteration | undefined> => {
    wasConnected = false;
    try {
      return await whileConnected(run, (context) => {
        wasConnected = true;
        dialects = [context.source, context.sink].flatMap(({ dialect }) => dialect ?? []);
        return copyAndFollow(context, run);
      });
    } catch (error) {
      throw run.hasStarted ? asUnavailable(error, dialects) : error;
    }
  };
  const waitsOut = (error: unknown): boolean => job.outlastsOutages && run.hasStarted && isOutage(error, wasConnected);
  const attempt = (): Promise<Alteration | undefined> =>
    retryThroughOutages({ stop, log, waitsOut, progress }, connectAndFollow);
  for (let reasons: string[] = []; ;) {
    const started = performance.now();
    try {
      const altered = await retrying(policy, attempt);
      if (!altered) return;
      const reason = `${altered.table} ${altered.why}`;
      reasons = [...(performance.now() - started < REPEATS.withinMs ? reasons : []), reason];
      if (reasons.filter((earlier) => earlier === reason).length > REPEATS.most)
        throw new Failure('SOURCE_CHANGED', `${reason}, again and again. Stop what does that, and run this again.`, {
          side: 'source',
          table: altered.table,
        });
    } catch (error) {
      if (!(error instanceof OutOfOrder)) throw error;
      if (run.oneByOne > 0) {
        throw new Failure(
          'SERVER_REFUSED',
          `${messageOf(error.cause)} The source took that change. Drop the target's constraint until the cut-over. If it takes two of the source's keys for one, give the column a binary collation. If something else has written to the table, name it in --recopy.`,
          { ...(error.cause instanceof Failure && error.cause.subject), side: 'target' },
          { cause: error.cause },
        );
      }
      log.info(
        `Applying ${error.transactions} transactions change by change. Together they failed: ${messageOf(error.cause)}`,
      );
      run.oneByOne = error.transactions;
    }
  }
}

export async function replicate(job: ReplicateJob, log: Log, stop: AbortSignal): Promise<void> {
  log.target = job.name;
  if (job.action === 'status') return whileConnected({ job, log, stop }, status);
  if (job.action === 'drop') return whileConnected({ job, log, stop }, drop);
  if (job.spillDir) closeSync(openSpillFile(job.spillDir));
  // Changes live just long enough to reach V8's old generation. By default that grows to four times their size between
  // collections, so its growth is limited.
  setFlagsFromString('--heap-growing-percent=50');
  const started = performance.now();
  const run: Run = {
    job,
    log,
    stop,
    totals: new RunTotals(log),
    oneByOne: 0,
    idleCount: 0,
    recopy: job.recopy ?? [],
    hasStarted: false,
  };
  let ending: Ending = 'failed';
  try {
    await keepUp(run);
    ending = 'caught-up';
  } catch (error) {
    if (run.unfinished) await undoCopy(job, log, run.unfinished);
    // A pipeline without an end can only end by being stopped, so that is not a failure.
    const wasFollowing = run.totals.checkpoint && !run.unfinished;
    if (!stop.aborted || !wasFollowing || job.until || job.action === 'finish') throw error;
    log.info(messageOf(stop.reason));
    ending = 'stopped';
  } finally {
    if (run.totals.checkpoint) run.totals.summarize(performance.now() - started, ending);
  }
  if (job.action !== 'finish') return log.summary('Completed Replication');
  log.summary(
    `Completed Cut-over : no differences. To free the source's log: rowferry replicate drop --name ${job.name}`,
  );
}
