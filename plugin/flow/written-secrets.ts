import { asTyped, JOB_KINDS } from '../../runner/job/index.js';
import type { Data } from './checker.js';
import { withSecretsInEnvironment } from './container-secrets.js';
import type { Problem } from './document.js';
import { isTemplated } from './expression.js';
import { asVariables, propertiesOf, settingsOf, variableFor } from './job-settings.js';
import { type Flow, type Task, tasksIn } from './model.js';

const SECRET_VARIABLES = JOB_KINDS.flatMap((kind) =>
  propertiesOf(kind).flatMap(([name, { secret }]) => (secret ? variableFor(name) : [])),
);
const PASSWORD_IN_ADDRESS =
  /\w:\/\/[^:/@]*:(?!\{\{)(?!\d+[/?])(.+)@|(?:password|passwd|pwd|psw|token|secret)\s*=\s*(?!['"]?\{\{)([^;&\s]+)/i;
const REFERENCE = /\{\{\s*(vars|inputs)(?:\.|\[['"])([\w-]+)(?:['"]\])?\s*\}\}/g;
export const SECRET_NAME = /(PASSWORD|_PWD|SECRET|SECRET_ACCESS_KEY|TOKEN|API[_-]?KEY|^AUTHORIZATION)$/i;

/** Whether the name of a variable or a header marks it as a secret. A switch such as `USE_TOKEN=true` is not one. */
export function isNamedAsSecret([name, value]: [string, unknown]): boolean {
  return SECRET_NAME.test(name) && !/^(true|false|yes|no|0|1|)$/i.test(asTyped(value ?? ''));
}

/** A setting that is a secret as a whole, or else is an address that may hold one. */
interface Sensitive {
  value: unknown;
  isWhole: boolean;
}

function ofRunner(variables: Data = {}): Sensitive[] {
  return Object.entries(variables)
    .filter(([name]) => SECRET_VARIABLES.includes(name))
    .map(([name, value]) => ({ value, isWhole: /PASSWORD$|^AWS_/.test(name) }));
}

function byName(settings: Data = {}): Sensitive[] {
  return Object.entries(settings)
    .filter(isNamedAsSecret)
    .map(([, value]) => ({ value, isWhole: true }));
}

function sensitiveIn(task: Task): Sensitive[] {
  if (task.kind === 'job') return ofRunner(asVariables(settingsOf(task)));
  if (task.kind === 'http') return [task.properties.headers, task.properties.options?.auth].flatMap(byName);
  if (task.kind === 'shell') return byName(task.properties.env);
  const isRunner = task.kind === 'docker' && Array.isArray(task.properties.commands);
  return isRunner ? ofRunner(withSecretsInEnvironment(task.properties).env) : [];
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
    sensitiveIn(task).flatMap(({ value, isWhole }) =>
      inputSets.flatMap((inputs) => {
        const text = spelledOut(value, inputs);
        const [, inUrl, inString] = PASSWORD_IN_ADDRESS.exec(text) ?? [];
        const password = isWhole ? !isTemplated(text) && text : (inUrl ?? inString);
        const message = `Task ${task.id} has a password in plain text. Write {{ secret('NAME') }} in its place.`;
        return password ? { path: task.path, message, password } : [];
      }),
    ),
  );
}
