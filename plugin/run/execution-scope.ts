import { asTyped } from '../../runner/job/index.js';
import type { Log } from '../../runner/log/index.js';
import type { Data } from '../flow/checker.js';
import { allTasks, type Flow, type Task, tasksIn } from '../flow/model.js';
import { secretsUsedBy } from '../flow/references.js';
import type { Scope } from '../flow/render.js';
import { withSubflows } from '../flow/subflows.js';
import type { Runners } from './attempt.js';
import { EVERYTHING, type Selection } from './selection.js';

/* What the tasks of one execution are given, whether a user or a Subflow task started it. */

export interface ExecutionContext {
  flow: Flow;
  executionId: string;
  scope: Scope;
  runners: Runners;
  selection: Selection;
  log: Log;
  /** In a subflow, each task's label starts with this, which names the task that called it. */
  prefix: string;
}

function tasksThatMayRun(flow: Flow, selection: Selection): Task[] {
  const tasks = tasksIn(flow);
  const disabled = new Set(allTasks(tasks.filter(({ common }) => common.disabled)));
  return tasks.filter((task) => selection.runs(task) && !disabled.has(task));
}

/** The subflows' secrets are included, so that a missing one stops the flow before its first task. */
export function secretsNeeded(flow: Flow, selection: Selection): string[] {
  const own = tasksThatMayRun(flow, selection);
  const called = own.flatMap((task) => (task.kind === 'subflow' && task.flow ? withSubflows(task.flow) : []));
  return secretsUsedBy([...own, ...[...new Set(called)].flatMap((subflow) => tasksThatMayRun(subflow, EVERYTHING))]);
}

export function maskSecretInputs(flow: Flow, inputs: Data, log: Log): void {
  for (const { id, type } of flow.inputs)
    if (type === 'SECRET' && inputs[id] !== null) log.redactor.add(asTyped(inputs[id]));
}

export function valuesOf(flow: Flow, inputs: Data, id: string, startedAt: number, triggerDate?: string): Data {
  return {
    inputs,
    vars: flow.variables,
    flow: { id: flow.id, namespace: flow.namespace },
    execution: { id, startDate: new Date(startedAt).toISOString() },
    trigger: triggerDate ? { date: triggerDate } : {},
  };
}
