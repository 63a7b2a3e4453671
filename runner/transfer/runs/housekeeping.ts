import type { Endpoint } from '../../connection/endpoint.js';
import type { TableName } from '../../engines/api/catalog.js';
import type { Target } from '../../engines/api/target.js';
import { messageOf } from '../../errors.js';
import { isKept } from '../../job/recovery.js';
import { inScope } from '../../runtime/scope.js';
import { openTarget } from '../../runtime/session-pool.js';
import { displayName } from '../../sql/names.js';
import { scrubMarks } from '../../state/marks.js';
import type { StateTable } from '../../state/state-tables.js';
import { dropWork, findWork } from '../../state/work-tables.js';
import type { Load, TargetClaim } from '../model.js';

/** A change of fewer rows than this share of the table leaves its statistics good enough. */
const SHARE_THAT_DATES_STATISTICS = 0.1;

/** Tidying up after a failure is a courtesy, which the next run would repeat. */
const TIDY_MS = 2000;

/** A short errand that goes ahead even when the run has failed or been stopped. */
export function briefly(endpoint: Endpoint, errand: (session: Target) => Promise<void>): Promise<void> {
  return inScope(AbortSignal.timeout(TIDY_MS), async (brief) =>
    errand(await brief.own(openTarget(endpoint, brief.run))),
  );
}

/** Work that commits by itself needs a session other than the one whose transaction holds the run's lock. */
export async function aside<T>({ endpoint, scope }: TargetClaim, work: (session: Target) => Promise<T>): Promise<T> {
  const session = await scope.own(openTarget(endpoint, scope.run));
  return work(session).finally(() => session.close());
}

/** Call it with the run's lock held. */
export async function dropLeftovers(premises: TargetClaim, tables: TableName[]): Promise<void> {
  const { dialect, ledger, log } = premises;
  if (tables.length === 0) return;
  const names = tables.map(displayName).join(', ');
  await aside(premises, (session) => dropWork(session, dialect, ledger.on(session), tables)).then(
    () => log.info(`Dropped what a dead run left : ${names}`),
    (error: unknown) => log.warn(`Could not drop what a dead run left (${names}). ${messageOf(error)}`),
  );
}

/** The tables that its publishing will write to. */
export function stateOf({ job }: TargetClaim): StateTable[] {
  const needs = { receipts: job.idempotencyKey ?? job.step, marks: job.watermark };
  return (['receipts', 'marks'] as const).filter((table) => needs[table]);
}

/** Fails, before anything is read or written, if the state that the run has to keep would halt a subscriber. */
export async function refuseHaltingSubscribers(premises: TargetClaim): Promise<void> {
  const { ledger, job } = premises;
  const lasting = [...stateOf(premises), ...(isKept(job) ? (['runs', 'chunks', 'notes'] as const) : [])];
  if (lasting.length > 0 && !job.check) await ledger.tables?.refusePublishing(lasting);
}

export async function ensureState(premises: TargetClaim, tables: StateTable[]): Promise<void> {
  const { ledger } = premises;
  for (const table of tables)
    if (!(await ledger.has(table))) await aside(premises, (session) => ledger.on(session).create([table]));
}

export async function dropOwnWork(session: Target, { dialect, ledger, routing: { work } }: Load): Promise<void> {
  if (!work) return;
  const found = await findWork(session, ledger.on(session), [work.schema]);
  const own = found.map(({ table }) => table).filter(({ name }) => name.startsWith(work.name));
  await dropWork(session, dialect, ledger.on(session), own);
}

/** Where DDL commits, this has to wait until the rows are published. */
export async function advanceCounters({ target, plan, log }: Load): Promise<void> {
  const counted = plan.pairs
    .filter(({ to }) => to.counter !== undefined)
    .map(({ from, to }) => ({ ...to, counter: from.counter }));
  if (counted.length === 0) return;
  for (const warning of await target.advanceCounters(plan.table, counted)) log.warn(warning);
}

/** The rows are in, so nothing here may turn the run into a failure: that would invite a second Append. */
export async function tidyAfterPublishing(load: Load): Promise<void> {
  const { target, plan, routing, tally, log } = load;
  try {
    await dropOwnWork(target, load);
    if (!target.transactionalDdl) await advanceCounters(load);
    const keepsRows = routing.route === 'append' || routing.route === 'merge';
    const { inserted = tally.rows, updated = 0, deleted = 0 } = load.changes;
    const dated =
      !keepsRows || inserted + updated + deleted > plan.existing!.estimatedRows * SHARE_THAT_DATES_STATISTICS;
    if (load.watermark) await scrubMarks(load.ledger.tables!);
    if (dated) await target.refreshStatistics(plan.table);
  } catch (error) {
    log.warn(`The rows are published, but tidying up did not finish. ${messageOf(error)}`);
  }
}
