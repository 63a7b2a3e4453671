import type { Data } from '../../flow/checker.js';
import type { ShellCommands } from '../../flow/model.js';
import { PROCESS_RUNNER } from '../../flow/shapes.js';
import { imageOf, withValuesInEnvironment } from '../../flow/shell-script.js';
import { environment, flaggedRunner } from './containers.js';
import type { Site } from './site.js';
import { eachText, renderedOnce } from './templates.js';

const PRIVATE = '(SECRET|KESTRA)_[A-Za-z0-9_]*';

/** A process inherits the worker's variables, which hold all of Kestra's secrets and its own passwords. */
function forgettingSecrets(env: Data): string {
  const kept = Object.keys(env).filter((name) => new RegExp(`^${PRIVATE}$`).test(name));
  return `unset $(env | sed -nE '${kept.map((name) => `/^${name}=/d; `).join('')}s/^(${PRIVATE})=.*/\\1/p')`;
}

/** Kestra's default is a container. Under `flow run`, commands that ask for none run on the machine itself. */
export function compileCommands(shell: ShellCommands, site: Site): Data {
  const { env, ...script } = withValuesInEnvironment(shell);
  const own = { ...eachText(script, site), env: env && environment(env, site) };
  const image = imageOf(shell);
  if (image) return { ...own, containerImage: renderedOnce(image, site), taskRunner: flaggedRunner(site).taskRunner };
  const beforeCommands = [forgettingSecrets(env ?? {}), ...(own.beforeCommands ?? [])];
  return { ...own, beforeCommands, taskRunner: { type: PROCESS_RUNNER } };
}
