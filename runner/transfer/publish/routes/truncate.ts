import type { Target } from '../../../engines/api/index.js';
import { Failure } from '../../../errors.js';
import type { Situation } from '../../facts.js';
import { aboutTarget } from '../../failures.js';
import type { BulkPublisher, Load, StagingNeed } from '../../model.js';
import { lockForEmptying } from '../emptying.js';
import { copyStaged } from './copy-staged.js';

async function truncateTable(session: Target, { plan: { table } }: Load): Promise<void> {
  await lockForEmptying(session, table);
  await (session.hasTransactions ? session.empty(table, 'truncate') : session.truncate(table));
}

/** TRUNCATE keeps readers out until the commit, so the rows are best loaded elsewhere first. */
function stagingFor({ write, sharesServer }: Situation): StagingNeed | undefined {
  if (!write.publish && !write.isNewTable) return { isRequired: false, reason: 'to keep the lock of TRUNCATE short' };
  return sharesServer ? { isRequired: false, reason: 'the source might wait for the lock of TRUNCATE' } : undefined;
}

/** Truncates the table and inserts the new rows in one transaction. */
export function truncateRoute(situation: Situation, reason: string): BulkPublisher {
  return {
    kind: 'bulk',
    route: 'truncate',
    reason,
    rights: ['INSERT', 'TRUNCATE'],
    keepsRows: false,
    staging: stagingFor(situation),
    renewsStorage: true,
    makeRoom: truncateTable,
    publish: (load) => copyStaged(load, truncateTable),
  };
}

export function finalTruncate({ table, server }: Situation): Failure | undefined {
  if (server.transactionalDdl) return undefined;
  return new Failure(
    'UNSAFE_PUBLISH',
    'TRUNCATE does not roll back on this server, so a failure would lose the rows. Use --publish delete or swap.',
    aboutTarget(table),
  );
}
