import type { Data } from './checker.js';
import { isAuthors, Unsupported } from './expression.js';
import type { ShellCommands } from './model.js';
import { splitTemplate } from './parse-template.js';
import { PROCESS_RUNNER } from './shapes.js';

export const DEFAULT_INTERPRETER = ['/bin/sh', '-c'];
const DEFAULT_SHELL_IMAGE = 'ubuntu';

/** Follows a POSIX shell's quoting through a command, to tell how a variable is to be written at the point reached. */
class Quoting {
  /** The quotes and brackets that are open, innermost last. A comment counts as a quote that a line break closes. */
  readonly #open: string[] = [];
  /** After one of these, a variable might not be expanded, or its value might be evaluated. */
  #obstacle: string | undefined;

  read(text: string): void {
    for (const [mark] of text.matchAll(/\\(?=')|\\[^]?|\$?\(\(?|<<|\$'|(?<=^|[\s;&|(])#|['"`)\n]/g)) this.#meet(mark);
    if (/(?<!\\)(\\\\)*(\\|\$(\{[^}]*)?)$/.test(text) && this.#open.at(-1) !== "'") this.#obstacle ??= '\\, $ or ${';
  }

  #meet(mark: string): void {
    const inside = this.#open.at(-1);
    const escaped = this.#backslash && inside !== "'";
    this.#backslash = mark === '\\';
    if (escaped) return;
    if (inside === "'" || inside === '#') {
      if (mark.at(-1) === (inside === '#' ? '\n' : "'")) this.#open.pop();
    } else if (mark === '`' || mark === '$((' || (inside !== '"' && ['<<', '((', "$'"].includes(mark))) {
      this.#obstacle ??= mark;
    } else if (mark === (inside === '"' ? '"' : ')')) {
      this.#open.pop();
    } else if (mark === '$(' || (inside !== '"' && ['(', '"', "'", '#'].includes(mark))) {
      this.#open.push(mark);
    }
  }

  /** A backslash escapes a single quote everywhere but between single quotes. */
  #backslash = false;

  reference(variable: string): string {
    if (this.#obstacle) throw new Unsupported(`an expression after ${this.#obstacle} in a command`);
    const inside = this.#open.at(-1);
    return inside === '"' ? `\${${variable}}` : inside === "'" ? `'"\${${variable}}"'` : `"\${${variable}}"`;
  }
}

/**
 * Moves the expressions in the commands into variables, so that a value is one word that the shell never evaluates, and
 * a secret is in no list of processes. Only the flow's own variables are written into a command.
 */
export function withValuesInEnvironment(shell: ShellCommands): ShellCommands {
  const values: Data = {};
  const rewrite = (command: string): string => {
    const quoting = new Quoting();
    const parts = splitTemplate(command).map(({ source, expression }) => {
      if (!expression) quoting.read(source);
      if (!expression || isAuthors(expression)) return source;
      const variable = `FLOW_VALUE_${Object.keys(values).length + 1}`;
      values[variable] = source;
      return quoting.reference(variable);
    });
    return parts.join('');
  };
  const [beforeCommands, commands] = [shell.beforeCommands?.map(rewrite), shell.commands.map(rewrite)];
  const env = { ...shell.env, ...values };
  return { ...shell, commands, ...(beforeCommands && { beforeCommands }), ...(Object.keys(env).length > 0 && { env }) };
}

/** The program and its arguments. The commands are one script, which by default ends at the first that fails. */
export function commandLineOf({ interpreter, failFast, beforeCommands = [], commands }: ShellCommands): string[] {
  const script = [...(failFast === false ? [] : ['set -e']), ...beforeCommands, ...commands];
  return [...(interpreter ?? DEFAULT_INTERPRETER), script.join('\n')];
}

/** The commands run in a container if the task asks for an image or for Docker, and otherwise as a process. */
export function imageOf({ taskRunner, containerImage }: ShellCommands): string | undefined {
  if (taskRunner?.type === PROCESS_RUNNER) return undefined;
  return containerImage ?? (taskRunner && DEFAULT_SHELL_IMAGE);
}
