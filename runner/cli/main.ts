import { createRequire } from 'node:module';
import { runShape } from '../job/common.js';
import { findFlag } from '../job/fields.js';
import { runProcess } from '../log/exit.js';
import { Log } from '../log/log.js';
import { COMMANDS, impliedCommand } from './commands.js';
import { readFlags, showHelp } from './flags.js';

const { version } = createRequire(import.meta.url)('../../../package.json') as { version: string };

const argv = process.argv.slice(2);
const named = COMMANDS.find(({ name }) => name === argv[0]?.toLowerCase());
const command = named ?? impliedCommand(argv);

export const finished = runProcess(Log.to(1), command.failure, async (log, stop) => {
  const args = named ? argv.slice(1) : argv;
  if (command.actions?.includes(args[0]?.toLowerCase())) args[0] = `--action=${args[0]}`;
  // Among FastBCP's other flags, -h is --noheader.
  const help = args.length > 1 && findFlag(command.schema, '-h') ? /^(--help|-\?)$/i : /^(--help|-h|-\?)$/i;
  if (args.some((arg) => help.test(arg)) || argv[0] === 'help') return showHelp(command);
  if (args.some((arg) => /^--version$/i.test(arg))) return void process.stdout.write(`rowferry ${version}\n`);

  const flags = readFlags(command, args, process.env);
  // An orchestrator should hear of a wrong flag in its own format.
  log.configure({ logLevel: 'information', logFormat: runShape.logFormat.safeParse(flags.logFormat).data ?? 'text' });
  const invocation = command.parse(flags);
  log.configure(invocation.settings);
  if (!invocation.settings.noBanner)
    log.info(`rowferry Version : ${version} - Node ${process.version} ${process.arch}`);
  await invocation.run(log, stop);
});
