#!/usr/bin/env node
import { createRequire } from 'node:module';
import { EXIT_CODES, Failure, messageOf } from '../errors.js';
import { Log } from '../log/log.js';
import { COMMANDS } from './commands.js';
import { readFlags, showHelp } from './flags.js';

const { version } = createRequire(import.meta.url)('../../../package.json') as { version: string };

function stopOnSignals(): AbortSignal {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.once(signal, () => stop.abort(new Failure(`Stopped by ${signal}.`)));
  }
  return stop.signal;
}

function reportFailure(log: Log, error: unknown): number {
  const kind = error instanceof Failure ? error.kind : 'failed';
  const cause = error instanceof Failure ? error.message : `Unexpected fault, please report it: ${messageOf(error)}`;
  if (!(error instanceof Failure) && error instanceof Error) log.debug(error.stack ?? '');
  log.error(`Message : ${cause}`);
  log.error(kind === 'usage' ? 'Failed parsing parameters' : 'Failed Load');
  return EXIT_CODES[kind];
}

async function main(argv: string[], log: Log): Promise<void> {
  const named = COMMANDS.find(({ name }) => name === argv[0]?.toLowerCase());
  const command = named ?? COMMANDS[0];
  const args = named ? argv.slice(1) : argv;
  if (args.some((arg) => /^(--help|-h|-\?)$/i.test(arg)) || argv[0] === 'help') return showHelp(command);
  if (args.some((arg) => /^--version$/i.test(arg))) return void process.stdout.write(`rowferry ${version}\n`);

  const invocation = command.parse(readFlags(command, args, process.env));
  log.configure(invocation.settings);
  if (!invocation.settings.noBanner)
    log.info(`rowferry Version : ${version} - Node ${process.version} ${process.arch}`);
  await invocation.run(log, stopOnSignals());
}

const log = new Log();
process.on('uncaughtException', (error) => process.exit(reportFailure(log, error)));
try {
  await main(process.argv.slice(2), log);
} catch (error) {
  process.exitCode = reportFailure(log, error);
}
