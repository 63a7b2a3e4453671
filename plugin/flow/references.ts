import { Info } from 'luxon';
import { quoted } from '../../runner/errors.js';
import { type Checker, didYouMean } from './checker.js';
import {
  type Expression,
  type Path,
  Unsupported,
  expressionsIn,
  keyOf,
  parseTemplate,
  stringsIn,
} from './expression.js';
import { type Flow, type Task, allTasks, childrenOf, isGroup } from './model.js';

/** The strings of a task that are rendered, with their paths from the task. */
function templatesOf(task: Task): [string, Path][] {
  return stringsIn({ runIf: task.common.runIf, ...(task.kind !== 'foreign' && task.properties) });
}

/** Call it only on a flow with nothing that needs Kestra. */
export function secretsUsedBy(tasks: Task[]): string[] {
  const expressions = tasks.flatMap((task) =>
    templatesOf(task).flatMap(([text]) => expressionsIn(parseTemplate(text))),
  );
  return [...new Set(expressions.flatMap((expression) => (expression.kind === 'secret' ? expression.name : [])))];
}

export function unknownZone(zone: string): string {
  return `Unknown time zone ${quoted(zone)}.${didYouMean(zone, Intl.supportedValuesOf('timeZone'))}`;
}

/** Finds expressions that we cannot evaluate, and names that the flow does not have. */
export function checkReferences(checker: Checker, flow: Omit<Flow, 'kestraOnly'>): void {
  const tasks = allTasks(childrenOf(flow));
  const looped = new Set(
    allTasks(
      tasks.flatMap((task) =>
        task.kind === 'foreach' && isGroup(task) ? task.tasks : task.kind === 'foreign' ? task.nested : [],
      ),
    ),
  );
  const names: Record<string, string[]> = {
    inputs: flow.inputs.map(({ id }) => id),
    vars: Object.keys(flow.variables),
    outputs: tasks.map(({ id }) => id),
  };
  const check = (task: Task, expression: Expression, path: Path): void => {
    if (expression.kind === 'date' && !Info.normalizeZone(expression.zone).isValid)
      checker.error(path, unknownZone(expression.zone));
    if (expression.kind !== 'path') return;
    const { root, keys } = expression;
    const name = keyOf(keys[0]);
    if (root === 'taskrun' && !looped.has(task)) checker.error(path, 'taskrun.value exists only inside a ForEach.');
    if (name === undefined || !names[root] || names[root].includes(name)) return;
    checker.error(path, `${quoted(`${root}.${name}`)} does not exist.${didYouMean(name, names[root])}`);
  };
  for (const task of tasks) {
    for (const [text, within] of templatesOf(task)) {
      const path = [...task.path, ...within];
      try {
        for (const expression of expressionsIn(parseTemplate(text))) check(task, expression, path);
      } catch (error) {
        if (!(error instanceof Unsupported)) throw error;
        checker.onlyKestra(path, error.message[0].toUpperCase() + error.message.slice(1));
      }
    }
  }
}
