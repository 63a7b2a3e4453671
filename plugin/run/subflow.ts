import { randomUUID } from 'node:crypto';
import { Failure } from '../../runner/errors.js';
import type { Data } from '../flow/checker.js';
import { resolveInputs } from '../flow/inputs.js';
import type { Flow } from '../flow/model.js';
import { type ExecutionContext, maskSecretInputs, valuesOf } from './execution-scope.js';
import { EVERYTHING } from './selection.js';
import { takeSlot } from './slots.js';
import type { State } from './task-run.js';

/** Gives a subflow an execution of its own, within its own concurrency limit. `start` runs its tasks. */
export async function runSubflow(
  caller: ExecutionContext,
  flow: Flow,
  given: Data,
  label: string,
  stop: AbortSignal,
  start: (context: ExecutionContext) => Promise<State>,
): Promise<{ id: string; state: State }> {
  const { log, scope } = caller;
  if (flow.fields.disabled)
    throw new Failure('CONFIGURATION', `The flow ${flow.id} is disabled. Remove "disabled" to run it.`);
  const inputs = resolveInputs(
    flow.inputs,
    Object.fromEntries(Object.entries(given).filter(([, item]) => item !== null)),
  );
  maskSecretInputs(flow, inputs, log);
  const release = await takeSlot(flow, log, stop);
  if (!release) throw new Failure('TASK_FAILED', `The flow ${flow.id} was cancelled by its concurrency limit.`);
  const id = randomUUID();
  const own = { flow, executionId: id, selection: EVERYTHING, prefix: `${label}/` };
  const state = await start({
    ...caller,
    ...own,
    scope: { ...scope, values: valuesOf(flow, inputs, id, Date.now()) },
  }).finally(() => release().catch(() => {}));
  return { id, state };
}
