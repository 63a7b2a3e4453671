import { mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import type { Endpoint } from '../connection/endpoint.js';
import { resolveEndpoint } from '../engines/resolve-endpoint.js';
import { Failure, messageOf, quoted } from '../errors.js';
import { readAuthFile } from '../job/auth-file.js';
import type { Side } from '../job/common.js';
import type { MigrateJob } from '../job/migrate.js';
import type { Log } from '../log/log.js';
import { readingEndpoint } from '../read/spec.js';
import { migrationSpecOf } from './spec.js';

/* Where a run's databases are, and where its log goes. */

export async function resolvePlaces(job: MigrateJob, log: Log): Promise<Partial<Record<Side | 'tracking', Endpoint>>> {
  const entryOf = job.auth ? await readAuthFile(job.auth) : undefined;
  const resolve = async (side: Side, id: string | undefined, own = true): Promise<Endpoint> => {
    if (!id) return resolveEndpoint(job, side, log.redactor);
    const { port, ...settings } = entryOf!(id);
    const fields = Object.entries(settings).flatMap(([suffix, value]) =>
      value === undefined ? [] : [[side + suffix, value]],
    );
    const base = own ? job : { lockTimeout: job.lockTimeout, stallTimeout: job.stallTimeout };
    const endpoint = await resolveEndpoint(
      { ...base, ...Object.fromEntries(fields) } as MigrateJob,
      side,
      log.redactor,
    );
    return port ? { ...endpoint, port, portGiven: true } : endpoint;
  };
  const tracking = job.migrationDbAuthId ? await resolve('target', job.migrationDbAuthId, false) : undefined;
  if (job.upgradeMigdb) return tracking ? { tracking } : { target: await resolve('target', job.targetDbAuthId) };
  const [source, target] = [await resolve('source', job.sourceDbAuthId), await resolve('target', job.targetDbAuthId)];
  if (job.targetDbName && job.targetDbName !== target.database) {
    throw new Failure(
      'CONFLICTING_SETTINGS',
      `--targetdbname is ${quoted(job.targetDbName)}, but the target's database is ${quoted(target.database ?? '')}.`,
    );
  }
  return { source: readingEndpoint(source, migrationSpecOf(job)), target, tracking };
}

const stamp = (): string => new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '_');

export function startLogFile({ logDir, dryRun }: MigrateJob, log: Log): void {
  if (logDir?.toLowerCase() === 'none' || (dryRun && !logDir)) return;
  const path = join(
    logDir ?? '.',
    `mig_${stamp()}_${log.redactor
      .mask(log.runId)
      .replace(/[^\w-]/g, '_')
      .slice(0, 100)}.log`,
  );
  try {
    if (logDir) mkdirSync(logDir, { recursive: true });
    log.copyTo(openSync(path, 'a'));
    log.info(`Log File : ${path}`);
  } catch (error) {
    if (logDir) throw new Failure('CONFIGURATION', `Cannot write to --logdir: ${messageOf(error)}.`);
    log.info('There is no log file, as the working directory cannot be written. --logdir names another');
  }
}
