import { closeSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import type { Dialect } from '../engines/api/dialect.js';
import { Failure, messageOf } from '../errors.js';
import type { ReplicateJob } from '../job/replicate.js';
import type { Log } from '../log/log.js';
import { retrying, type RetryPolicy } from '../runtime/retry.js';
import { inScope } from '../runtime/scope.js';
import { type Copying, copyWhatIsDue } from './copy.js';
import { type Alteration, type Course, follow, OutOfOrder } from './follow.js';
import { drop, status, unknownPipeline } from './manage.js';
import { asUnavailable, isOutage, outlasting } from './outages.js';
import { openSource, openTarget, type Session } from './session.js';
import { type Ending, Tally } from './tally.js';
import { openSpillFile } from './transaction.js';
import { undoCopy } from './undo.js';

/**
 * If a table is copied again this often for the same reason, each time soon after the last, copying will not remove the
 * cause.
 */
const REPEATS = { most: 3, withinMs: 600_000 };

interface Run extends Course, Copying {
  job: ReplicateJob;
  log: Log;
  stop: AbortSignal;
}

function inSession<T>(
  { job, log, stop }: Pick<Run, 'job' | 'log' | 'stop'>,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  return inScope(stop, async (scope) => work(await openTarget(await openSource(job, scope, log))));
}

/** Returns why a table has to be copied again, if that is what stopped the following. */
async function copyAndFollow(session: Session, run: Run): Promise<Alteration | undefined> {
  const { job, sink, stored } = session;
  const finishes = job.action === 'finish';
  if (finishes && !stored) throw unknownPipeline(session);
  const ready = await copyWhatIsDue(session, run);
  run.recopy = [];
  const altered = await follow(session, ready, run, finishes || job.until !== undefined);
  if (!altered && finishes) await sink.finish(ready.tables);
  return altered;
}

async function keepUp(run: Run): Promise<void> {
  const { job, log, stop, tally } = run;
  let dialects: Dialect[] = [];
  let wasConnected = false;
  const progress = (): number => tally.commits + run.rests;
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
      return await inSession(run, (session) => {
        wasConnected = true;
        dialects = [session.source, session.sink].flatMap(({ dialect }) => dialect ?? []);
        return copyAndFollow(session, run);
      });
    } catch (error) {
      throw run.hasStarted ? asUnavailable(error, dialects) : error;
    }
  };
  const waitsOut = (error: unknown): boolean => job.outlastsOutages && run.hasStarted && isOutage(error, wasConnected);
  const attempt = (): Promise<Alteration | undefined> =>
    outlasting({ stop, log, waitsOut, progress }, connectAndFollow);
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
  if (job.action === 'status') return inSession({ job, log, stop }, status);
  if (job.action === 'drop') return inSession({ job, log, stop }, drop);
  if (job.spillDir) closeSync(openSpillFile(job.spillDir));
  // Changes live just long enough to reach V8's old generation. By default that grows to four times their size between
  // collections, so its growth is limited.
  setFlagsFromString('--heap-growing-percent=50');
  const started = performance.now();
  const run: Run = {
    job,
    log,
    stop,
    tally: new Tally(log),
    oneByOne: 0,
    rests: 0,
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
    const wasFollowing = run.tally.progress && !run.unfinished;
    if (!stop.aborted || !wasFollowing || job.until || job.action === 'finish') throw error;
    log.info(messageOf(stop.reason));
    ending = 'stopped';
  } finally {
    if (run.tally.progress) run.tally.summarize(performance.now() - started, ending);
  }
  if (job.action !== 'finish') return log.summary('Completed Replication');
  log.summary(
    `Completed Cut-over : no differences. To free the source's log: rowferry replicate drop --name ${job.name}`,
  );
}
