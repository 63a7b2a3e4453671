import { createHash } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { messageOf } from '../../runner/errors.js';
import { failureFields, type LogFields } from '../../runner/log/index.js';
import type { Data } from '../flow/checker.js';
import type { JobTask, LeafTask, Task } from '../flow/model.js';
import { renderDeep } from '../flow/render.js';
import { isSharded, shardNumbers } from '../flow/shards.js';
import type { Outcome, ShardedStep } from './attempt.js';
import type { ExecutionContext } from './execution-scope.js';
import { runLeaf } from './leaves.js';
import { delayAfter } from './retry.js';
import { closeRun, hasFailed, openRun, type Place, type State, type TaskRun, worstOf } from './task-run.js';
import { withTimeout } from './timeout.js';

/*
 * Runs a task without subtasks from its first attempt to its last, with its timeouts, its retries and any sharded
 * steps.
 */

/** A flow that is sized for a cluster must not swamp one machine. */
const MOST_SHARDS_AT_ONCE = Math.max(availableParallelism(), 4);
const MOST_EARLIER_ERRORS = 10;

/** How the last attempt at a task or a step ended. */
interface Ending {
  state: State;
  outputs: Data;
}

/** The key is stored in the target as a run id. A loop's value may be a secret, so only its digest goes in. */
function keyFor(executionId: string, { id }: Task, values: string[]): string {
  const iteration = createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 16);
  return [executionId, id, ...(values.length > 0 ? [iteration] : [])].join('/');
}

/**
 * Says why an attempt failed. If it was stopped, the reason for that comes first. The runner's own error follows if it
 * says more, such as that a commit is in doubt or which tables failed.
 */
function causeOf(error: string, failure: LogFields | undefined, stop: AbortSignal): Pick<Outcome, 'error' | 'failure'> {
  if (!stop.aborted) return { error, failure: failure ?? { code: 'TASK_FAILED' } };
  const reason = messageOf(stop.reason);
  if (!failure || failure.code === 'STOPPED' || error === reason)
    return { error: reason, failure: failureFields(stop.reason) };
  return { error: `${reason} ${error}`, failure };
}

async function runWithRetries(
  context: ExecutionContext,
  task: LeafTask,
  place: Place,
  run: TaskRun,
  step?: ShardedStep,
): Promise<Ending> {
  const { flow, runners, executionId, scope, selection } = context;
  const key = keyFor(executionId, task, place.values);
  const log = context.log.about(run.label, { task: run.label });
  for (;;) {
    if (run.error && run.attempts <= MOST_EARLIER_ERRORS)
      run.earlierErrors.push(`Attempt ${run.attempts} failed: ${run.error}`);
    run.error = undefined;
    run.attempts++;
    const outcome = await withTimeout(task.common.timeout, place.stop, async (stop): Promise<Outcome> => {
      const attempt = { flow, runners, scope, key, run, step, onlyTables: selection.tablesOf(task), log, stop };
      const ended = await runLeaf(task, attempt).catch((error: unknown): Outcome => ({
        vars: {},
        chunks: [],
        error: messageOf(error),
        failure: failureFields(error),
      }));
      const cause = ended.error ? causeOf(ended.error, ended.failure, stop) : {};
      const error = cause.error && log.redactor.mask(cause.error);
      return { ...ended, ...cause, error, vars: JSON.parse(JSON.stringify({ ...ended.vars, error })) as Data };
    });
    // Later tasks get the outputs as they are: a masked value in a filter would pick other rows.
    Object.assign(run, log.redactor.maskDeep({ vars: outcome.vars, chunks: outcome.chunks, error: outcome.error }));
    run.failure = outcome.failure;
    const outputs = outcome.outputs ?? { vars: outcome.vars, exitCode: outcome.exitCode ?? null };
    if (!outcome.error)
      return { state: run.attempts > 1 && task.retry?.warningOnRetry ? 'WARNING' : 'SUCCESS', outputs };

    const delay = place.stop.aborted ? undefined : delayAfter(task.retry, run.attempts, Date.now() - run.startedAt);
    if (delay !== undefined) {
      log.warn(`Attempt ${run.attempts} failed, and the next is in ${Math.round(delay)} ms. ${outcome.error}`, {
        ...outcome.failure,
        retry: run.attempts,
        delayMs: Math.round(delay),
      });
      await sleep(delay, undefined, { signal: place.stop }).catch(() => {});
    }
    if (place.stop.aborted) return { state: 'KILLED', outputs };
    if (delay === undefined) return { state: 'FAILED', outputs };
  }
}

/**
 * The task ends as its publish step does, or as the first step that fails. Shards that have started by then are left to
 * finish.
 */
async function runSharded(context: ExecutionContext, task: JobTask, place: Place, run: TaskRun): Promise<Ending> {
  let decisive: (Ending & { name: string; own: TaskRun }) | undefined;
  const hasEnded = (): boolean => decisive !== undefined && hasFailed(decisive.state);
  const take = async (name: string, step: ShardedStep): Promise<void> => {
    if (hasEnded()) return;
    const own = openRun(task, { ...place, siblings: run.steps }, context.log);
    Object.assign(own, { label: `${own.label}/${name}`, isOpen: true });
    const ending: Ending = place.stop.aborted
      ? { state: 'KILLED', outputs: { vars: {}, exitCode: null } }
      : await runWithRetries(context, task, place, own, step);
    own.state = ending.state;
    closeRun(own, context.log);
    if (!hasEnded()) decisive = { ...ending, name, own };
  };
  run.attempts = 1;
  await take('plan', { command: 'plan' });
  // The plan step has already checked that the number of shards is valid.
  const shards = hasEnded() ? [] : shardNumbers(renderDeep(task.properties.shards, context.scope));
  await pLimit(MOST_SHARDS_AT_ONCE).map(shards, (shard) => take(`shard ${shard}`, { command: 'load', shard }));
  await take('publish', { command: 'publish' });
  const { name, own, outputs } = decisive!;
  Object.assign(run, { vars: own.vars, failure: own.failure, error: own.error && `In ${name}: ${own.error}` });
  return { state: worstOf(run.steps.map(({ state }) => state)), outputs };
}

export function runToEnd(context: ExecutionContext, task: LeafTask, place: Place, run: TaskRun): Promise<Ending> {
  return task.kind === 'job' && isSharded(task)
    ? runSharded(context, task, place, run)
    : runWithRetries(context, task, place, run);
}
