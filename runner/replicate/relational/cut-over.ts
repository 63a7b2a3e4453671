import type { Access } from '../../engines/endpoint.js';
import { Failure } from '../../errors.js';
import { logTables } from '../../log/summary.js';
import { reportLeftovers } from '../../migrate/report.js';
import { runTasks } from '../../migrate/tasks.js';
import { translate } from '../../migrate/translate.js';
import type { Wanted } from '../pipeline.js';
import type { SinkContext } from '../sink.js';
import { openMigration, requireNoFailure } from './migration.js';

/** The diff comes first: a pipeline that has to go on is better off without the constraints. */
export async function cutOver(context: SinkContext, target: Access, tables: Wanted[]): Promise<void> {
  const { log } = context;
  const migration = await openMigration(context, target, tables);
  migration.job.tasks = ['diff', 'copy_pk', 'copy_ak', 'copy_index', 'copy_default', 'copy_fk'];
  await migration.scope.enclose(async () => {
    await translate(migration);
    requireNoFailure(migration);
    await runTasks(migration, ['diff']);
    const different = migration.tables.filter(({ failure }) => failure?.differs);
    log.summary(`Compared tables : ${tables.length}`);
    logTables(log, 'Different', different);
    if (different.length > 0) {
      const [{ label, failure }] = different;
      throw new Failure(
        `${label} differs. ${failure!.message} If the source is still being written, stop that and finish again. Otherwise add --recopy ${label}.`,
        'differences',
      );
    }
    requireNoFailure(migration);
    await runTasks(migration, migration.job.tasks.slice(1));
    reportLeftovers(migration);
    requireNoFailure(migration);
  });
}
