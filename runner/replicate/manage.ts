import { Failure } from '../errors.js';
import { logFigures, logOutput } from '../log/index.js';
import { displayName } from '../sql/index.js';
import type { PipelineContext } from './connect.js';

/* The `status` and `drop` actions, which apply no changes. */

export function unknownPipeline({ job }: PipelineContext): Failure {
  return new Failure('NOT_FOUND', `The target has no pipeline ${job.name}. Check --name, --target and --workschema.`, {
    side: 'target',
  });
}

/** Reports the pipeline's state, and fails if the pipeline cannot go on. */
export async function status(context: PipelineContext): Promise<void> {
  const { stored, changes, log } = context;
  if (!stored) throw unknownPipeline(context);
  const { definition } = stored;
  // A copy of all tables starts the log afresh, so the stored position only counts while some table is not stale.
  const checkpoint = definition.tables.some(({ stale }) => !stale) ? stored.checkpoint : undefined;
  const report = (table: string, state: string): void =>
    log.summary(log.redactor.mask(`Table ${table} : ${state}`), { table });
  for (const { name, stale } of definition.tables)
    report(displayName(name), stale ? `${stale}, and is to be copied again` : 'followed');
  for (const name of definition.pending) report(displayName(name), 'not yet copied');
  const { behindBytes, retainedBytes, running, lost } = await changes.status(checkpoint?.position);
  log.summary(`Running : ${running}`);
  if (checkpoint) logOutput(log, 'position', checkpoint.position);
  if (checkpoint?.committedMs) log.summary(`Last applied change : ${new Date(checkpoint.committedMs).toISOString()}`);
  if (lost) throw new Failure('LOG_LOST', lost, { side: 'source' });
  logFigures(log, { behindBytes: checkpoint && behindBytes, retainedBytes });
}

/**
 * The source is cleaned up first. Otherwise a failure could leave it keeping its log for a pipeline that no target
 * knows.
 */
export async function drop(context: PipelineContext): Promise<void> {
  const { job, stored, changes, sink, log } = context;
  const isElsewhere = stored && stored.definition.origin !== changes.origin;
  if (!stored && !job.force) {
    const advice = 'If no other target needs what the source keeps under that name, add --force.';
    throw new Failure('STATE_MISMATCH', `${unknownPipeline(context).message} ${advice}`, { side: 'target' });
  }
  if (isElsewhere && !job.force) {
    throw new Failure(
      'STATE_MISMATCH',
      `The pipeline ${job.name} of this target reads another source database, which would go on keeping its log. Check --source. If that database is gone, add --force.`,
      { side: 'target' },
    );
  }
  if (isElsewhere) log.warn('The pipeline read another source database, which may still keep its log for it');
  else await changes.drop();
  await sink.forget();
  log.summary(`Dropped the pipeline ${job.name}. The target's tables stay as they are`);
}
