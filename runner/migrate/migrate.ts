import { addressOf, type Endpoint } from '../connection/endpoint.js';
import { digest, shortDigest } from '../digest/text-digest.js';
import type { Use } from '../engines/api/engine.js';
import type { Source } from '../engines/api/source.js';
import { loadEngine } from '../engines/registry.js';
import { Failure, ServerRefusal, unlessRefused } from '../errors.js';
import type { MigrateJob } from '../job/migrate.js';
import type { Log } from '../log/log.js';
import { type Connected, connectEnds, reportConnection } from '../runtime/connected.js';
import { lockFiles } from '../runtime/lock-files.js';
import { inScope, type Scope } from '../runtime/scope.js';
import { TargetPool } from '../runtime/session-pool.js';
import { loadSchemas } from '../schemas/bare.js';
import { choosesTypes } from '../schemas/chosen-types.js';
import { askIn } from '../sql/asking.js';
import { displayName, requireSchema } from '../sql/names.js';
import { areDifferent } from '../state/origin.js';
import { resolvePlaces, startLogFile } from './invocation.js';
import { alive, fail, type Migration, reopen } from './migration.js';
import { report } from './report.js';
import { type Flags, flagsToStore, resumeCommand, resumedJob } from './resume.js';
import { migrationSpecOf } from './spec.js';
import { survey } from './survey.js';
import { runTasks } from './tasks.js';
import { Tracking, trackingSchema } from './tracking.js';
import { isDesigned, translate } from './translate.js';

/** Without the host, which may change between two attempts. */
const identityOf = ({ engine, database, location }: Endpoint): string =>
  digest(engine, database ?? location?.split('/').at(-1));

/** The server's own identity, which holds under any host name. */
async function identityOfServer({ dialect, session, endpoint }: Connected<Source>): Promise<string | undefined> {
  const identity = await unlessRefused(dialect.origins.server(askIn(session), endpoint));
  return identity ? shortDigest(identity) : undefined;
}

async function openTracking(
  job: MigrateJob,
  endpoint: Endpoint,
  source: string,
  scope: Scope,
  log: Log,
): Promise<Tracking> {
  const sessions = scope.adopt(new TargetPool(endpoint, 1, scope.run.signal));
  const schemas = await loadSchemas(endpoint.engine);
  const schema = job.migrationDbAuthId
    ? await sessions.use((session) => requireSchema(session, undefined, 'target'))
    : await trackingSchema(sessions, schemas, log);
  const { dialect } = await loadEngine(endpoint.engine);
  const tracking = new Tracking(sessions, dialect, schema, { id: log.runId, source, project: job.project, log });
  await tracking.prepare(job).catch(async (error: unknown) => {
    const denied = error instanceof ServerRefusal && error.code === 'PERMISSION_DENIED';
    const grant = denied && (await sessions.use((session) => session.missingGrantToCreate(schema)));
    throw grant
      ? new Failure('PERMISSION_DENIED', `A migration keeps a tracking table in the target. Run: ${grant}`)
      : error;
  });
  log.info(`Tracking Table : ${displayName(tracking.table)} at ${addressOf(endpoint)}`);
  return tracking;
}

/** What an earlier attempt finished counts only while its table is there and is to stay. */
function reopenOutdated(migration: Migration): void {
  const { loadMode, dropTablesIfExists } = migration.spec;
  for (const table of alive(migration)) {
    const { exists, done } = table;
    if (!exists && loadMode === 'append' && done.has('transfer'))
      fail(
        migration,
        table,
        'create',
        'The target no longer has the table that this run appended to. Start a new run.',
      );
    else if (!exists) for (const task of [...done.keys()]) reopen(migration, table, task);
    else if (dropTablesIfExists && done.get('create') === '' && !done.has('transfer'))
      reopen(migration, table, 'create');
  }
}

function warnOfIdleTypes(migration: Migration): void {
  const { spec, log } = migration;
  if (!choosesTypes(spec)) return;
  if (alive(migration).some((table) => isDesigned(migration, table))) return;
  log.warn('--column_type and --type_map have no effect, as no table is created. --droptablesifexists makes them anew');
}

async function perform(typedJob: MigrateJob, typedFlags: Flags, scope: Scope, log: Log): Promise<void> {
  const places = await resolvePlaces(typedJob, log);
  if (typedJob.upgradeMigdb) {
    await openTracking(typedJob, places.tracking ?? places.target!, '', scope, log);
    return log.summary('The tracking table is up to date');
  }
  startLogFile(typedJob, log);
  const ends = { source: places.source!, target: places.target! };
  const uses: Use[] = [
    { endpoint: ends.source, intent: 'read' },
    { endpoint: ends.target, intent: typedJob.dryRun ? 'read' : 'create' },
  ];
  await lockFiles(uses, scope, log);
  const started = performance.now();
  const context = { ...(await connectEnds(ends, scope)), scope, log };
  for (const { endpoint, session } of [context.source, context.target]) reportConnection(log, endpoint, session);

  const identities = { source: identityOf(ends.source), target: identityOf(ends.target) };
  const track = (): Promise<Tracking> =>
    openTracking(typedJob, places.tracking ?? ends.target, identities.source, scope, log);
  let tracking = typedJob.resume ? await track() : undefined;
  const stored = await tracking?.load();
  const changed = (['source', 'target'] as const).find((side) => stored && stored[side] !== identities[side]);
  if (changed)
    throw new Failure(
      'CONFLICTING_SETTINGS',
      `That run had another ${changed} database. Give the same one, or start a new run.`,
    );
  const sourceServer = await identityOfServer(context.source);
  if (areDifferent(stored?.sourceServer, sourceServer) && stored!.tables.some(({ done }) => done.has('transfer')))
    throw new Failure(
      'CONFLICTING_SETTINGS',
      'That run loaded tables from another source server. Give the same one, or start a new run.',
    );
  const { job, flags } = stored ? resumedJob(typedFlags, stored.flags, log) : { job: typedJob, flags: typedFlags };
  log.info(`sorted task list : [${job.tasks.map((task) => `'${task}'`).join(', ')}]`);

  const migration = await survey(migrationSpecOf(job), context, stored);
  log.info(`Tables : ${migration.tables.length}, up to ${migration.concurrency} at once`);
  if (!job.dryRun) {
    migration.tracking = tracking ??= await track();
    const kept = flagsToStore(flags);
    await tracking.begin(
      { ...identities, sourceServer, flags: kept },
      stored ? 'resumed' : migration.tables.map(({ facts }) => facts.name),
    );
    log.lastWordsOnFailure = `To resume : ${resumeCommand(typedFlags, log.runId)}`;
    log.info(log.lastWordsOnFailure);
    for (const table of migration.tables) {
      const { facts, failure } = table;
      if (failure) tracking.record(facts.name, failure.task, 'FAILED', failure.message);
      table.write = {
        ...table.write,
        idempotencyKey: job.loadMode === 'append' ? JSON.stringify([kept.idempotencyKey, facts.name]) : undefined,
        workSchema: places.tracking ? undefined : tracking.table.schema,
      };
    }
  }
  if (stored) reopenOutdated(migration);
  else warnOfIdleTypes(migration);
  await translate(migration);
  await runTasks(migration, job.tasks);
  report(migration, performance.now() - started);
}

export function migrate(job: MigrateJob, flags: Flags, log: Log, stop: AbortSignal): Promise<void> {
  return inScope(stop, (scope) => perform(job, flags, scope, log));
}
