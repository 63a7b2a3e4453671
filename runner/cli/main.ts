import { createRequire } from 'node:module';
import { findFlag, runShape } from '../job/index.js';
import { Log, runProcess } from '../log/index.js';
import { COMMANDS, impliedCommand } from './commands.js';
import { logFormatIn, readInvocation } from './flags.js';
import { hideSecrets } from './hide-secrets.js';
import { unknownCommand } from './usage-errors.js';

const { version } = createRequire(import.meta.url)('../../../package.json') as { version: string };

const typed = process.argv.slice(2);
const argv = typed[0] === 'help' ? [...typed.slice(1, 2), '--help'] : typed;
const named = COMMANDS.find(({ name }) => name === argv[0]?.toLowerCase());
const command = named ?? impliedCommand(argv);

export const finished = runProcess(Log.to(1), command.failure, async (log, stop) => {
  hideSecrets(command.schema, typed, log.redactor);
  const args = named ? argv.slice(1) : argv;
  if (command.actions?.includes(args[0]?.toLowerCase())) args[0] = `--action=${args[0]}`;
  // Among FastBCP's other flags, -h is --noheader.
  const help = args.length > 1 && findFlag(command.schema, '-h') ? /^(--help|-\?)$/i : /^(--help|-h|-\?)$/i;
  if (args.some((arg) => help.test(arg))) return (await import('./help.js')).showHelp(command);
  if (args.some((arg) => /^--version$/i.test(arg))) return void process.stdout.write(`rowferry ${version}\n`);

  const logFormat = runShape.logFormat.safeParse(logFormatIn(args, process.env)).data ?? 'text';
  log.configure({ logLevel: 'information', logFormat });
  if (!named && /^\w+$/.test(argv[0] ?? '')) throw unknownCommand(argv[0]);
  const invocation = readInvocation(command, args, process.env);
  log.configure(invocation.settings);
  if (!invocation.settings.noBanner)
    log.info(`rowferry Version : ${version} - Node ${process.version} ${process.arch}`);
  await invocation.run(log, stop);
});
