import type { Endpoint } from '../connection/index.js';
import { resolveEndpoint } from '../engines/index.js';
import { Failure, quoted } from '../errors.js';
import { type MigrateJob, readAuthFile, type Side } from '../job/index.js';
import type { Log } from '../log/index.js';
import { readingEndpoint } from '../read/index.js';
import type { Endpoints } from '../runtime/index.js';
import { migrationSpecOf } from './spec.js';
/* Finds a migration's databases, from the connection flags or from the entries of an `--auth` file. */

export interface MigrationEndpoints extends Endpoints {
  /** It is present if the tracking table is kept in a database other than the target. */
  tracking?: Endpoint;
}

interface Resolver {
  side(side: Side): Promise<Endpoint>;
  tracking(): Promise<Endpoint | undefined>;
}

async function resolverFor(job: MigrateJob, { redactor }: Log): Promise<Resolver> {
  const entryOf = job.auth ? await readAuthFile(job.auth) : undefined;
  // An entry's settings take the place of the flags for its side.
  const fromEntry = async (
    side: Side,
    id: string | undefined,
    flags: Partial<MigrateJob>,
  ): Promise<Endpoint | undefined> => {
    if (!entryOf || !id) return undefined;
    const { port, ...settings } = entryOf(id);
    const fields = Object.entries(settings).flatMap(([suffix, value]) =>
      value === undefined ? [] : [[side + suffix, value]],
    );
    const endpoint = await resolveEndpoint({ ...flags, ...Object.fromEntries(fields) } as MigrateJob, side, redactor);
    return port ? { ...endpoint, port, portGiven: true } : endpoint;
  };
  const { lockTimeout, stallTimeout } = job;
  return {
    side: async (side) => (await fromEntry(side, job[`${side}DbAuthId`], job)) ?? resolveEndpoint(job, side, redactor),
    // The target's flags do not apply to the tracking database.
    tracking: () => fromEntry('target', job.migrationDbAuthId, { lockTimeout, stallTimeout }),
  };
}

export async function resolveMigrationEndpoints(job: MigrateJob, log: Log): Promise<MigrationEndpoints> {
  const resolve = await resolverFor(job, log);
  const tracking = await resolve.tracking();
  const [source, target] = [await resolve.side('source'), await resolve.side('target')];
  if (job.targetDbName && job.targetDbName !== target.database) {
    throw new Failure(
      'CONFLICTING_SETTINGS',
      `--targetdbname is ${quoted(job.targetDbName)}, but the target's database is ${quoted(target.database ?? '')}.`,
      { side: 'target' },
    );
  }
  return { source: readingEndpoint(source, migrationSpecOf(job)), target, tracking };
}

/** Finds only the database that keeps the tracking table, for a job that names no source. */
export async function resolveTrackingEndpoint(job: MigrateJob, log: Log): Promise<Endpoint> {
  const resolve = await resolverFor(job, log);
  return (await resolve.tracking()) ?? resolve.side('target');
}
