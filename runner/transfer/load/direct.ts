import { beginIfTransactional, commitIfTransactional } from '../../engines/api/index.js';
import { addTo } from '../../read/index.js';
import type { ActiveLoad, BulkPublisher, Loader } from '../model.js';
import { intoRejectsFile, writePlanOf, writeRows, type Writing } from './write.js';

async function loadInOneTransaction(
  load: ActiveLoad,
  { shadow, makeRoom, renewsStorage }: BulkPublisher,
): Promise<void> {
  const { target, feed, progress } = load;
  progress.tookOneTransaction = true;
  if (shadow) await target.execute(shadow.create);
  await beginIfTransactional(target);
  await makeRoom?.(target, load);
  const writing: Writing = {
    session: target,
    isFresh: shadow !== undefined || renewsStorage === true,
    setAside: intoRejectsFile(load),
  };
  const rows = await writeRows(writePlanOf(load), writing, feed.merged());
  addTo(progress.tally, await feed.tallyOf(feed.lanes, rows));
  // Where DDL commits, the statements that follow would end this transaction unchecked. It holds only the shadow table.
  if (shadow && !target.transactionalDdl) await commitIfTransactional(target);
}

/** Writes all rows in the publishing transaction itself, into the target or into its shadow table. */
export function directLoader(publisher: BulkPublisher, reason = 'one transaction takes all rows'): Loader {
  return { way: 'direct', reason, run: (load) => loadInOneTransaction(load, publisher) };
}
