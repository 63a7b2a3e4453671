import { CommanderError } from 'commander';
import { Failure } from '../../runner/errors.js';
import { secretsInText } from '../../runner/job/index.js';
import { failureFields, Log, MASK, runProcess, showAsCommandLine } from '../../runner/log/index.js';
import { InvalidFlow } from '../flow/read-flow.js';
import { flowCommand } from './program.js';

// Users redirect the output of `compile` and `history`, where an error would be lost, so their log goes to stderr.
const output = ['compile', 'history'].includes(process.argv[3]) ? 2 : 1;

await runProcess(Log.to(output), 'Failed Flow', async (log, stop) => {
  const args = process.argv.slice(2);
  for (const secret of args.flatMap(secretsInText)) log.redactor.add(secret);
  // Which inputs are secret is not known until the flow has been read, so all of their values are masked.
  const isInput = (i: number): boolean => args[i - 1] === '--input' || args[i].startsWith('--input=');
  showAsCommandLine(
    args.map((arg, i) =>
      isInput(i) ? arg.replace(/^((?:--input=)?[^=]*=)[^]*/, `$1${MASK}`) : log.redactor.mask(arg),
    ),
  );
  try {
    await flowCommand(log, stop).parseAsync(process.argv.slice(3), { from: 'user' });
  } catch (error) {
    if (error instanceof InvalidFlow && error.lines.length > 1)
      for (const line of error.lines) log.error(line, failureFields(error));
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return;
    const problem =
      error.code === 'commander.help'
        ? 'Name a command'
        : error.message.replace(/^error: |\.$/g, '').replace(/(unknown option '[^=']*)=[^]*'/, "$1'");
    throw new Failure('USAGE', `${problem.replace('\n', ' ')}. See rowferry flow --help.`);
  }
});
