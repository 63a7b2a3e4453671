import type { Data } from '../../flow/checker.js';
import type { Problem } from '../../flow/document.js';
import { isTemplated } from '../../flow/expression.js';
import { type Flow, isGroup, type Task, tasksIn } from '../../flow/model.js';
import { isSharded } from '../../flow/shards.js';
import { HELPERS } from './helpers.js';
import { stepIds, stepsGroupId } from './shards.js';
import type { KestraOptions } from './site.js';

/** The types of input for which Kestra has each of these properties, or for which the compiler keeps its meaning. */
const INPUT_PROPERTIES = {
  values: ['SELECT', 'ENUM', 'MULTISELECT'],
  min: ['INT', 'FLOAT', 'DURATION'],
  max: ['INT', 'FLOAT', 'DURATION'],
  validator: ['STRING', 'SECRET', 'FLOAT', 'DATETIME'],
};
const NAMES_IN_CRON = /\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)\b/gi;

function shardProblems(task: Task, flow: Flow): Problem[] {
  const path = [...task.path, 'shards'];
  if (isTemplated((task.properties as Data).shards))
    return [{ path, message: 'For Kestra, "shards" takes a number and no expression, as each shard becomes a task.' }];
  const needed = [stepsGroupId(task), ...stepIds(task).slice(0, -1)];
  const taken = tasksIn(flow).find(({ id }) => needed.includes(id));
  return taken ? [{ path, message: `In Kestra, "shards" needs the id ${taken.id}. Rename the task that has it.` }] : [];
}

function taskProblems(task: Task, flow: Flow): Problem[] {
  if (isSharded(task)) return shardProblems(task, flow);
  if (task.common.timeout === undefined || !(isGroup(task) || task.kind === 'subflow')) return [];
  const message = `Kestra ignores the "timeout" of a ${task.type.split('.').at(-1)}. Give it to the tasks inside.`;
  return [{ path: [...task.path, 'timeout'], message }];
}

function inputProblems({ inputs }: Flow): Problem[] {
  return inputs.flatMap((input, i) =>
    Object.entries(INPUT_PROPERTIES)
      .filter(([name, types]) => name in input && !types.includes(input.type))
      .map(([name, types]) => ({
        path: ['inputs', i, name],
        message: `Kestra takes "${name}" only for an input of type ${types.join(', ')}. Change the type, or remove it.`,
      })),
  );
}

function cronProblems({ schedules }: Flow, isVersion2: boolean): Problem[] {
  return schedules.flatMap(({ cron, withSeconds, path }) => {
    const fields = cron.trim().replace(NAMES_IN_CRON, '1').split(/\s+/);
    const dayOfMonth = withSeconds ? 3 : 2;
    const isKnown = (field: string, i: number): boolean =>
      /^([\d*,/-]+|@\w+)$/.test(field) || (isVersion2 && i === dayOfMonth && field === 'L');
    const odd = fields.find((field, i) => !isKnown(field, i));
    const message = `Kestra's cron has no "${odd}". Use numbers, names, ranges and steps, and narrow the days with a runIf.`;
    return odd ? { path: [...path, 'cron'], message } : [];
  });
}

function workerGroupProblems(flow: Flow): Problem[] {
  const owners = [
    { path: [], fields: flow.fields },
    ...tasksIn(flow).map(({ path, common }) => ({ path, fields: common })),
    ...flow.schedules.map((schedule) => ({ path: schedule.path, fields: schedule })),
  ];
  const message = 'Kestra 2 has no "workerGroup". Remove it, or add --kestra-version 1.3.';
  return owners.flatMap(({ path, fields }) =>
    'workerGroup' in fields ? { path: [...path, 'workerGroup'], message } : [],
  );
}

/** What `flow run` takes, but Kestra would refuse or would give another meaning. */
export function kestraProblems(flow: Flow, version: KestraOptions['kestraVersion'] = '2'): Problem[] {
  const taken = {
    path: ['variables', HELPERS],
    message: `For Kestra, the variable ${HELPERS} is the compiler's. Rename it.`,
  };
  return [
    ...tasksIn(flow).flatMap((task) => taskProblems(task, flow)),
    ...inputProblems(flow),
    ...cronProblems(flow, version === '2'),
    ...(version === '2' ? workerGroupProblems(flow) : []),
    ...(HELPERS in flow.variables ? [taken] : []),
  ];
}
