import { digest } from '../../digest/text-digest.js';
import type { Target } from '../../engines/api/target.js';
import { addTo } from '../../read/tally.js';
import { displayName } from '../../sql/names.js';
import type { RunState, StoredRun } from '../../state/ledger.js';
import { type ActiveLoad, emptyTarget, type Load } from '../model.js';
import { aside } from '../runs/housekeeping.js';
import { loadInParallel } from './chunk-writers.js';
import { loadFannedOut, openWriters } from './fanned.js';
import { writeRows } from './write.js';

/* The ways in which rows reach the target's server. */

async function loadDirect(load: ActiveLoad): Promise<void> {
  const { target, plan, routing, feed } = load;
  if (routing.shadow) await target.execute(routing.shadow.create);
  await target.begin();
  if (!routing.shadow) await emptyTarget(target, load);
  const fresh = routing.shadow !== undefined || routing.route === 'truncate';
  const writing = { session: target, table: routing.work ?? plan.table, fresh };
  const rows = await writeRows(load, { ...writing, setAside: (rejects) => load.rejects!.add(rejects) }, feed.merged());
  addTo(load.tally, await feed.tallyOf(feed.lanes, rows));
  // Only the work table is in this transaction, and the DDL that follows would end it unchecked.
  if (routing.shadow && !target.transactionalDdl) await target.commit();
}

export const overwrites = ({ job }: Load): boolean => job.loadMode !== 'Append' || job.watermark !== undefined;

export function runOf(load: Load, state: RunState): StoredRun {
  const { plan, routing, fingerprint, chunkCount, log } = load;
  const names = { runId: log.redactor.mask(log.runId), runKey: digest(log.runId), target: displayName(plan.table) };
  const times = { startedMs: Date.now(), renewedMs: Date.now() };
  return { ...names, ...times, work: routing.work!, fingerprint, state, chunkCount, overwrites: overwrites(load) };
}

/** Makes the work table, and then the ledger row that owns it, which `alongside` commits with. */
export function openWork(load: Load, run: StoredRun, alongside?: (session: Target) => Promise<void>): Promise<void> {
  const { ledger, dialect, plan, routing } = load;
  return aside(load, async (session) => {
    const isRecorded = await ledger.recordsRuns();
    if (isRecorded && !(await ledger.has('chunks'))) await ledger.on(session).create(['runs', 'chunks']);
    const columns = plan.pairs.map(({ to }) => to);
    await session.execute(routing.shadow?.create ?? [await session.planStaging(plan.table, run.work, columns)]);
    if (routing.numbered) await session.execute(dialect.rowIsolation!.numbering(run.work));
    await session.begin();
    if (isRecorded) await ledger.on(session).openRun(run);
    await alongside?.(session);
    await session.commit();
  });
}

/** Moves the rows. Unless the way is `chunk`, nobody sees them before they are published. */
export async function loadRows(load: ActiveLoad): Promise<void> {
  const { routing, plan } = load;
  if (routing.way === 'fanned') {
    const writers = await openWriters(load);
    if (writers.length > 0) return loadFannedOut(load, writers);
    routing.way = 'direct';
    load.log.info('Load Way : direct (the target admits no more writers)');
  }
  if (routing.way === 'direct') return loadDirect(load);
  if (routing.way === 'chunk') {
    load.irrevocable = true;
    await aside(load, (session) => emptyTarget(session, load).then(() => session.commit()));
  } else if (!load.kept) {
    await openWork(load, runOf(load, 'loading'));
  }
  await loadInParallel(load, routing.work ?? plan.table);
}
