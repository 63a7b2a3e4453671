import type { Endpoint } from '../../connection/index.js';
import type { TableName } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import type { Task } from '../../job/index.js';
import { logFigures, logTables } from '../../log/index.js';
import { type Migration, nameIn, reportLeftovers, runTasks, type Table, translate } from '../../migrate/index.js';
import { isSameTable, orphansOf } from '../../sql/index.js';
import type { SelectedTable } from '../pipeline.js';
import type { SinkContext } from '../sink.js';
import { openMigration, requireNoFailure } from './migration.js';

/** The source may hold rows that break its own key. The target then gets the key for new rows only, as the source has it. */
async function addBrokenKeys(migration: Migration): Promise<void> {
  const { source, target, targets, tables, notes } = migration;
  const tableOf = (name: TableName): Table | undefined => tables.find(({ facts }) => isSameTable(facts.name, name));
  const retried = new Set<Table>();
  for (const key of source.keys) {
    const [child, parent] = [key.table, key.parent].map(tableOf);
    if (child?.failure?.task !== 'copy_fk' || !parent) continue;
    const columns = key.columns.map((name) => nameIn(child, name));
    const parentColumns = key.parentColumns.map((name) => nameIn(parent, name));
    const orphans = orphansOf(target.dialect, { ...key, columns, parent: parent.name, parentColumns }, child.name);
    if ((await targets.use((session) => session.query(target.dialect.limit(orphans, 1)))).length === 0) continue;
    key.mode = 'untrusted';
    notes.add(`foreign key ${key.name} of ${child.label} differs: it guards only new rows, as some have no parent`);
    retried.add(child);
  }
  for (const table of retried) table.failure = undefined;
  if (retried.size > 0) await runTasks(migration, ['copy_fk']);
}

/**
 * The tables are compared before the constraints are added, because a pipeline that has to go on runs better without
 * them.
 */
export async function cutOver(context: SinkContext, target: Endpoint, tables: SelectedTable[]): Promise<void> {
  const { log } = context;
  const additions: Task[] = ['copy_pk', 'copy_ak', 'copy_index', 'copy_default', 'copy_fk'];
  const migration = await openMigration(context, target, tables, ['diff', ...additions]);
  await migration.scope.enclose(async () => {
    await translate(migration);
    requireNoFailure(migration);
    await runTasks(migration, ['diff']);
    const different = migration.tables.filter(({ failure }) => failure?.differs);
    logFigures(log, { comparedTables: tables.length });
    logTables(log, 'Different', different);
    const { label, failure } = different.at(0) ?? {};
    if (failure) {
      throw new Failure(
        'DIFFERENCES',
        `${label} differs. ${failure.message} If the source is still being written, stop that and finish again. Otherwise add --recopy ${label}.`,
        { table: label },
      );
    }
    requireNoFailure(migration);
    await runTasks(migration, additions);
    await addBrokenKeys(migration);
    reportLeftovers(migration);
    requireNoFailure(migration);
  });
}
