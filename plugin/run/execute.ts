import { Failure } from '../../runner/errors.js';
import type { Log } from '../../runner/log/index.js';
import type { ContainerOptions } from '../executors/container-options.js';
import type { DockerExecutor } from '../executors/docker.js';
import { processExecutor } from '../executors/process.js';
import type { Data } from '../flow/checker.js';
import { resolveInputs } from '../flow/inputs.js';
import type { Flow } from '../flow/model.js';
import { refuseKestraOnly } from '../flow/read-flow.js';
import { loadSecrets, type SecretSources } from '../flow/secrets.js';
import { maskSecretInputs, secretsNeeded, valuesOf } from './execution-scope.js';
import type { Execution } from './task-run.js';
import { Scheduler } from './scheduler.js';
import { EVERYTHING, select, type Selection } from './selection.js';
import { takeSlot } from './slots.js';

export interface RunOptions extends ContainerOptions, SecretSources {
  executor: 'process' | 'docker';
  inputs: Data;
  only?: string[];
  /** When a schedule fired, in ISO 8601. */
  triggerDate?: string;
}

interface Prepared {
  selection: Selection;
  inputs: Data;
  secrets: Map<string, string>;
}

/** Makes every check that can stop a flow before its first task. */
export async function prepare(flow: Flow, options: RunOptions, log: Log): Promise<Prepared> {
  refuseKestraOnly(flow);
  if (flow.fields.disabled) throw new Failure('CONFIGURATION', 'The flow is disabled. Remove "disabled" to run it.');
  const selection = options.only ? select(flow, options.only) : EVERYTHING;
  const inputs = resolveInputs(flow.inputs, options.inputs);
  const secrets = await loadSecrets([...new Set(secretsNeeded(flow, selection))], options);
  for (const secret of secrets.values()) log.redactor.add(secret);
  maskSecretInputs(flow, inputs, log);
  return { selection, inputs, secrets };
}

/** Runs a flow once, and notes in `execution` what becomes of it. */
export async function execute(
  flow: Flow,
  execution: Execution,
  options: RunOptions,
  log: Log,
  stop: AbortSignal,
): Promise<void> {
  const { selection, inputs, secrets } = await prepare(flow, options, log);
  const containers = async (): Promise<DockerExecutor> =>
    new (await import('../executors/docker.js')).DockerExecutor(options);
  const runners = {
    executor: options.executor === 'docker' ? await containers() : processExecutor,
    containers,
    image: options.image,
  };
  const release = await takeSlot(flow, log, stop);
  if (!release) {
    Object.assign(execution, {
      state: 'CANCELLED',
      error: 'The flow was at its concurrency limit.',
      endedAt: Date.now(),
    });
    return;
  }

  const { id, startedAt } = Object.assign(execution, { state: 'RUNNING', startedAt: Date.now() });
  const values = valuesOf(flow, inputs, id, startedAt, options.triggerDate);
  log.info(`Execution : ${id}`);
  const context = { flow, executionId: id, scope: { values, secrets }, runners, selection, log, prefix: '' };
  const scheduler = new Scheduler(context, execution.tasks);
  execution.state = await scheduler.runFlow(stop).finally(() => release().catch(() => {}));
  execution.endedAt = Date.now();
}
