import {
  beginIfTransactional,
  commitIfTransactional,
  type ShadowTable,
  type Target,
} from '../../../engines/api/index.js';
import { newWorkTable } from '../../../state/index.js';
import type { Probe, Situation } from '../../facts.js';
import { requireCount } from '../../failures.js';
import type { BulkPublisher, Load } from '../../model.js';
import { outliveSnapshots } from '../older-snapshots.js';
import { copyStaged } from './copy-staged.js';

/* A new table is built under a work name, and gets its own name only when it is complete. */

/** Planning the table also checks its names. */
export const SHADOW_FOR_NEW_TABLE: Probe<ShadowTable> = ({ target, plan, shadowName }) =>
  Promise.resolve(target.planNewTable(plan.table, shadowName, plan.columns, plan.primaryKey));

/** Whether something reads the server's log, and would take the rows of a work table for those of a real one. */
export const LOG_IS_READ: Probe<boolean> = async ({ target, plan }) =>
  (await target.logReaderOf?.(plan.table.schema)) !== undefined;

const creating = { kind: 'bulk', route: 'create', keepsRows: false } as const;

async function createEmpty(session: Target, { plan: { table, columns, primaryKey } }: Load): Promise<void> {
  const shadow = session.planNewTable(table, newWorkTable(table, table.schema), columns, primaryKey);
  await session.execute([...shadow.create, ...shadow.finish]);
  await session.install(shadow);
}

/** Gives the table its own name before any row goes in. */
function createFirst(reason: string): BulkPublisher {
  return {
    ...creating,
    reason,
    rights: ['CREATE'],
    makeRoom: createEmpty,
    publish: (load) => copyStaged(load, createEmpty),
  };
}

/** Makes the table from a second copy. One transaction fills that, so a snapshot sees all of its rows or none. */
async function installSecondCopy({ target, dialect, plan, progress, log }: Load): Promise<void> {
  log.info('Copying the rows once more, as an older snapshot might see only a part of them');
  const { table, destination: work, columns, primaryKey } = plan;
  const second = { ...work, name: `${work.name}_old` };
  const shadow = target.planNewTable(table, second, columns, primaryKey);
  await target.execute([dialect.dropTable(second), ...shadow.create]);
  await beginIfTransactional(target);
  requireCount(table, await target.copyRows(work, second, columns), progress.tally.rows, 'publishing wrote');
  if (!target.transactionalDdl) await commitIfTransactional(target);
  await target.execute(shadow.finish);
  await target.install(shadow);
}

function createByRename(shadow: ShadowTable, reason: string): BulkPublisher {
  return {
    ...creating,
    reason,
    rights: ['CREATE'],
    shadow,
    async publish(load) {
      // After one transaction an older snapshot sees all rows or none, and none is right for a table that is new to it.
      const isSafe = load.progress.tookOneTransaction || (await outliveSnapshots(load));
      await (isSafe ? load.target.install(shadow) : installSecondCopy(load));
    },
    resume({ shadowDigest, isIndexed }) {
      // A plain work table was made for a reader of the log. It cannot become the new table, even if that reader is
      // gone.
      if (!shadowDigest) return createFirst(reason);
      return createByRename(isIndexed ? { ...shadow, finish: [] } : shadow, reason);
    },
  };
}

export function createRoute({ answer }: Situation): BulkPublisher {
  const shadow = answer(SHADOW_FOR_NEW_TABLE);
  return answer(LOG_IS_READ)
    ? createFirst('the table does not exist, and the log is to show its rows under its own name')
    : createByRename(shadow, 'the table does not exist');
}
