import type { ChangeLog, Position, TableName } from '../engines/api/index.js';
import { messageOf } from '../errors.js';
import type { ReplicateJob } from '../job/index.js';
import { failureFields, type Log } from '../log/index.js';
import { inScope } from '../runtime/index.js';
import { idOf } from '../sql/index.js';
import { openSource, openTarget, type PipelineContext } from './connect.js';
import type { Copy, WrittenTable } from './sink.js';

/*
 * The next run starts a failed copy from the beginning, so the run that failed removes what it created for the copy.
 * This only tidies up. After a kill, the stored pipeline lists the tables as not yet copied, and the next run replaces
 * them.
 */

const LONGEST_UNDO_MS = 60_000;

/** A copy that this run has begun, and how things stood before that. */
export interface UnfinishedCopy {
  /** The target did not know the pipeline before this run. */
  isFirst: boolean;
  /** The pipeline's tables that the source was set up to log, if it was set up at all. */
  retained: TableName[] | undefined;
  /** The position of the tables that are not being copied, if there are any. */
  from: Position | undefined;
  /** The copy of each attempt, as a lost connection starts a new one. */
  tries: Copy[];
  /** The target was told that the copy is complete, and may have stored that. */
  isInDoubt: boolean;
}

/** A later attempt finds the tables that an earlier one created, so the first record of each table counts. */
function writtenTablesOf({ tries }: UnfinishedCopy): WrittenTable[] {
  const writtenTables = tries.flatMap((copy) => copy.writtenTables()).reverse();
  return [...new Map(writtenTables.map((written) => [written.id, written])).values()];
}

/** Another process may have made the copy since, or the last commit of this run may have succeeded after all. */
function isComplete({ stored }: PipelineContext, { tries }: UnfinishedCopy): boolean {
  const copied = new Set(tries.at(-1)?.tables.map(({ name }) => idOf(name)));
  return stored?.definition.tables.some(({ name, stale }) => !stale && copied.has(idOf(name))) ?? false;
}

async function undoInSource(changes: ChangeLog, { retained, from }: UnfinishedCopy): Promise<void> {
  if (retained) await changes.retain(retained, from);
  else if (from === undefined) await changes.drop();
}

/**
 * Returns whether the pipeline has been removed. It stays if it has filled a table that it did not create, because it
 * has to remember that those rows are its own.
 */
async function undoInTarget({ sink }: PipelineContext, copy: UnfinishedCopy): Promise<boolean> {
  const writtenTables = writtenTablesOf(copy);
  await sink.remove(writtenTables.filter(({ isCreated }) => isCreated).map(({ destination }) => destination));
  if (!copy.isFirst || writtenTables.some(({ isCreated }) => !isCreated)) return false;
  await sink.forget();
  return true;
}

/**
 * Undoes the copy on new connections, which a stop signal does not end. It never fails, so that the copy's own error is
 * the one reported.
 */
export async function undoCopy(job: ReplicateJob, log: Log, copy: UnfinishedCopy): Promise<void> {
  const giveUp = (error: unknown): undefined =>
    void log.warn(`Not all that the failed copy made could be removed. ${messageOf(error)}`, failureFields(error));
  await inScope(AbortSignal.timeout(LONGEST_UNDO_MS), async (scope) => {
    const source = await openSource(job, scope, log);
    // The source must stop keeping its log even if the target is the cause of the failure.
    const context = await openTarget(source).catch(giveUp);
    if (context ? isComplete(context, copy) : copy.isInDoubt) return;
    await undoInSource(source.changes, copy);
    if (copy.from === undefined)
      log.lastWordsOnFailure = `The source keeps no log for the pipeline, and its next run starts the copy again. To give it up: rowferry replicate drop --name ${job.name}`;
    if (context && (await undoInTarget(context, copy)))
      log.lastWordsOnFailure =
        'The first copy was undone, and the pipeline does not exist. Run the same command to start again.';
  }).catch(giveUp);
}
