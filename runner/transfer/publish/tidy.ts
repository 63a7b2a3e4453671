import { messageOf } from '../../errors.js';
import { failureFields } from '../../log/index.js';
import { scrubMarks } from '../../state/index.js';
import type { Column } from '../../types/index.js';
import type { Load } from '../model.js';
import { dropOwnWork } from '../work-table.js';

/** A change of fewer rows than this share of the table leaves its statistics good enough. */
const SHARE_THAT_DATES_STATISTICS = 0.1;

const countedColumns = ({ pairs }: Load['plan']): Column[] =>
  pairs.filter(({ to }) => to.counter !== undefined).map(({ from, to }) => ({ ...to, counter: from.counter }));

/** Call it before any swap has locked its table. */
export async function measureCounters({ target, plan }: Load): Promise<void> {
  if (plan.publisher.route === 'swap' && target.hasTransactions)
    await target.measureCounters?.(plan.table, plan.destination, countedColumns(plan));
}

/** Moves identity counters past the loaded values. Where DDL commits, this has to wait until the rows are published. */
export async function advanceCounters({ target, plan, log }: Load): Promise<void> {
  const counted = countedColumns(plan);
  if (counted.length === 0 || !target.hasTransactions) return;
  for (const warning of await target.advanceCounters(plan.table, counted)) log.warn(warning);
}

function datesStatistics({ plan: { publisher, existing }, progress: { tally, changes } }: Load): boolean {
  if (!publisher.keepsRows || !existing) return true;
  const { inserted = tally.rows, updated = 0, deleted = 0 } = changes;
  return inserted + updated + deleted > existing.estimatedRows * SHARE_THAT_DATES_STATISTICS;
}

/** The rows are in, so nothing here may turn the run into a failure, which would invite a second Append. */
export async function tidyAfterPublishing(load: Load): Promise<void> {
  const { target, ledger, plan, log } = load;
  try {
    await dropOwnWork(target, load);
    if (!target.transactionalDdl) await advanceCounters(load);
    if (plan.watermark && ledger.kind === 'tables') await scrubMarks(ledger.tables);
    if (datesStatistics(load)) await target.refreshStatistics?.(plan.table);
  } catch (error) {
    log.warn(`The rows are published, but tidying up did not finish. ${messageOf(error)}`, failureFields(error));
  }
}
