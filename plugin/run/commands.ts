import { shorten } from '../../runner/errors.js';
import type { LineListener } from '../executors/executor.js';
import { inheritedVariables, runProgram } from '../executors/program.js';
import type { Data } from '../flow/checker.js';
import { folderOf } from '../flow/data-paths.js';
import type { ShellCommands } from '../flow/model.js';
import { renderDeep } from '../flow/render.js';
import { commandLineOf, imageOf, withValuesInEnvironment } from '../flow/shell-script.js';
import type { Attempt, Outcome } from './attempt.js';
import { outputsInFrame } from './observe.js';
import { maskerFor } from './printed-secrets.js';
import { checkVariable, variablesOf } from './variables.js';

const QUOTED_LINE_LENGTH = 300;

export async function runCommands(
  written: ShellCommands,
  { flow, runners, scope, log, stop }: Attempt,
): Promise<Outcome> {
  const shell = renderDeep(withValuesInEnvironment(written), scope);
  const commands = commandLineOf(shell);
  const containerImage = imageOf(shell);
  const own = variablesOf(shell.env);
  for (const [name, text] of Object.entries(own)) checkVariable(name, text, 'Pass a file instead.');
  checkVariable('commands', commands.at(-1)!, 'Put the script in a file.');
  const env = containerImage ? own : { ...inheritedVariables(), ...own };
  const mask = maskerFor(log, env);
  const vars: Data = {};
  let lastOnStderr = '';
  const onLine: LineListener = (line, stream) => {
    const outputs = outputsInFrame(line);
    if (outputs) return void Object.assign(vars, outputs);
    if (line.trim() === '') return;
    if (stream === 'stdout') log.info(mask(line));
    else {
      lastOnStderr = mask(line);
      log.warn(lastOnStderr);
    }
  };
  const exitCode = containerImage
    ? await (await runners.containers()).runContainer({ containerImage, entryPoint: [''], commands, env }, onLine, stop)
    : await runProgram(commands, env, folderOf(flow), onLine, stop);
  const detail = lastOnStderr && ` Its last line on stderr was: ${shorten(lastOnStderr, QUOTED_LINE_LENGTH)}`;
  // A script that is stopped may end with 0, through a trap or because only its background jobs were left.
  const error = exitCode === 0 && !stop.aborted ? undefined : `It ended with exit code ${exitCode}.${detail}`;
  return { exitCode, vars: {}, outputs: { vars, exitCode }, chunks: [], error };
}
