import { loadEngine, resolveEndpoint, storeScheme, titleOf } from '../engines/index.js';
import { Failure } from '../errors.js';
import type { ReplicateJob } from '../job/index.js';
import { failureFields, type Log } from '../log/index.js';
import { openReadable, reportConnection, type Scope } from '../runtime/index.js';
import { openKeyValueSink } from './key-value/open.js';
import type { PipelineState } from './pipeline.js';
import { openRelationalSink } from './relational/sink.js';
import { withSettings } from './settings.js';
import type { Sink, SinkContext } from './sink.js';

/** The source takes a moment to release the locks of a process that was killed, so a claim waits this long. */
const CLAIM_MS = 5000;

/** A pipeline with both ends connected. */
export interface PipelineContext extends SinkContext {
  sink: Sink;
  stored: PipelineState | undefined;
}

/** Another connection holds the pipeline's lock on the source. */
export class PipelineBusy extends Failure {}

/** Connects to the source, and claims the pipeline there. */
export async function openSource(job: ReplicateJob, scope: Scope, log: Log): Promise<SinkContext> {
  const endpoint = await resolveEndpoint(job, 'source', log.redactor);
  const engine = await loadEngine(endpoint.engine);
  if (!engine.openLog) {
    throw new Failure(
      'USAGE',
      `${titleOf(endpoint.engine)} is not supported as the source of replicate. Use PostgreSQL, MySQL or MariaDB, or keep the copy fresh with transfer --loadmode Merge --watermark.`,
      { side: 'source' },
    );
  }
  const source = await openReadable(endpoint, scope);
  reportConnection(log, endpoint, source.session);
  const changes = await scope.own(engine.openLog(endpoint, job.name, scope.run));
  if (job.action !== 'status' && !(await changes.claim(Math.min(CLAIM_MS, endpoint.lockMs))))
    throw new PipelineBusy(
      'LOCK_TIMEOUT',
      `Another process is running the pipeline ${job.name}. Stop that one first.`,
      { side: 'source' },
    );
  return { job, source, changes, scope, log };
}

/** A forced `drop` does without damaged state, since the source's disk may be filling with the log that it frees. */
async function loadState(sink: Sink, { job, log }: SinkContext): Promise<PipelineState | undefined> {
  try {
    return await sink.load();
  } catch (error) {
    const isDamaged = error instanceof Failure && error.code === 'STATE_UNREADABLE';
    if (!isDamaged || job.action !== 'drop' || !job.force) throw error;
    log.warn("The pipeline's state is damaged, so it is dropped without being read", failureFields(error));
    return undefined;
  }
}

/** Connects to the target, and reads what it knows of the pipeline. */
export async function openTarget(context: SinkContext): Promise<PipelineContext> {
  const { job, changes } = context;
  const scheme = storeScheme(job.target);
  const sink = await (scheme ? openKeyValueSink(context, scheme) : openRelationalSink(context));
  const stored = await loadState(sink, context);
  if (stored && stored.definition.origin !== changes.origin && job.action !== 'drop') {
    throw new Failure(
      'CONFLICTING_SETTINGS',
      `The pipeline ${job.name} of this target reads another source database. Check --source, use another --name, or start again after rowferry replicate drop --force.`,
      { side: 'target' },
    );
  }
  if (stored) context.job = withSettings(job, stored.definition);
  return { ...context, sink, stored };
}
