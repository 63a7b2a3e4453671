import { beginIfTransactional } from '../../../engines/api/index.js';
import { requireCount } from '../../failures.js';
import type { BulkPublisher, Load } from '../../model.js';
import { putIsolating } from '../../rejects/isolate-staged.js';

/**
 * Readies the table, and copies the work table's rows into it. The routes that keep the table itself publish by this.
 */
export async function copyStaged(load: Load, makeRoom?: BulkPublisher['makeRoom']): Promise<void> {
  const { target, dialect, plan, progress } = load;
  const { table, destination: work, columns } = plan;
  await beginIfTransactional(target);
  await makeRoom?.(target, load);
  const counts = await putIsolating(load, (part) =>
    target.copyRows(work, table, columns, part && `${dialect.table(work)} WHERE ${part}`),
  );
  const copied = counts.reduce((sum, count) => sum + count, 0);
  requireCount(table, copied, progress.tally.rows, 'publishing wrote');
}
