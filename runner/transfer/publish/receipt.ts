import type { Target } from '../../engines/api/index.js';
import { messageOf } from '../../errors.js';
import { failureFields } from '../../log/index.js';
import type { Receipt } from '../../state/index.js';
import type { Load, TargetClaim } from '../model.js';
import { briefly } from '../side-sessions.js';
import { sourceRowsOf } from './guards.js';

export function receiptOf({ log, progress, plan }: Load): Receipt {
  return { runId: log.redactor.mask(log.runId), rows: sourceRowsOf(progress), columns: plan.pairs.length };
}

/**
 * A sharded run leaves a receipt under this key, by which a step that is repeated afterwards knows that it is
 * published.
 */
export const shardedKey = ({ log }: TargetClaim): string => JSON.stringify(['sharded', log.runId]);

export async function recordReceipt(load: Load, key: string): Promise<void> {
  const { target, endpoint, ledger, plan, log } = load;
  const record = (session: Target): Promise<void> => ledger.on(session).recordReceipt(plan.table, key, receiptOf(load));
  if (ledger.kind === 'tables') return record(target);
  // Without a transaction the rows are already in, so the run has succeeded whatever becomes of its receipt.
  await record(target)
    .catch(() => briefly(endpoint, record))
    .catch((error: unknown) =>
      log.warn(`The rows are published, but their key is not recorded. ${messageOf(error)}`, failureFields(error)),
    );
}
