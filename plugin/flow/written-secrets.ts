import { asTyped, JOB_KINDS } from '../../runner/job/index.js';
import type { Data } from './checker.js';
import type { Problem } from './document.js';
import { isTemplated } from './expression.js';
import { asVariables, propertiesOf, settingsOf, variableFor, withSecretsInEnvironment } from './job-settings.js';
import { type Flow, type Task, tasksIn } from './model.js';

const SECRET_VARIABLES = JOB_KINDS.flatMap((kind) =>
  propertiesOf(kind).flatMap(([name, { secret }]) => (secret ? variableFor(name) : [])),
);
const PASSWORD_IN_ADDRESS =
  /\w:\/\/[^:/@]*:(?!\{\{)(?!\d+[/?])(.+)@|(?:password|passwd|pwd|psw|token|secret)\s*=\s*(?!['"]?\{\{)([^;&\s]+)/i;
const REFERENCE = /\{\{\s*(vars|inputs)(?:\.|\[['"])([\w-]+)(?:['"]\])?\s*\}\}/g;

function variablesOf(task: Task): Data {
  if (task.kind === 'job') return asVariables(settingsOf(task));
  return (
    (task.kind === 'docker' &&
      Array.isArray(task.properties.commands) &&
      withSecretsInEnvironment(task.properties).env) ||
    {}
  );
}

/**
 * Finds the passwords in the flow's own text: in a task, or in a variable, a default or a trigger's input that a task
 * uses.
 */
export function writtenPasswords(flow: Flow): (Problem & { password: string })[] {
  const defaults = Object.fromEntries(flow.inputs.map(({ id, defaults }) => [id, defaults]));
  const inputSets = [defaults, ...flow.schedules.map(({ inputs }) => ({ ...defaults, ...inputs }))];
  const spelledOut = (value: unknown, inputs: Data): string =>
    asTyped(value).replace(REFERENCE, (whole, root: string, name: string) =>
      asTyped((root === 'vars' ? flow.variables : inputs)[name] ?? whole),
    );
  return tasksIn(flow).flatMap((task) =>
    Object.entries(variablesOf(task))
      .filter(([variable]) => SECRET_VARIABLES.includes(variable))
      .flatMap(([variable, value]) =>
        inputSets.flatMap((inputs) => {
          const text = spelledOut(value, inputs);
          const [, inUrl, inString] = PASSWORD_IN_ADDRESS.exec(text) ?? [];
          const password = /PASSWORD$|^AWS_/.test(variable) ? !isTemplated(text) && text : (inUrl ?? inString);
          const message = `Task ${task.id} has a password in plain text. Write {{ secret('NAME') }} in its place.`;
          return password ? { path: task.path, message, password } : [];
        }),
      ),
  );
}
