import type { Data } from '../flow/checker.js';
import type { Problem } from '../flow/document.js';
import { isTemplated } from '../flow/expression.js';
import { asVariables } from '../flow/job-settings.js';
import { type Flow, type Task, tasksIn } from '../flow/model.js';
import { isSharded, shardNumbers } from '../flow/shards.js';

/*
 * A sharded task becomes a Dag. Its steps are all that Dag's own children, so the id of their parent's task run is one
 * that they share, and that no other task or iteration has. Kestra 2 gives all iterations one execution id.
 */

export const SHARDED_KEY = '{{ execution.id }}/{{ taskrun.parentId }}';

/** The publishing step has the task's own id, so that its outputs are where later tasks look. */
export const outerId = (task: Task): string => (isSharded(task) ? `${task.id}-steps` : task.id);

const planId = ({ id }: Task): string => `${id}-plan`;
const shardIds = ({ id, properties }: Task): string[] =>
  shardNumbers((properties as Data).shards).map((shard) => `${id}-shard-${shard}`);

export function shardProblems(flow: Flow): Problem[] {
  const tasks = tasksIn(flow);
  const ids = new Set(tasks.map(({ id }) => id));
  return tasks.filter(isSharded).flatMap((task) => {
    const path = [...task.path, 'shards'];
    if (isTemplated((task.properties as Data).shards))
      return { path, message: 'For Kestra, "shards" takes a number and no expression, as each shard becomes a task.' };
    const taken = [outerId(task), planId(task), ...shardIds(task)].find((id) => ids.has(id));
    return taken ? { path, message: `In Kestra, "shards" needs the id ${taken}. Rename the task that has it.` } : [];
  });
}

/** `common` are the fields that every task has, and `container` is what the transfer would be without shards. */
export function shardedDag(task: Task, common: Data, container: Data): Data {
  const { description, runIf, disabled, allowFailure, ...ofEachStep } = common;
  const step = (id: string, command: string, settings: Data = {}): Data => ({
    id,
    type: container.type,
    ...ofEachStep,
    ...container,
    commands: [command],
    env: { ...(container.env as Data), ...asVariables(settings) },
  });
  const shards = shardIds(task);
  return {
    id: outerId(task),
    type: 'io.kestra.plugin.core.flow.Dag',
    ...{ description, runIf, disabled, allowFailure },
    tasks: [
      { task: step(planId(task), 'plan') },
      ...shards.map((id, shard) => ({ task: step(id, 'load', { shard: String(shard) }), dependsOn: [planId(task)] })),
      { task: step(task.id, 'publish'), dependsOn: shards },
    ],
  };
}
