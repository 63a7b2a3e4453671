import type { Data } from './checker.js';
import { isFixedByFlow, Unsupported } from './expression.js';
import type { ShellCommands } from './model.js';
import { splitTemplate } from './parse-template.js';
import { PROCESS_RUNNER } from './shapes.js';

const DEFAULT_INTERPRETER = ['/bin/sh', '-c'];
const DEFAULT_SHELL_IMAGE = 'ubuntu';

/** Follows a POSIX shell's quoting through a script, to tell how a variable is to be written at the point reached. */
class Quoting {
  /** The quotes and brackets that are open, innermost last. A comment counts as a quote that a line break closes. */
  readonly #open: string[] = [];
  /** The last character that was read, or a plain letter if that one was escaped or quoted. */
  #before = '\n';
  /** After this mark, a variable might not be expanded, or its value might be evaluated. */
  #obstacle: string | undefined;

  read(text: string): void {
    for (const character of text) this.#before = this.#meet(character) ? character : 'x';
  }

  /** Returns whether the shell may give the character a meaning. */
  #meet(character: string): boolean {
    const inside = this.#open.at(-1);
    if (inside === "'" || inside === '#') {
      const closes = character === (inside === '#' ? '\n' : "'");
      if (closes) this.#open.pop();
      return closes;
    }
    if (this.#before === '\\') return false;
    const tail = this.#before + character;
    const unquoted = inside !== '"';
    if (character === '`') this.#obstacle ??= character;
    else if (unquoted && ['<<', '((', "$'"].includes(tail)) this.#obstacle ??= tail;
    else if (tail === '$(' || tail === '${') this.#open.push(character);
    else if (character === { '"': '"', '(': ')', '{': '}' }[inside ?? '']) this.#open.pop();
    else if (unquoted && (/["'(]/.test(character) || /^[\s;&|(]#$/.test(tail))) this.#open.push(character);
    return true;
  }

  reference(variable: string): string {
    const obstacle = this.#obstacle ?? (this.#open.includes('{') ? '${' : /[\\$]$/.exec(this.#before)?.[0]);
    if (obstacle) throw new Unsupported(`an expression after ${obstacle} in a command`);
    const inside = this.#open.at(-1);
    this.#before = 'x';
    return inside === '"' ? `\${${variable}}` : inside === "'" ? `'"\${${variable}}"'` : `"\${${variable}}"`;
  }
}

/**
 * Moves the expressions in the commands into variables, so that a value is one word that the shell never evaluates, and
 * a secret is in no list of processes. By default, only the flow's own variables are written into a command.
 */
export function withValuesInEnvironment(shell: ShellCommands, staysInCommand = isFixedByFlow): ShellCommands {
  const values: Data = {};
  const quoting = new Quoting();
  const rewrite = (command: string): string => {
    const parts = splitTemplate(command).map(({ source, expression }) => {
      if (!expression) quoting.read(source);
      if (!expression || staysInCommand(expression)) return source;
      const variable = `FLOW_VALUE_${Object.keys(values).length + 1}`;
      values[variable] = source;
      return quoting.reference(variable);
    });
    quoting.read('\n');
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
