import { digest } from '../digest/index.js';
import { beginIfTransactional, commitIfTransactional, type Target } from '../engines/api/index.js';
import { displayName } from '../sql/index.js';
import { dropWork, findWork, recorderOf, type RunState, type StateTable, type StoredRun } from '../state/index.js';
import type { Load, TargetClaim, TargetPlan } from './model.js';
import { aside } from './side-sessions.js';
import { overwrites, type TransferSpec } from './spec.js';

/* A load's work table, and the state that goes with it. */

/** Whether a failure leaves the target table as it was, whatever has been written to it. */
export const canRollBack = ({ ledger, plan }: Pick<TargetClaim, 'ledger'> & { plan: TargetPlan }): boolean =>
  ledger.kind === 'tables' && plan.existing?.transactional !== false;

/** The state tables that the load's publishing will write to. */
export function stateTablesOf({ read, write, run }: TransferSpec): StateTable[] {
  const needs = { receipts: write.idempotencyKey ?? run.lifetime === 'sharded', marks: read.watermark };
  return (['receipts', 'marks'] as const).filter((table) => needs[table]);
}

export async function ensureState(claim: TargetClaim, tables: StateTable[]): Promise<void> {
  const { ledger } = claim;
  for (const table of tables)
    if (!(await ledger.has(table))) await aside(claim, (session) => ledger.on(session).create([table]));
}

export function storedRunOf({ plan, spec, log }: Load, state: RunState): StoredRun {
  const { destination: work, fingerprint, chunkCount } = plan;
  const names = { runId: log.redactor.mask(log.runId), runKey: digest(log.runId), target: displayName(plan.table) };
  const times = { startedMs: Date.now(), renewedMs: Date.now() };
  return { ...names, ...times, work, fingerprint, state, chunkCount, overwrites: overwrites(spec) };
}

/** Creates the work table, and then the ledger row that owns it. What `alongside` writes commits with that row. */
export function openWork(load: Load, run: StoredRun, alongside?: (session: Target) => Promise<void>): Promise<void> {
  const { plan } = load;
  return aside(load, async (session) => {
    const ledger = await recorderOf(load.ledger);
    if (ledger && !(await ledger.has('chunks'))) await ledger.on(session).create(['runs', 'chunks']);
    await session.execute(
      plan.publisher.shadow?.create ?? [await session.planStaging(plan.table, run.work, plan.columns)],
    );
    if (plan.isNumbered && session.rowIsolation) await session.execute(session.rowIsolation.numbering(run.work));
    await beginIfTransactional(session);
    await ledger?.on(session).openRun(run);
    await alongside?.(session);
    await commitIfTransactional(session);
  });
}

export async function dropOwnWork(session: Target, { dialect, ledger, plan: { work } }: Load): Promise<void> {
  if (!work) return;
  const found = await findWork(session, ledger.on(session), [work.schema]);
  const own = found.map(({ table }) => table).filter(({ name }) => name.startsWith(work.name));
  await dropWork(session, dialect, ledger.on(session), own);
}
