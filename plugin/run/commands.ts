import { shorten } from '../../runner/errors.js';
import { asTyped } from '../../runner/job/index.js';
import type { LineListener } from '../executors/executor.js';
import { runProgram } from '../executors/program.js';
import type { Data } from '../flow/checker.js';
import { folderOf } from '../flow/data-paths.js';
import type { ShellCommands } from '../flow/model.js';
import { renderDeep } from '../flow/render.js';
import { commandLineOf, imageOf, withValuesInEnvironment } from '../flow/shell-script.js';
import type { Attempt, Outcome } from './attempt.js';
import { outputsInFrame } from './observe.js';
import { checkVariable } from './variables.js';

const QUOTED_LINE_LENGTH = 300;

export async function runCommands(
  written: ShellCommands,
  { flow, runners, scope, log, stop }: Attempt,
): Promise<Outcome> {
  const shell = renderDeep(withValuesInEnvironment(written), scope);
  const env = Object.fromEntries(Object.entries(shell.env ?? {}).map(([name, value]) => [name, asTyped(value ?? '')]));
  for (const [name, text] of Object.entries(env)) checkVariable(name, text, 'Pass a file instead.');
  const vars: Data = {};
  let complaint = '';
  const onLine: LineListener = (line, stream) => {
    const outputs = outputsInFrame(line);
    if (outputs) return void Object.assign(vars, outputs);
    if (line.trim() === '') return;
    if (stream === 'stderr') complaint = line;
    log[stream === 'stdout' ? 'info' : 'warn'](line);
  };
  const commands = commandLineOf(shell);
  const containerImage = imageOf(shell);
  const exitCode = containerImage
    ? await (await runners.containers()).runContainer({ containerImage, entryPoint: [''], commands, env }, onLine, stop)
    : await runProgram(commands, env, folderOf(flow), onLine, stop);
  const lastWords =
    complaint && ` Its last line on stderr was: ${shorten(log.redactor.mask(complaint), QUOTED_LINE_LENGTH)}`;
  const error = exitCode === 0 ? undefined : `It ended with exit code ${exitCode}.${lastWords}`;
  return { exitCode, vars: {}, outputs: { vars, exitCode }, chunks: [], error };
}
