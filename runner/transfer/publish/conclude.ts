import { beginIfTransactional, commitIfTransactional } from '../../engines/api/index.js';
import { snapshotOf } from '../../read/index.js';
import {
  deleteMark,
  hasNote,
  INSTALL_NOTE,
  type Mark,
  type StoredRun,
  type TableLedger,
  writeNote,
} from '../../state/index.js';
import type { Load } from '../model.js';
import { aside } from '../side-sessions.js';
import { overwrites } from '../spec.js';
import { marksOutdatedBy, recordMark } from '../watermark/watermark.js';
import { canRollBack } from '../work-table.js';
import { refuseTooFew } from './guards.js';
import type { Links } from './linked.js';
import { publish } from './publish.js';
import { receiptOf, recordReceipt, shardedKey } from './receipt.js';
import { tidyAfterPublishing } from './tidy.js';

/* Publishing, with the guards before it and the state that commits with it. */

/** A load on a server with transactions, which keeps runs and marks as well as receipts. */
type RecordedLoad = Load & { readonly ledger: TableLedger };

const isRecorded = (load: Load): load is RecordedLoad => load.ledger.kind === 'tables';

/** Neither an unfinished run that read its rows earlier nor a mark may outlive the rows that this load removes. */
async function supersedeOlder(load: Load, ledger: TableLedger, marks: Mark[]): Promise<void> {
  const { plan, spec, openRuns, log } = load;
  const own = plan.storedRun;
  const isOlder = ({ work, startedMs }: StoredRun): boolean =>
    !own || (work.name !== own.work.name && startedMs <= own.startedMs);
  for (const run of openRuns.filter((run) => overwrites(spec) && run.overwrites && isOlder(run))) {
    await ledger.endRun(run.work, 'superseded');
    log.info(`The unfinished run ${run.runId} has older rows, and can no longer be published`);
  }
  for (const { jobKey, column, source } of marks) {
    await deleteMark(ledger.tables, jobKey);
    log.info(
      `The watermark on ${column} of ${source} no longer describes the table, so its job will read all rows once`,
    );
  }
}

/** Where DDL commits, the rename of a shadow table cannot be in one transaction with the state. */
const renamesApart = ({ plan, target }: Load): boolean =>
  plan.publisher.shadow !== undefined && !target.transactionalDdl;

/**
 * Building a shadow table's indexes and renaming it may each commit, and the process may die before it records more.
 */
async function recordAhead(load: RecordedLoad, outdated: Mark[]): Promise<void> {
  const { publisher, storedRun } = load.plan;
  if (!publisher.shadow || (!storedRun && load.openRuns.length + outdated.length === 0)) return;
  await aside(load, async (session) => {
    const ledger = load.ledger.on(session);
    await beginIfTransactional(session);
    if (renamesApart(load)) await supersedeOlder(load, ledger, outdated);
    if (storedRun && !(await hasNote(ledger.tables, storedRun.work, INSTALL_NOTE)))
      await writeNote(ledger.tables, storedRun.work, INSTALL_NOTE, receiptOf(load));
    await commitIfTransactional(session);
  });
}

async function recordPublishing(load: Load, outdated: Mark[]): Promise<void> {
  const { spec, plan } = load;
  if (spec.write.idempotencyKey) await recordReceipt(load, spec.write.idempotencyKey);
  if (!isRecorded(load)) return;
  const { ledger } = load;
  if (spec.run.lifetime === 'sharded') await recordReceipt(load, shardedKey(load));
  if (plan.storedRun) await ledger.endRun(plan.storedRun.work, 'published');
  await recordMark(load, ledger.tables);
  if (!renamesApart(load)) await supersedeOlder(load, ledger, outdated);
}

function warnOfCaveats({ progress: { tally, rejects }, log }: Load): void {
  if (snapshotOf(tally) === 'several')
    log.warn(
      `The rows come from ${Object.keys(tally.moments).length} snapshots of the source. A row whose key changed between them may be missing or doubled`,
    );
  if (rejects?.count) log.warn(`${rejects.count} rows were rejected, and are in ${rejects.path}`);
}

/** Publishes loads that share a session, all in one commit. */
export async function conclude(loads: Load[], links?: Links): Promise<void> {
  for (const load of loads) {
    refuseTooFew(load);
    load.progress.isIrrevocable ||= !canRollBack(load);
  }
  const outdated = new Map<Load, Mark[]>();
  for (const load of loads.filter(isRecorded)) {
    const marks = await marksOutdatedBy(load, load.ledger.tables);
    outdated.set(load, marks);
    await recordAhead(load, marks);
  }
  const recordState = async (): Promise<void> => {
    for (const load of loads) {
      // The server may have refused some rows by now.
      refuseTooFew(load);
      await recordPublishing(load, outdated.get(load) ?? []);
    }
  };
  await publish(loads[0].target, loads, recordState, links);
  for (const load of loads) {
    warnOfCaveats(load);
    await tidyAfterPublishing(load);
  }
}
