import type { Task } from '../job/index.js';
import { describeAll } from '../schemas/index.js';
import { openSet, type TableSet } from '../transfer/index.js';
import { createTask } from './create.js';
import { copyDefaults } from './defaults.js';
import { diffTask } from './diff.js';
import { copyForeignKeys } from './foreign-keys.js';
import { copyAlternateKeys, copyIndexes, copyPrimaryKeys } from './indexes.js';
import { activeTables, finish, type Migration } from './migration.js';
import { readTargetCatalog, type TargetCatalog } from './target-catalog.js';
import { transferTask } from './transfer.js';
/** What several tasks share. Each part is opened when the first task asks for it. */
interface TaskInputs {
  /** One snapshot of the source, for the transfer and the diff. */
  snapshot: () => Promise<TableSet>;
  catalog: () => Promise<TargetCatalog>;
}

type TaskRunner = (migration: Migration, inputs: TaskInputs) => Promise<void> | void;

const RUNNERS: Record<Task, TaskRunner> = {
  translate(migration) {
    for (const table of activeTables(migration)) finish(migration, table, 'translate');
  },
  create: createTask,
  transfer: (migration, { snapshot }) => transferTask(migration, snapshot),
  diff: (migration, { snapshot }) => diffTask(migration, snapshot),
  copy_pk: async (migration, { catalog }) => copyPrimaryKeys(migration, await catalog()),
  copy_ak: async (migration, { catalog }) => copyAlternateKeys(migration, await catalog()),
  copy_index: async (migration, { catalog }) => copyIndexes(migration, await catalog()),
  copy_default: async (migration, { catalog }) => copyDefaults(migration, await catalog()),
  copy_fk: async (migration, { catalog }) => copyForeignKeys(migration, await catalog()),
};

/** Opens one snapshot of all the tables that may have to be read. */
async function openSnapshot(migration: Migration): Promise<TableSet> {
  const { targets, concurrency, share, spec } = migration;
  const plans = activeTables(migration).map(({ source }) => source);
  const set = await openSet(migration, targets, plans, concurrency, share);
  if (spec.tasks.includes('copy_default')) {
    // A live source may have drawn from its sequences for rows that the snapshot holds, so they are read again.
    const { session, schemas, facts } = migration.source;
    const names = facts.sequences.map(({ name }) => name.schema);
    facts.sequences = (await describeAll(session, schemas, names)).sequences;
  }
  return set;
}

function taskInputsOf(migration: Migration): TaskInputs {
  let reading: Promise<TableSet> | undefined;
  let catalog: Promise<TargetCatalog> | undefined;
  // An open snapshot holds back the source's vacuum, and its locks block the source's DDL. The tasks that need the
  // target's catalog no longer read the source, so it is closed before them.
  const closeSourceAndReadCatalog = async (): Promise<TargetCatalog> => {
    await Promise.all([(await reading)?.snapshot.close(), migration.source.session.close()]);
    return readTargetCatalog(migration);
  };
  return {
    snapshot: () => (reading ??= openSnapshot(migration)),
    catalog: () => (catalog ??= closeSourceAndReadCatalog()),
  };
}

/**
 * Runs the tasks in order. Each ends for all tables before the next begins, and a table that has failed takes no part
 * in later ones. Call `translate` first, since every task needs to know the tables' columns.
 */
export async function runTasks(migration: Migration, tasks: Task[]): Promise<void> {
  const { log, scope } = migration;
  const inputs = taskInputsOf(migration);
  for (const task of tasks) {
    const started = performance.now();
    log.info(`Task ${task} started`);
    await RUNNERS[task](migration, inputs);
    scope.run.signal.throwIfAborted();
    await migration.tracking?.flush();
    log.info(`Task ${task} ended in ${Math.round(performance.now() - started)} ms`);
  }
}
