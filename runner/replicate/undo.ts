import type { TableName } from '../engines/api/catalog.js';
import type { ChangeLog, Position } from '../engines/api/changes.js';
import { messageOf } from '../errors.js';
import type { ReplicateJob } from '../job/replicate.js';
import type { Log } from '../log/log.js';
import { inScope } from '../runtime/scope.js';
import { idOf } from '../sql/names.js';
import { openSource, openTarget, type Session } from './session.js';
import type { Copy, Trace } from './sink.js';

/*
 * A copy that has failed is of no use, as the next run starts it again, so the run takes back what it made for it. This
 * only tidies up: after a kill, the stored pipeline lists the tables as not yet copied, and the next run replaces them.
 */

const LONGEST_UNDO_MS = 60_000;

/** A copy that this run has begun, and how things stood before that. */
export interface UnfinishedCopy {
  /** The target did not know the pipeline. */
  isFirst: boolean;
  /** The pipeline's tables that the source was set up to log, if it was set up at all. */
  retained: TableName[] | undefined;
  /** The position of the tables that are not being copied, if there are any. */
  from: Position | undefined;
  /** One for each try. */
  tries: Copy[];
  /** The target was told that the copy is complete, and may have stored that. */
  isInDoubt: boolean;
}

/** A later try finds what an earlier one made, so the first word on each place counts. */
function tracesOf({ tries }: UnfinishedCopy): Trace[] {
  const traces = tries.flatMap((copy) => copy.traces()).reverse();
  return [...new Map(traces.map((trace) => [JSON.stringify(trace.home), trace])).values()];
}

/** Another process may have made the copy since, or the last commit of this run may have succeeded after all. */
function isComplete({ stored }: Session, { tries }: UnfinishedCopy): boolean {
  const copied = new Set(tries.at(-1)?.tables.map(({ name }) => idOf(name)));
  return stored?.pipeline.tables.some(({ name, stale }) => !stale && copied.has(idOf(name))) ?? false;
}

async function undoInSource(changes: ChangeLog, { retained, from }: UnfinishedCopy): Promise<void> {
  if (retained) await changes.retain(retained, from);
  else if (from === undefined) await changes.drop();
}

/** Gives whether the pipeline is gone. It stays if it has filled a table that it did not make, as those rows are its own. */
async function undoInTarget({ sink }: Session, copy: UnfinishedCopy): Promise<boolean> {
  const traces = tracesOf(copy);
  await sink.remove(traces.filter(({ isMade }) => isMade).map(({ home }) => home));
  if (!copy.isFirst || traces.some(({ isMade }) => !isMade)) return false;
  await sink.forget();
  return true;
}

/** It has connections of its own, which a stop signal does not end. It never fails, so that the copy's error is reported. */
export async function undoCopy(job: ReplicateJob, log: Log, copy: UnfinishedCopy): Promise<void> {
  const giveUp = (error: unknown): undefined =>
    void log.warn(`Not all that the failed copy made could be removed. ${messageOf(error)}`);
  await inScope(AbortSignal.timeout(LONGEST_UNDO_MS), async (scope) => {
    const context = await openSource(job, scope, log);
    // The source must be freed even if the target is the reason for the failure.
    const session = await openTarget(context).catch(giveUp);
    if (session ? isComplete(session, copy) : copy.isInDoubt) return;
    await undoInSource(context.changes, copy);
    if (copy.from === undefined)
      log.lastWordsOnFailure = `The source keeps no log for the pipeline, and its next run starts the copy again. To give it up: rowferry replicate drop --name ${job.name}`;
    if (session && (await undoInTarget(session, copy)))
      log.lastWordsOnFailure =
        'The first copy was undone, and the pipeline does not exist. Run the same command to start again.';
  }).catch(giveUp);
}
