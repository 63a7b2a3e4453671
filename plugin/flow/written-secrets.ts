import { asTyped, fieldsOf, variableOf } from '../../runner/job/fields.js';
import { JOB_KINDS } from '../../runner/job/kinds.js';
import type { Data } from './checker.js';
import type { Problem } from './document.js';
import { isTemplated } from './expression.js';
import { asVariables, withSecretsInEnvironment } from './job-settings.js';
import { type Flow, type Task, allTasks, childrenOf } from './model.js';

const SECRET_VARIABLES = JOB_KINDS.flatMap(({ schema }) =>
  fieldsOf(schema).flatMap(([name, { secret, inert }]) => (secret && !inert ? variableOf(name) : [])),
);
const PASSWORD_IN_ADDRESS = /^\w+:\/\/[^:/@]*:(?!\{\{)(.+)@|\b(?:password|pwd)\s*=\s*(?!['"]?\{\{)([^;&\s]+)/i;
const WHOLE_REFERENCE = /^\{\{\s*(vars|inputs)\.(\w+)\s*\}\}$/;

function variablesOf(task: Task): Data {
  if (task.kind === 'job') return asVariables(task.properties);
  return (
    (task.kind === 'docker' &&
      Array.isArray(task.properties.commands) &&
      withSecretsInEnvironment(task.properties).env) ||
    {}
  );
}

/** Passwords that stand in the flow's own text: in a task, or in the variable or the input's default that it uses. */
export function writtenPasswords(flow: Flow): (Problem & { password: string })[] {
  const written = {
    vars: flow.variables,
    inputs: Object.fromEntries(flow.inputs.map(({ id, defaults }) => [id, defaults])),
  };
  return allTasks(childrenOf(flow)).flatMap((task) =>
    Object.entries(variablesOf(task)).flatMap(([variable, value]) => {
      if (!SECRET_VARIABLES.includes(variable)) return [];
      const [, root, name] = WHOLE_REFERENCE.exec(asTyped(value)) ?? [];
      const text = asTyped((root ? written[root as keyof typeof written][name] : value) ?? '');
      const [, inUrl, inString] = PASSWORD_IN_ADDRESS.exec(text) ?? [];
      const password = variable.endsWith('PASSWORD') ? !isTemplated(text) && text : (inUrl ?? inString);
      const message = `Task ${task.id} has a password in plain text. Write {{ secret('NAME') }} in its place.`;
      return password ? { path: task.path, message, password } : [];
    }),
  );
}
