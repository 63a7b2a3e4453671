import { mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { Failure, messageOf } from '../errors.js';
import type { MigrateJob } from '../job/index.js';
import type { Log } from '../log/index.js';

function fileNameFor({ redactor, runId }: Log): string {
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '_');
  const id = redactor.mask(runId).replace(/[^\w-]/g, '_');
  return `mig_${time}_${id.slice(0, 100)}.log`;
}

/** Copies the log to a file. A folder that cannot be written fails the run only if `--logdir` named it. */
export function startLogFile({ logDir, dryRun }: MigrateJob, log: Log): void {
  if (logDir?.toLowerCase() === 'none' || (dryRun && !logDir)) return;
  const path = join(logDir ?? '.', fileNameFor(log));
  try {
    if (logDir) mkdirSync(logDir, { recursive: true });
    log.copyTo(openSync(path, 'a'));
    log.info(`Log File : ${path}`);
  } catch (error) {
    if (logDir)
      throw new Failure('CONFIGURATION', `Cannot write to --logdir: ${messageOf(error)}.`, {}, { cause: error });
    log.info('There is no log file, as the working directory cannot be written. --logdir names another');
  }
}
