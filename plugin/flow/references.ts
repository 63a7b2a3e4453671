import { Info } from 'luxon';
import { quoted } from '../../runner/errors.js';
import { didYouMean } from '../../runner/job/index.js';
import { OUTPUT_NAMES } from '../../runner/log/index.js';
import type { Checker } from './checker.js';
import { type Expression, expressionsIn, keyOf, type Path, stringsIn, Unsupported } from './expression.js';
import { allTasks, type Flow, isGroup, type Task, tasksIn } from './model.js';
import { parseTemplate } from './parse-template.js';

/** What Kestra's Docker task outputs. */
const TASK_OUTPUTS = ['vars', 'exitCode', 'outputFiles', 'taskRunner'];

/** What Kestra's other tasks output, where rowferry runs them. */
const CORE_OUTPUTS: Partial<Record<Task['kind'], string[]>> = {
  http: ['code', 'body', 'headers', 'uri'],
  shell: ['vars', 'exitCode'],
  subflow: ['executionId', 'state'],
  if: ['evaluationResult'],
};

/** The strings of a task that are rendered, with their paths from the task. */
function templatesOf(task: Task): [string, Path][] {
  return stringsIn({ runIf: task.common.runIf, ...(task.kind !== 'foreign' && task.properties) });
}

/** This throws on a flow that has expressions which only Kestra can evaluate. */
function expressionsOf(task: Task): Expression[] {
  return templatesOf(task).flatMap(([text]) => expressionsIn(parseTemplate(text)));
}

/** The ids of the tasks whose outputs this task reads. */
export function outputsUsedBy(task: Task): string[] {
  return expressionsOf(task).flatMap(
    (used) => (used.kind === 'path' && used.root === 'outputs' && keyOf(used.keys[0])) || [],
  );
}

export function secretsUsedBy(tasks: Task[]): string[] {
  const expressions = tasks.flatMap(expressionsOf);
  return [...new Set(expressions.flatMap((expression) => (expression.kind === 'secret' ? expression.name : [])))];
}

export function unknownZone(zone: string): string {
  return `Unknown time zone ${quoted(zone)}.${didYouMean(zone, Intl.supportedValuesOf('timeZone'))}`;
}

/** Finds expressions that we cannot evaluate, and names that the flow does not have. */
export function checkReferences(checker: Checker, flow: Omit<Flow, 'kestraOnly'>): void {
  const tasks = tasksIn(flow);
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
  const dags = tasks.filter(({ kind }) => kind === 'dag' || kind === 'foreign').map((dag) => allTasks([dag]));
  /** An output that can never exist is an error even before `??`, since every run would silently take the fallback. */
  const checkOutput = (task: Task, producer: Task, [part, output]: (string | undefined)[], path: Path): void => {
    const inAnyOrder = looped.has(producer) || dags.some((dag) => dag.includes(task) && dag.includes(producer));
    if (!inAnyOrder && tasks.indexOf(producer) >= tasks.indexOf(task)) {
      checker.error(path, `${quoted(producer.id)} has no outputs yet when ${quoted(task.id)} runs. Put it earlier.`);
    }
    if (looped.has(producer) || part === undefined) return;
    const offered = CORE_OUTPUTS[producer.kind];
    if (offered?.includes(part) === false)
      checker.onlyKestra(path, `The output ${quoted(part)} of ${producer.id}`, didYouMean(part, offered));
    if (producer.kind !== 'job') return;
    if (!TASK_OUTPUTS.includes(part)) checker.error(path, `Write outputs.${producer.id}.vars.${part}, with "vars".`);
    else if (part === 'vars' && output !== undefined && !OUTPUT_NAMES.includes(output)) {
      checker.error(path, `No task outputs ${quoted(output)}.${didYouMean(output, OUTPUT_NAMES)}`);
    }
  };
  const check = (task: Task, expression: Expression, path: Path): void => {
    if ('zone' in expression && !Info.normalizeZone(expression.zone).isValid)
      checker.error(path, unknownZone(expression.zone));
    if (expression.kind !== 'path') return;
    const { root, keys } = expression;
    const name = keyOf(keys[0]);
    if (root === 'taskrun' && !looped.has(task)) checker.error(path, 'taskrun.value exists only inside a ForEach.');
    const producer = root === 'outputs' && tasks.find(({ id }) => id === name);
    if (producer) return checkOutput(task, producer, keys.slice(1).map(keyOf), path);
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
        checker.unsupported(path, error);
      }
    }
  }
}
