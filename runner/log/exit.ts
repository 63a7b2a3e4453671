import { EXIT_CODES } from '../error-codes.js';
import { Failure, messageOf } from '../errors.js';
import { failureFields } from './fields.js';
import type { Log } from './log.js';

/** The errors of a file system that is full or read-only, or where the path or the right to it is missing. */
const FILE_FAULTS = ['ENOSPC', 'EDQUOT', 'EFBIG', 'EROFS', 'EIO', 'EACCES', 'ENOENT', 'ENOTDIR'];

/** Turns a fault of the machine into a failure, so that the user is not asked to report it as a fault of rowferry. */
function explained(error: unknown): unknown {
  if (!(error instanceof Error) || error instanceof Failure) return error;
  const { code = '' } = error as NodeJS.ErrnoException;
  if (code === 'EPIPE')
    return new Failure(
      'STOPPED',
      'The program that was reading the output has closed it (EPIPE).',
      {},
      { cause: error },
    );
  if (!FILE_FAULTS.includes(code)) return error;
  return new Failure(
    'FILE_ACCESS',
    `Cannot use a local file: ${error.message}. Check the free space, the path and its rights.`,
    {},
    { cause: error },
  );
}

function reportFailure(log: Log, thrown: unknown, closingWords: string): number {
  const error = explained(thrown);
  const kind = error instanceof Failure ? error.kind : 'failed';
  const cause = error instanceof Failure ? error.message : `Unexpected fault, please report it: ${messageOf(error)}`;
  if (!(error instanceof Failure) && error instanceof Error) log.debug(error.stack ?? '');
  const fields = failureFields(error);
  log.error(`Message : ${cause}`, fields);
  log.error(kind === 'usage' ? 'Failed parsing parameters' : closingWords, fields);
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
      // proper-lockfile ends the process if its listener is the only one, so ours stays until this signal is handled.
      setImmediate(() => process.off(signal, ask));
    };
    process.on(signal, ask);
  }
  // A broken log only asks the run to stop. A run that has already committed ends with 0, or a rerun would repeat it.
  log.broken.addEventListener('abort', () => stop.abort(log.broken.reason));
  // A flow that was killed would not learn of a commit, and its rerun would repeat the load. So the run stops too.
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
