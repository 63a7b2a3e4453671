import type { Endpoint } from '../connection/endpoint.js';
import type { Dialect } from '../engines/api/dialect.js';
import type { Target } from '../engines/api/target.js';
import { Failure, ServerRefusal } from '../errors.js';
import { replacesRows } from '../job/increments.js';
import type { TransferJob } from '../job/transfer.js';
import type { Log } from '../log/log.js';
import type { Summary } from '../log/summary.js';
import type { ChunkFeed } from '../read/chunk-feed.js';
import type { Tally } from '../read/tally.js';
import type { Scope } from '../runtime/scope.js';
import { deleteAll } from '../sql/linked.js';
import { displayName } from '../sql/names.js';
import type { Ledger, StoredRun } from '../state/ledger.js';
import { newWorkTable } from '../state/work-tables.js';
import { refuseUnsafeEmptying, type Routing } from './plan/decide.js';
import type { Increment } from './plan/increment.js';
import { adviceOnUnfilled } from './plan/missing-columns.js';
import type { ReadPlan } from './plan/table-plan.js';
import type { TargetPlan } from './plan/target-plan.js';
import type { RejectFile } from './rejects/reject-file.js';
import type { Watermark } from './watermark/watermark.js';

export interface TargetClaim {
  /** The session that holds the run's lock, and publishes. */
  target: Target;
  endpoint: Endpoint;
  dialect: Dialect;
  ledger: Ledger;
  job: TransferJob;
  log: Log;
  scope: Scope;
  /** The table's resumable and sharded runs that may yet be published. */
  openRuns: StoredRun[];
}

/** One table's load, from its plan to its publishing. */
export interface Load extends TargetClaim {
  plan: TargetPlan;
  routing: Routing;
  fingerprint: string;
  chunkCount: number;
  tally: Tally;
  /** Present if the work table outlives this process. */
  kept?: StoredRun;
  increment?: Increment;
  watermark?: Watermark;
  selfReferring?: boolean;
  rejects?: RejectFile;
  /** Counted only for a guard. */
  oldRows?: number;
  /** Open snapshots that cannot see a part of the work table. */
  harmlessSnapshots?: string[];
  changes: NonNullable<Summary['changes']>;
  /** Some rows may be in the target for good, whatever happens next. */
  irrevocable?: boolean;
}

/** A load whose rows this process reads. */
export interface ActiveLoad extends Load {
  reading: ReadPlan;
  feed: ChunkFeed;
}

/** The rows as a whole cannot be published, so only reading them again can help. */
export class UnfitRows extends Failure {}

export function requireCount(counted: number, read: number, what: string): void {
  if (counted === read) return;
  throw new Failure(
    'ROW_COUNT_MISMATCH',
    `${read} rows were read, but ${what} ${counted}. A trigger or a rule on the target may drop or add rows.`,
  );
}

/** Gives a new table its own name before any row goes in, inside the session's transaction. */
async function createEmpty(session: Target, { table, pairs, primaryKey }: TargetPlan): Promise<void> {
  const columns = pairs.map(({ to }) => to);
  const shadow = session.planNewTable(table, newWorkTable(table, table.schema), columns, primaryKey);
  await session.execute([...shadow.create, ...shadow.finish]);
  await session.install(shadow);
}

/** Leaves the table empty inside the session's transaction. The plan's checks are repeated, now that writers are locked out. */
export async function emptyTarget(session: Target, { plan, job, routing: { route, way } }: Load): Promise<void> {
  const { table } = plan;
  if (route === 'create') return createEmpty(session, plan);
  if (!replacesRows(job)) return;
  await session.lockOutWriters(table);
  const hazards = await session.hazards(table);
  refuseUnsafeEmptying(table, hazards);
  if (route === 'truncate') return session.empty(table, 'truncate');
  if (hazards.isEmpty) return;
  if (hazards.onDelete.length > 0 && job.publish !== 'delete') {
    throw new Failure(
      'TARGET_CHANGED',
      `${displayName(table)} changed during the load, and DELETE would now fire ${hazards.onDelete.join(', ')}. Run it again.`,
    );
  }
  if (!plan.existing!.transactional && way !== 'chunk')
    throw new Failure(
      'TARGET_CHANGED',
      `${displayName(table)} was empty, and gained rows during the load. Run it again.`,
    );
  await deleteAll(session, table, { tables: [table], firesTriggers: job.publish === 'delete' });
}

/** A server's message names the work table, which the user has never heard of. */
export function inUsersWords(message: string, loads: Load[]): string {
  return loads.reduce(
    (said, { plan, routing: { work, shadow } }) =>
      work
        ? said.replace(new RegExp(`${work.name}(_\\d+\\b)?`, 'g'), (name) => shadow?.aliases?.[name] ?? plan.table.name)
        : said,
    message,
  );
}

/** Only a transfer has these flags, and not a migration, which is told by its proofs. */
function adviceOnRows({ code, message }: ServerRefusal, { job, dialect, plan }: Load): string {
  const unfilled = adviceOnUnfilled(plan, message);
  if (unfilled) return unfilled;
  if (!dialect.rowIsolation?.rowFaults.test(code)) return '';
  if (job.proves) return " Correct such rows in the source, or change the target's table.";
  const setAside = job.maxErrors > 0 ? '' : ', or set them aside with --maxerrors and --rejects';
  const again = job.loadMode === 'Append' && /duplicate|unique/i.test(message);
  return `${again ? ' If the target has these rows already, use --loadmode Merge or Truncate. Otherwise correct' : ' Correct'} or filter such rows${setAside}.`;
}

export function inUsersTerms(error: unknown, loads: Load[], what = displayName(loads[0].plan.table)): unknown {
  if (!(error instanceof ServerRefusal)) return error;
  const said = inUsersWords(error.message, loads) + adviceOnRows(error, loads[0]);
  return error.reworded(`Loading ${what} failed. ${said}`);
}
