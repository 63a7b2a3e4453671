import type { Target } from '../../engines/api/target.js';
import { messageOf } from '../../errors.js';
import { snapshotOf } from '../../read/tally.js';
import type { Ledger, StoredRun } from '../../state/ledger.js';
import { deleteMark, type Mark } from '../../state/marks.js';
import { hasNote, INSTALL_NOTE, writeNote } from '../../state/notes.js';
import { overwrites } from '../load/direct.js';
import type { Load } from '../model.js';
import { aside, briefly, tidyAfterPublishing } from '../runs/housekeeping.js';
import { shardedKey } from '../runs/resumable.js';
import { marksOutdatedBy, recordMark } from '../watermark/watermark.js';
import { refuseTooFew } from './guards.js';
import type { Links } from './linked.js';
import { publish, receiptOf } from './publish.js';

/* Publishing, with the guards before it and the state that goes with it. */

async function recordReceipt(load: Load, key: string): Promise<void> {
  const { target, endpoint, ledger, plan, log } = load;
  const record = (session: Target): Promise<void> => ledger.on(session).recordReceipt(plan.table, key, receiptOf(load));
  if (!target.handover) return record(target);
  // Without a transaction the rows are already in, so the run has succeeded whatever becomes of its receipt.
  await record(target)
    .catch(() => briefly(endpoint, record))
    .catch((error: unknown) => log.warn(`The rows are published, but their key is not recorded. ${messageOf(error)}`));
}

/** Neither an unfinished run that read its rows earlier nor a mark may outlive the rows that this load removes. */
async function supersedeOlder(load: Load, ledger: Ledger, marks: Mark[]): Promise<void> {
  const { kept, openRuns, log } = load;
  const isOlder = ({ work, startedMs }: StoredRun): boolean =>
    !kept || (work.name !== kept.work.name && startedMs <= kept.startedMs);
  for (const run of openRuns.filter((run) => overwrites(load) && run.overwrites && isOlder(run))) {
    await ledger.endRun(run.work, 'superseded');
    log.info(`The unfinished run ${run.runId} has older rows, and can no longer be published`);
  }
  for (const { jobKey, column, source } of marks) {
    await deleteMark(ledger.tables!, jobKey);
    log.info(
      `The watermark on ${column} of ${source} no longer describes the table, so its job will read all rows once`,
    );
  }
}

const renamesApart = ({ routing, target }: Load): boolean => routing.shadow !== undefined && !target.transactionalDdl;

/** Building a shadow table's indexes and renaming it may each commit, and the process may die before it records anything more. */
function recordAhead(load: Load, outdated: Mark[]): Promise<void> {
  return aside(load, async (session) => {
    const ledger = load.ledger.on(session);
    const work = load.routing.work!;
    await session.begin();
    if (renamesApart(load)) await supersedeOlder(load, ledger, outdated);
    if (load.kept && !(await hasNote(ledger.tables!, work, INSTALL_NOTE)))
      await writeNote(ledger.tables!, work, INSTALL_NOTE, receiptOf(load));
    await session.commit();
  });
}

/** All the state that commits with the rows. */
async function recordPublishing(load: Load, outdated: Mark[]): Promise<void> {
  const { ledger, job, kept, watermark } = load;
  if (job.idempotencyKey) await recordReceipt(load, job.idempotencyKey);
  if (job.step) await recordReceipt(load, shardedKey(load));
  if (kept) await ledger.endRun(kept.work, 'published');
  if (watermark) await recordMark(load, receiptOf(load).runId);
  if (!renamesApart(load)) await supersedeOlder(load, ledger, outdated);
}

/** Publishes loads that share a session. */
export async function conclude(loads: Load[], links?: Links): Promise<void> {
  for (const load of loads) {
    refuseTooFew(load);
    load.irrevocable ||= load.target.handover !== undefined || load.plan.existing?.transactional === false;
  }
  const outdated = new Map<Load, Mark[]>();
  for (const load of loads) {
    const marks = await marksOutdatedBy(load);
    outdated.set(load, marks);
    if (load.routing.shadow && (load.kept || load.openRuns.length + marks.length > 0)) await recordAhead(load, marks);
  }
  const step = async (): Promise<void> => {
    for (const load of loads) {
      // The server may have refused some rows by now.
      refuseTooFew(load);
      await recordPublishing(load, outdated.get(load)!);
    }
  };
  await publish(loads[0].target, loads, step, links);
  for (const load of loads) {
    const { tally, rejects, log } = load;
    if (snapshotOf(tally) === 'several')
      log.warn(
        `The rows come from ${Object.keys(tally.moments).length} snapshots of the source. A row whose key changed between them may be missing or doubled`,
      );
    if (rejects?.count) log.warn(`${rejects.count} rows were rejected, and are in ${rejects.path}`);
    await tidyAfterPublishing(load);
  }
}
