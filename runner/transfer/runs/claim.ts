import type { TableName } from '../../engines/api/catalog.js';
import { Failure } from '../../errors.js';
import { isKept } from '../../job/recovery.js';
import type { Summary } from '../../log/summary.js';
import { displayName, requireSchema } from '../../sql/names.js';
import { openLedger } from '../../state/journal.js';
import { findWork, isOpen, keyOf } from '../../state/work-tables.js';
import type { TargetClaim } from '../model.js';
import type { Context } from '../plan/table-plan.js';
import { dropLeftovers } from './housekeeping.js';

/* A run's turn at its table, and what earlier runs have left there. */

/** Shards load side by side, so each takes only a lock of its own. */
async function takeTurn({ target, ledger, job, log }: TargetClaim, table: TableName): Promise<void> {
  const part = job.step === 'load' ? `shard ${job.shard} of ` : '';
  const key = keyOf(part ? { ...table, name: `${table.name}\0${part}${log.runId}` } : table);
  const lock = (wait: boolean): Promise<boolean> => target.lock(key, wait, [table.schema, ledger.schema]);
  if (await lock(false)) return;
  log.info(`Waiting for another run on ${part}this table`);
  if (await lock(true)) return;
  throw new Failure(
    'LOCK_TIMEOUT',
    `Another run holds the lock on ${part}${displayName(table)}. Let it finish, or raise --locktimeout.`,
  );
}

export function premisesOf({ target: end, job, log, scope }: Context, workSchema: string): TargetClaim {
  const { session: target, dialect, endpoint } = end;
  return {
    target,
    endpoint,
    dialect,
    ledger: openLedger(target, dialect, workSchema, isKept(job)),
    job,
    log,
    scope,
    openRuns: [],
  };
}

/** Takes the run's lock on the table, and clears away what dead runs left of it. */
export async function claimTarget(context: Context, table: TableName): Promise<TargetClaim> {
  const { job } = context;
  const { session: target } = context.target;
  const workSchema = job.workSchema ? await requireSchema(target, job.workSchema, 'target') : table.schema;
  const premises = premisesOf(context, workSchema);
  const writes = !job.dryRun && !job.check;
  if (writes) await takeTurn(premises, table);
  const found = await findWork(target, premises.ledger, [table.schema, workSchema], keyOf(table));
  const dead = found.filter(({ run }) => !isOpen(run)).map((leftover) => leftover.table);
  if (writes && job.step !== 'load') await dropLeftovers(premises, dead);
  return { ...premises, openRuns: found.flatMap(({ run }) => (isOpen(run) ? run! : [])) };
}

/** The first run's summary, if the key has been published. */
export async function alreadyLoaded(
  { job, ledger, log }: TargetClaim,
  table: TableName,
  key = job.idempotencyKey,
): Promise<Summary | undefined> {
  const receipt = key && !job.check ? await ledger.findReceipt(table, key) : undefined;
  if (!receipt) return undefined;
  log.info(
    `Run ${receipt.runId} has published ${key === job.idempotencyKey ? 'this idempotency key' : 'already'}, so nothing is loaded`,
  );
  return { status: 'skipped', rows: receipt.rows, columns: receipt.columns, allowed: [], transferMs: 0 };
}
