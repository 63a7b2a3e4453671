import type { Data } from '../../flow/checker.js';
import { type Expression, isFixedByFlow } from '../../flow/expression.js';
import type { ShellCommands } from '../../flow/model.js';
import { imageOf, withValuesInEnvironment } from '../../flow/shell-script.js';
import { environment, flaggedRunner } from './containers.js';
import type { Compilation, Site } from './site.js';
import { eachText, renderedOnce } from './templates.js';

const PRIVATE = '(SECRET|KESTRA)_[A-Za-z0-9_]*';

/** A process inherits the worker's variables, which hold all of Kestra's secrets and its own passwords. */
function forgettingSecrets(env: Data): string {
  const kept = Object.keys(env).filter((name) => new RegExp(`^${PRIVATE}$`).test(name));
  return `unset $(env | sed -nE '${kept.map((name) => `/^${name}=/d; `).join('')}s/^(${PRIVATE})=.*/\\1/p')`;
}

/** Kestra fetches a file of its storage only if the address stands in the command itself. */
function namesStoredFile(expression: Expression, { flow, tasks }: Compilation): boolean {
  if (expression.kind !== 'path') return false;
  const [first, ...rest] = expression.keys.map((key) => (key.kind === 'literal' ? String(key.value) : ''));
  if (expression.root === 'inputs') return flow.inputs.some(({ id, type }) => id === first && type === 'FILE');
  const task = expression.root === 'outputs' ? tasks.get(first) : undefined;
  if (!task || rest.includes('vars')) return false;
  return rest.some((key) => key === 'outputFiles' || (task.kind === 'foreign' && /^uris?$/.test(key)));
}

/** A task that names neither an image nor a task runner is left to Kestra's default, which is a container. */
export function compileCommands(shell: ShellCommands, site: Site): Data {
  const { env, ...script } = withValuesInEnvironment(
    shell,
    (expression) => isFixedByFlow(expression) || namesStoredFile(expression, site.compilation),
  );
  const own = { ...eachText(script, site), env: env && environment(env, site) };
  const image = imageOf(shell);
  if (image) return { ...own, containerImage: renderedOnce(image, site), taskRunner: flaggedRunner(site).taskRunner };
  if (!shell.taskRunner) return own;
  return { ...own, beforeCommands: [forgettingSecrets(env ?? {}), ...(own.beforeCommands ?? [])] };
}
