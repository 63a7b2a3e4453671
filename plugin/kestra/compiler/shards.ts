import type { Data } from '../../flow/checker.js';
import type { GroupTask, JobTask, Task } from '../../flow/model.js';
import { shardNumbers } from '../../flow/shards.js';
import { CORE, loopValuesAt, type Site } from './site.js';

/** One of the tasks that a sharded task becomes. `of` is that task's id. */
export type Step = JobTask & { step: { command: 'plan' | 'load' | 'publish'; shard?: number; of: string } };

export const isStep = (task: Task): task is Step => 'step' in task;

export const stepsGroupId = ({ id }: Task): string => `${id}-steps`;

/** The publishing step has the task's own id, so that its outputs are where later tasks look. */
export function stepIds({ id, properties }: Task): string[] {
  return [`${id}-plan`, ...shardNumbers((properties as Data).shards).map((shard) => `${id}-shard-${shard}`), id];
}

/** A run id that the steps share, and that no other task or iteration has. A loop's value may be a secret. */
export function sharedKey({ step }: Step, site: Site): string {
  const iteration = site.loops.length > 0 ? `/{{ [${loopValuesAt(site).join(', ')}] | toJson | sha1 }}` : '';
  return `{{ execution.id }}/${step.of}${iteration}`;
}

/** The task as a Sequential of its plan, its shards side by side, and its publishing. */
export function asSteps(task: JobTask, { compilation }: Site): GroupTask {
  const { description, runIf, disabled, allowFailure, allowWarning, ...ofEachStep } = task.common;
  const ids = stepIds(task);
  const steps = ids.map((id, i): Step => {
    const step =
      i === 0
        ? { command: 'plan' as const }
        : id === task.id
          ? { command: 'publish' as const }
          : { command: 'load' as const, shard: i - 1 };
    return { ...task, id, common: ofEachStep, step: { ...step, of: task.id } };
  });
  const group = { path: task.path, common: {}, properties: {}, errors: [], finally: [], dependsOn: {} };
  const id = compilation.freshId(`${task.id}-shards`);
  const shards: GroupTask = {
    ...group,
    id,
    kind: 'parallel',
    type: `${CORE}.flow.Parallel`,
    tasks: steps.slice(1, -1),
  };
  return {
    ...group,
    id: stepsGroupId(task),
    kind: 'sequential',
    type: `${CORE}.flow.Sequential`,
    common: { description, runIf, disabled, allowFailure, allowWarning },
    tasks: [steps[0], shards, steps.at(-1)!],
  };
}
