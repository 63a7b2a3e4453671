import { together } from '../../connection/index.js';
import type { TableName } from '../../engines/api/index.js';
import { Failure, messageOf } from '../../errors.js';
import { failureFields, type Summary } from '../../log/index.js';
import { displayName, hasTable, requireSchema } from '../../sql/index.js';
import { dropWork, findWork, isOpen, keyOf, openLedger, type StoredRun } from '../../state/index.js';
import { aboutTarget } from '../failures.js';
import type { Context, TargetClaim } from '../model.js';
import { aside } from '../side-sessions.js';
import { outlivesProcess } from '../spec.js';

/* Runs take turns at a table by a lock on the server, which dies with its connection. */

async function takeLock({ target, ledger, log }: TargetClaim, table: TableName, key: string, part = ''): Promise<void> {
  const lock = (wait: boolean): Promise<boolean> => target.lock(key, wait, [table.schema, ledger.schema]);
  if (await lock(false)) return;
  log.info(`Waiting for another run on ${part}this table`);
  if (await lock(true)) return;
  const message = `Another run holds the lock on ${part}${displayName(table)}. Let it finish, or raise --locktimeout.`;
  throw new Failure('LOCK_TIMEOUT', message, aboutTarget(table));
}

/** A claim in the context's session, for a table whose lock another session of the run holds. */
export function unlockedClaim({ target: connected, spec, log, scope }: Context, workSchema: string): TargetClaim {
  const { session: target, dialect, endpoint } = connected;
  const ledger = openLedger(target, dialect, workSchema, outlivesProcess(spec.run));
  return { target, endpoint, dialect, ledger, spec, log, scope, openRuns: [] };
}

async function findWorkSchema({ spec: { write }, target }: Context, table: TableName): Promise<string> {
  return write.workSchema ? requireSchema(target.session, write.workSchema, 'target') : table.schema;
}

async function startClaim(context: Context, table: TableName): Promise<TargetClaim> {
  return unlockedClaim(context, await findWorkSchema(context, table));
}

/** Sorts the table's work tables into those of runs that may yet be published, and those of dead runs. */
async function findEarlierWork(
  { target, ledger }: TargetClaim,
  table: TableName,
): Promise<{ openRuns: StoredRun[]; dead: TableName[] }> {
  const found = await findWork(target, ledger, [table.schema, ledger.schema], keyOf(table));
  return {
    openRuns: found.flatMap(({ run }) => (run && isOpen(run) ? run : [])),
    dead: found.filter(({ run }) => !isOpen(run)).map((leftover) => leftover.table),
  };
}

async function dropLeftovers(claim: TargetClaim, tables: TableName[]): Promise<void> {
  const { dialect, ledger, log } = claim;
  if (tables.length === 0) return;
  const names = tables.map(displayName).join(', ');
  await aside(claim, (session) => dropWork(session, dialect, ledger.on(session), tables)).then(
    () => log.info(`Dropped what a dead run left : ${names}`),
    (error: unknown) =>
      log.warn(`Could not drop what a dead run left (${names}). ${messageOf(error)}`, failureFields(error)),
  );
}

/**
 * Claims the table in one round trip. The server runs the questions in order, so they are answered under the lock. This
 * gives nothing if another run has the lock, or if the work schema is spelled otherwise than it was typed.
 */
async function claimAtOnce(context: Context, table: TableName): Promise<TargetClaim | undefined> {
  const claim = unlockedClaim(context, context.spec.write.workSchema || table.schema);
  const { target, ledger } = claim;
  const [isLocked, workSchema, { openRuns, dead }, tableExists, hasMarks] = await together(
    target,
    () => target.lock(keyOf(table), false, [table.schema, ledger.schema]),
    () => findWorkSchema(context, table),
    () => findEarlierWork(claim, table),
    () => hasTable(target, table),
    () => ledger.has('marks'),
  );
  if (!isLocked || workSchema !== ledger.schema) return undefined;
  await dropLeftovers(claim, dead);
  return { ...claim, openRuns, tableExists, lacksMarks: !hasMarks };
}

/** Takes the run's lock on the table, and drops what dead runs left of it. A run that writes nothing does neither. */
export async function claimTarget(context: Context, table: TableName): Promise<TargetClaim> {
  const writes = context.spec.run.purpose === 'load';
  const claimed = writes && context.target.session.pipelines && (await claimAtOnce(context, table));
  if (claimed) return claimed;
  const claim = await startClaim(context, table);
  if (writes) await takeLock(claim, table, keyOf(table));
  const { openRuns, dead } = await findEarlierWork(claim, table);
  if (writes) await dropLeftovers(claim, dead);
  return { ...claim, openRuns };
}

/** Shards load side by side, so each takes only a lock of its own, and leaves other work tables alone. */
export async function claimShard(context: Context, table: TableName, shard: number): Promise<TargetClaim> {
  const claim = await startClaim(context, table);
  const part = `shard ${shard} of `;
  await takeLock(claim, table, keyOf({ ...table, name: `${table.name}\0${part}${context.log.runId}` }), part);
  return { ...claim, openRuns: (await findEarlierWork(claim, table)).openRuns };
}

/** The first run's summary, if a load has been published under the key. */
export async function alreadyLoaded(
  { spec: { write, run }, ledger, log }: TargetClaim,
  table: TableName,
  key = write.idempotencyKey,
): Promise<Summary | undefined> {
  const receipt = key && run.purpose !== 'check' ? await ledger.findReceipt(table, key) : undefined;
  if (!receipt) return undefined;
  log.info(
    `Run ${receipt.runId} has published ${key === write.idempotencyKey ? 'this idempotency key' : 'already'}, so nothing is loaded`,
  );
  return { status: 'skipped', rows: receipt.rows, columns: receipt.columns, allowed: [], transferMs: 0 };
}
