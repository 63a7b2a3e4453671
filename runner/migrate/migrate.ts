import type { Use } from '../engines/api/index.js';
import { Failure } from '../errors.js';
import type { MigrateJob } from '../job/index.js';
import type { Log } from '../log/index.js';
import { connectEnds, type Endpoints, inScope, lockFiles, reportConnection, type Scope } from '../runtime/index.js';
import { choosesTypes } from '../schemas/index.js';
import { displayName } from '../sql/index.js';
import { needsDesign } from './design.js';
import { type MigrationEndpoints, resolveMigrationEndpoints, resolveTrackingEndpoint } from './endpoints.js';
import { identifyRun, requireSameDatabases } from './identity.js';
import { startLogFile } from './log-file.js';
import { activeTables, allTables, fail, type Migration, reopen } from './migration.js';
import { openTracking } from './open-tracking.js';
import { report } from './report.js';
import { type Flags, flagsToStore, resumeCommand, resumedJob } from './resume.js';
import { migrationSpecOf } from './spec.js';
import { survey, type SurveyContext } from './survey.js';
import { runTasks } from './tasks.js';
import type { RunSettings } from './tracking-format.js';
import type { Tracking } from './tracking.js';
import { translate } from './translate.js';
/** What the command line gave, before a stored run's flags are added. */
interface Invocation {
  job: MigrateJob;
  flags: Flags;
  scope: Scope;
  log: Log;
}

async function connect({ scope, log }: Invocation, endpoints: Endpoints): Promise<SurveyContext> {
  const { source, target } = await connectEnds(endpoints, scope);
  for (const { endpoint, session } of [source, target]) reportConnection(log, endpoint, session);
  return { source, target, scope, log };
}

/** Writes the run's settings and tables to the tracking table, along with the failures that the survey has found. */
async function beginTracking(
  migration: Migration,
  tracking: Tracking,
  settings: RunSettings,
  isResumed: boolean,
): Promise<void> {
  const tables = allTables(migration);
  migration.tracking = tracking;
  await tracking.begin(settings, isResumed ? 'resumed' : tables.map(({ facts }) => facts.name));
  for (const { facts, failure } of tables)
    if (failure) tracking.record(facts.name, failure.task, 'FAILED', failure.message);
}

/** Gives each append an idempotency key, so that a resumed run cannot add a table's rows a second time. */
function completeWriteSpecs(migration: Migration, runKey: unknown, workSchema: string | undefined): void {
  const appends = migration.spec.loadMode === 'append';
  for (const table of allTables(migration)) {
    const idempotencyKey = appends ? JSON.stringify([runKey, table.facts.name]) : undefined;
    table.write = { ...table.write, idempotencyKey, workSchema };
  }
}

/** The tasks that an earlier attempt finished count only if the table still exists and is not about to be dropped. */
function reopenOutdated(migration: Migration): void {
  const { loadMode, dropTablesIfExists } = migration.spec;
  for (const table of activeTables(migration)) {
    const { exists, done, name } = table;
    if (!exists && loadMode === 'append' && done.has('transfer')) {
      const message = 'The target no longer has the table that this run appended to. Start a new run.';
      fail(
        migration,
        table,
        'create',
        new Failure('TARGET_CHANGED', message, { side: 'target', table: displayName(name) }),
      );
    } else if (!exists) {
      for (const task of [...done.keys()]) reopen(migration, table, task);
    } else if (dropTablesIfExists && done.get('create') === '' && !done.has('transfer')) {
      // The empty detail means that the earlier attempt found the table there, and did not create it.
      reopen(migration, table, 'create');
    }
  }
}

function warnOfUnusedTypes(migration: Migration): void {
  const { spec, log } = migration;
  if (!choosesTypes(spec) || activeTables(migration).some((table) => needsDesign(migration, table))) return;
  log.warn('--column_type and --type_map have no effect, as no table is created. --droptablesifexists makes them anew');
}

/** Selects the tables of a new run, or takes those of the run that is resumed, and starts to track them. */
async function prepareMigration(
  invocation: Invocation,
  endpoints: MigrationEndpoints,
  context: SurveyContext,
): Promise<Migration> {
  const { log } = invocation;
  const identity = await identifyRun(context.source, endpoints);
  const open = (): Promise<Tracking> =>
    openTracking(invocation.job, endpoints.tracking ?? endpoints.target, identity.source, invocation);
  // A new run opens the tracking table only after the survey, so that one which cannot start leaves nothing behind.
  const earlier = invocation.job.resume ? await open() : undefined;
  const stored = await earlier?.load();
  if (stored) requireSameDatabases(stored, identity);
  const { job, flags } = stored ? resumedJob(invocation.flags, stored.flags, log) : invocation;
  log.info(`sorted task list : [${job.tasks.map((task) => `'${task}'`).join(', ')}]`);

  const migration = await survey(migrationSpecOf(job), context, stored);
  log.info(`Tables : ${allTables(migration).length}, up to ${migration.concurrency} at once`);
  log.progress({ tables: allTables(migration).map(({ label }) => label) });
  if (!job.dryRun) {
    const tracking = earlier ?? (await open());
    const settings = { ...identity, flags: flagsToStore(flags) };
    await beginTracking(migration, tracking, settings, stored !== undefined);
    log.lastWordsOnFailure = `To resume : ${resumeCommand(invocation.flags, log.runId)}`;
    log.info(log.lastWordsOnFailure);
    completeWriteSpecs(
      migration,
      settings.flags.idempotencyKey,
      endpoints.tracking ? undefined : tracking.table.schema,
    );
  }
  if (stored) reopenOutdated(migration);
  else warnOfUnusedTypes(migration);
  return migration;
}

async function runMigration(invocation: Invocation): Promise<void> {
  const { job, scope, log } = invocation;
  const endpoints = await resolveMigrationEndpoints(job, log);
  startLogFile(job, log);
  const uses: Use[] = [
    { endpoint: endpoints.source, intent: 'read' },
    { endpoint: endpoints.target, intent: job.dryRun ? 'read' : 'create' },
  ];
  await lockFiles(uses, scope, log);
  const started = performance.now();
  const migration = await prepareMigration(invocation, endpoints, await connect(invocation, endpoints));
  await translate(migration);
  await runTasks(migration, migration.spec.tasks);
  report(migration, performance.now() - started);
}

async function upgradeTracking(invocation: Invocation): Promise<void> {
  const { job, log } = invocation;
  await openTracking(job, await resolveTrackingEndpoint(job, log), '', invocation);
  log.summary('The tracking table is up to date');
}

export function migrate(job: MigrateJob, flags: Flags, log: Log, stop: AbortSignal): Promise<void> {
  const run = job.upgradeMigdb ? upgradeTracking : runMigration;
  return inScope(stop, (scope) => run({ job, flags, scope, log }));
}
