import type { Task } from '../job/migration-tasks.js';
import { describeAll } from '../schemas/select.js';
import type { TableSet } from '../transfer/sets/table-set.js';
import { type Present, lookAtTarget } from './additions.js';
import { diffTask } from './compare.js';
import { create } from './create.js';
import { copyDefaults } from './defaults.js';
import { copyForeignKeys } from './foreign-keys.js';
import { copyAlternateKeys, copyIndexes, copyPrimaryKeys } from './indexes.js';
import { openSnapshot, transferTask } from './load.js';
import { type Migration, alive, finish } from './migration.js';

const ADDITIONS: Partial<Record<Task, (migration: Migration, present: Present) => Promise<void>>> = {
  copy_pk: copyPrimaryKeys,
  copy_ak: copyAlternateKeys,
  copy_index: copyIndexes,
  copy_default: copyDefaults,
  copy_fk: copyForeignKeys,
};

/** Sequences are read again, as a live source may have drawn from them for rows that the snapshot holds. */
async function startReading(migration: Migration): Promise<TableSet> {
  const set = await openSnapshot(migration);
  const { session, schemas, facts } = migration.source;
  if (migration.spec.tasks.includes('copy_default')) {
    const homes = facts.sequences.map(({ name }) => name.schema);
    facts.sequences = (await describeAll(session, schemas, homes)).sequences;
  }
  return set;
}

/**
 * Call `translate` first, since every task needs to know the tables' columns. Each task ends for all tables before the
 * next begins, and a table that has failed takes no part in later ones.
 */
export async function runTasks(migration: Migration, tasks: Task[]): Promise<void> {
  const { spec, log, scope, source } = migration;
  let reading: Promise<TableSet> | undefined;
  const snapshot = (): Promise<TableSet> => (reading ??= startReading(migration));
  let present: Present | undefined;

  for (const task of tasks) {
    const started = performance.now();
    log.info(`Task ${task} started`);
    if (task === 'translate') for (const table of alive(migration)) finish(migration, table, task);
    if (task === 'create') await create(migration);
    if (task === 'transfer' && !spec.dryRun) await transferTask(migration, snapshot);
    if (task === 'diff' && !spec.dryRun) await diffTask(migration, snapshot);
    const adding = ADDITIONS[task];
    if (adding && !present) {
      // An open snapshot holds back the source's vacuum, and its locks the source's DDL.
      await Promise.all([(await reading)?.snapshot.close(), source.session.close()]);
      present = await lookAtTarget(migration);
    }
    await adding?.(migration, present!);
    scope.run.signal.throwIfAborted();
    await migration.tracking?.flush();
    log.info(`Task ${task} ended in ${Math.round(performance.now() - started)} ms`);
  }
}
