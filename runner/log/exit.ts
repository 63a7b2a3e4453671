import { EXIT_CODES } from '../error-codes.js';
import { Failure, messageOf } from '../errors.js';
import type { Log } from './log.js';

/** What a file system answers when it is full, read-only, or lacks the path or the right. */
const FILE_FAULTS = ['ENOSPC', 'EDQUOT', 'EFBIG', 'EROFS', 'EIO', 'EACCES', 'ENOENT', 'ENOTDIR'];

/** These are faults of the machine, and nothing to report to the project. */
function explained(error: unknown): unknown {
  if (!(error instanceof Error) || error instanceof Failure) return error;
  const { code = '' } = error as NodeJS.ErrnoException;
  if (code === 'EPIPE') return new Failure('STOPPED', 'The program that was reading the output has closed it (EPIPE).');
  if (!FILE_FAULTS.includes(code)) return error;
  return new Failure(
    'FILE_ACCESS',
    `Cannot use a local file: ${error.message}. Check the free space, the path and its rights.`,
  );
}

function reportFailure(log: Log, thrown: unknown, closingWords: string): number {
  const error = explained(thrown);
  const kind = error instanceof Failure ? error.kind : 'failed';
  const cause = error instanceof Failure ? error.message : `Unexpected fault, please report it: ${messageOf(error)}`;
  if (!(error instanceof Failure) && error instanceof Error) log.debug(error.stack ?? '');
  log.error(`Message : ${cause}`);
  log.error(kind === 'usage' ? 'Failed parsing parameters' : closingWords);
  if (log.lastWordsOnFailure) log.error(log.lastWordsOnFailure);
  return EXIT_CODES[kind];
}

/** Runs a command as the whole process. The first signal asks it to stop; the second ends it. */
export async function runProcess(
  log: Log,
  closingWords: string,
  main: (log: Log, stop: AbortSignal) => Promise<void>,
): Promise<void> {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    const ask = (): void => {
      stop.abort(new Failure('STOPPED', `Stopped by ${signal}.`));
      // Not at once: proper-lockfile's listener ends the process if it finds itself alone.
      setImmediate(() => process.off(signal, ask));
    };
    process.on(signal, ask);
  }
  // A run that has committed by now still ends with 0, since a rerun would repeat it.
  log.broken.addEventListener('abort', () => stop.abort(log.broken.reason));
  // A flow that was killed cannot learn of a commit, so a rerun would repeat it.
  process.once('disconnect', () => stop.abort(new Failure('STOPPED', 'Stopped, as the flow that started it is gone.')));
  process.channel?.unref();
  process.on('uncaughtException', (error) => {
    const code = reportFailure(log, error, closingWords);
    log.close();
    process.exit(code);
  });
  try {
    await main(log, stop.signal);
  } catch (error) {
    process.exitCode = reportFailure(log, error, closingWords);
  }
  log.close();
}
