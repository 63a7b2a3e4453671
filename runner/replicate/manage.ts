import { displayName } from '../sql/names.js';
import { Failure } from '../errors.js';
import { logJson } from '../log/summary.js';
import type { Session } from './session.js';

/* The actions that apply no changes. */

export function unknownPipeline({ job }: Session): Failure {
  return new Failure('NOT_FOUND', `The target has no pipeline ${job.name}. Check --name, --target and --workschema.`);
}

/** Fails if the pipeline cannot go on. */
export async function status(session: Session): Promise<void> {
  const { stored, changes, log } = session;
  if (!stored) throw unknownPipeline(session);
  const { pipeline } = stored;
  // A copy of all tables starts the log afresh.
  const progress = pipeline.tables.some(({ stale }) => !stale) ? stored.progress : undefined;
  const say = (line: string): void => log.summary(log.redactor.mask(line));
  for (const { name, stale } of pipeline.tables)
    say(`Table ${displayName(name)} : ${stale ? `${stale}, and is to be copied again` : 'followed'}`);
  for (const name of pipeline.pending) say(`Table ${displayName(name)} : not yet copied`);
  const { behindBytes, retainedBytes, running, lost } = await changes.status(progress?.position);
  log.summary(`Running : ${running}`);
  if (progress) logJson(log, 'Position', progress.position);
  if (progress?.committedMs) log.summary(`Last applied change : ${new Date(progress.committedMs).toISOString()}`);
  if (lost) throw new Failure('LOG_LOST', lost);
  if (progress) log.summary(`Log behind : ${behindBytes} bytes`);
  log.summary(`Log retained : ${retainedBytes} bytes`);
}

/** The source goes first: its log would otherwise be kept for a pipeline that nobody knows of. */
export async function drop(session: Session): Promise<void> {
  const { job, stored, changes, sink, log } = session;
  const isElsewhere = stored && stored.pipeline.origin !== changes.origin;
  if (!stored && !job.force) {
    const way = 'If no other target needs what the source keeps under that name, add --force.';
    throw new Failure('STATE_MISMATCH', `${unknownPipeline(session).message} ${way}`);
  }
  if (isElsewhere && !job.force) {
    throw new Failure(
      'STATE_MISMATCH',
      `The pipeline ${job.name} of this target reads another source database, which would go on keeping its log. Check --source. If that database is gone, add --force.`,
    );
  }
  if (isElsewhere) log.warn('The pipeline read another source database, which may still keep its log for it');
  else await changes.drop();
  await sink.forget();
  log.summary(`Dropped the pipeline ${job.name}. The target's tables stay as they are`);
}
