import { addressOf, type Endpoint } from '../connection/index.js';
import type { Schemas, Target } from '../engines/api/index.js';
import { loadEngine } from '../engines/index.js';
import { Failure, ServerRefusal } from '../errors.js';
import type { MigrateJob } from '../job/index.js';
import type { Log } from '../log/index.js';
import { type Scope, TargetPool } from '../runtime/index.js';
import { loadSchemas } from '../schemas/index.js';
import { displayName, findSchema, OWN_PREFIX, requireSchema } from '../sql/index.js';
import { Tracking } from './tracking.js';

/**
 * Chooses the schema for a tracking table that is kept in the target. It gets a schema of its own, unless the account
 * may neither create that schema nor use the one that exists. In that case it goes into the connection's default
 * schema.
 */
async function chooseTrackingSchema(sessions: TargetPool, schemas: Schemas, log: Log): Promise<string> {
  const ownSchema = ({ database }: Target): string =>
    schemas.schemaIsDatabase ? `${OWN_PREFIX}_${database}`.slice(0, 64) : OWN_PREFIX;
  try {
    // A refusal may end the transaction, so the attempt does not share one with the checks below.
    await sessions.use(async (target) => {
      if (await findSchema(target, ownSchema(target))) return;
      const { statements, lacks } = schemas.ddl(target).createSchema(ownSchema(target));
      if (lacks === undefined) await target.execute(statements);
      else log.debug(`No schema for the tracking table: ${lacks}`);
    });
  } catch (error) {
    if (!(error instanceof ServerRefusal)) throw error;
    log.debug(`No schema for the tracking table: ${error.message}`);
  }
  return sessions.use(async (target) => {
    const name = ownSchema(target);
    // The schema may belong to another account, or another run may have created it a moment ago.
    const isUsable = (await findSchema(target, name)) && !(await target.missingGrantToCreate(name));
    return isUsable ? name : requireSchema(target, undefined, 'target');
  });
}

/** Connects to the database that keeps the tracking table, and creates the table if it is missing. */
export async function openTracking(
  job: MigrateJob,
  endpoint: Endpoint,
  sourceKey: string,
  { scope, log }: { scope: Scope; log: Log },
): Promise<Tracking> {
  const sessions = scope.adopt(new TargetPool(endpoint, 1, scope.run.signal));
  const schemas = await loadSchemas(endpoint.engine);
  const schema = job.migrationDbAuthId
    ? await sessions.use((session) => requireSchema(session, undefined, 'target'))
    : await chooseTrackingSchema(sessions, schemas, log);
  const { dialect } = await loadEngine(endpoint.engine);
  const tracking = new Tracking(sessions, dialect, schema, { id: log.runId, sourceKey, project: job.project, log });
  try {
    await tracking.prepare(job);
  } catch (error) {
    const denied = error instanceof ServerRefusal && error.code === 'PERMISSION_DENIED';
    const grant = denied && (await sessions.use((session) => session.missingGrantToCreate(schema)));
    if (!grant) throw error;
    throw new Failure(
      'PERMISSION_DENIED',
      `A migration keeps a tracking table in the target. Run: ${grant}`,
      { side: 'target', table: displayName(tracking.table) },
      { cause: error },
    );
  }
  log.info(`Tracking Table : ${displayName(tracking.table)} at ${addressOf(endpoint)}`);
  return tracking;
}
