import { commitIfTransactional } from '../../engines/api/index.js';
import { addTo, type Tally } from '../../read/index.js';
import type { ActiveLoad, Load, Loader } from '../model.js';
import { intoRejectsFile, writePlanOf, writeRows } from './write.js';

/* Stages rows through the session that publishes them, so that the load needs no other and no row in the ledger. */

export async function createStaging({ target, plan: { table, destination, columns } }: Load): Promise<void> {
  await target.execute([await target.planStaging(table, destination, columns)]);
}

/** Leaves the transaction open. */
export async function stageInOwnSession(load: ActiveLoad): Promise<Tally> {
  const { target, feed } = load;
  const writing = { session: target, isFresh: false, setAside: intoRejectsFile(load) };
  const rows = await writeRows(writePlanOf(load), writing, feed.merged());
  return feed.tallyOf(feed.lanes, rows);
}

export function stagedAloneLoader(reason: string): Loader {
  return {
    way: 'staged',
    reason,
    async run(load) {
      await createStaging(load);
      addTo(load.progress.tally, await stageInOwnSession(load));
      // Where DDL commits, the work table's index cannot be built inside the transaction.
      if (!load.target.transactionalDdl) await commitIfTransactional(load.target);
    },
  };
}
