import { type Data, isData } from '../../flow/checker.js';
import { isTemplated } from '../../flow/expression.js';
import { type ForeignTask, type GroupTask, isGroup, type Task } from '../../flow/model.js';
import { isSharded } from '../../flow/shards.js';
import { compileCommands } from './commands.js';
import { commonFields } from './common-fields.js';
import { compileContainer } from './containers.js';
import { respelled } from './foreign-templates.js';
import { compileGroup } from './groups.js';
import { nativeJob, stockJob } from './jobs.js';
import { inOrder, type Node, sequence } from './outcomes.js';
import { compileRequest, typeKeepingSecrets } from './requests.js';
import { asSteps, isStep } from './shards.js';
import { inside, type Site } from './site.js';
import { condition, eachText, plainly, renderedOnce } from './templates.js';

/** A task that only Kestra knows stays as it is written, with the tasks inside it compiled. */
function compileForeign(task: ForeignTask, site: Site): Data {
  const within = { ...inside(site), underOutputs: true, onWorker: false };
  const restore = (value: unknown): unknown => {
    if (task.nested.includes(value as Task)) return compileTask(value as Task, within);
    if (Array.isArray(value)) {
      // A WorkingDirectory takes no group, and retries its tasks by itself.
      const isListOfTasks = task.nested.includes(value[0] as Task) && !task.type.endsWith('.WorkingDirectory');
      return isListOfTasks ? inOrder(value.map(restore) as Node[], site) : value.map(restore);
    }
    if (isData(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, restore(item)]));
    return typeof value === 'string' ? respelled(value, site) : value;
  };
  return restore(task.properties) as Data;
}

function ownProperties(task: Exclude<Task, GroupTask>, onExecutor: Site): Data {
  const site = { ...onExecutor, onWorker: true };
  switch (task.kind) {
    case 'job':
      return (site.compilation.options.native ? nativeJob : stockJob)(task, site);
    case 'docker':
      return compileContainer(task, site);
    case 'http':
      return compileRequest(task, site);
    case 'shell':
      return compileCommands(task.properties, site);
    case 'foreign':
      return compileForeign(task, site);
    case 'log': {
      const { message, level } = task.properties;
      const text = (item: unknown): string => renderedOnce(item, site, plainly);
      return { message: Array.isArray(message) ? message.map(text) : text(message), level: eachText(level, site) };
    }
    case 'fail': {
      const { condition: test, ...rest } = task.properties;
      return { condition: test === undefined ? undefined : condition(test, site), ...eachText(rest, site) };
    }
    case 'subflow': {
      const { inputs: all = {}, ...rest } = task.properties;
      const given = Object.entries(all).filter(([, value]) => value !== null);
      const inputs = given.map(([name, value]) => [name, renderedOnce(value, onExecutor)]);
      return {
        ...eachText(rest, onExecutor),
        inputs: inputs.length > 0 ? (Object.fromEntries(inputs) as Data) : undefined,
      };
    }
  }
}

function compileAsItIs(task: Task, site: Site): Node {
  if (isGroup(task)) return compileGroup(task, site, compileTask);
  if (task.kind === 'job' && isSharded(task) && !isStep(task))
    return compileGroup(asSteps(task, site), site, compileTask);
  return {
    id: task.id,
    type: typeKeepingSecrets(task, site),
    ...commonFields(task, site),
    ...ownProperties(task, site),
  };
}

export function compileTask(task: Task, around: Site): Node {
  const site = { ...around, path: task.path };
  const { allowFailure, allowWarning, runIf } = task.common;
  if (!allowFailure || !isTemplated(runIf)) return compileAsItIs(task, site);
  // Kestra does not allow the failure of a `runIf` that it cannot evaluate.
  return sequence(site.compilation.freshId(`${task.id}-allowed`), [compileAsItIs(task, inside(site))], {
    allowFailure,
    allowWarning,
  });
}
