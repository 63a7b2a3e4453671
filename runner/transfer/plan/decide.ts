import { availableParallelism } from 'node:os';
import type { TableName } from '../../engines/api/catalog.js';
import type { Dialect } from '../../engines/api/dialect.js';
import type { Handover, Hazards, Right, ShadowTable, Target } from '../../engines/api/target.js';
import { Failure } from '../../errors.js';
import { replacesRows } from '../../job/increments.js';
import { isKept } from '../../job/recovery.js';
import type { TransferJob } from '../../job/transfer.js';
import type { SourcePlan } from '../../read/source-plan.js';
import { displayName } from '../../sql/names.js';
import type { Ledger } from '../../state/ledger.js';
import { newWorkTable } from '../../state/work-tables.js';
import type { Column } from '../../types/column.js';
import { rowIsolationOf } from '../rejects/bisect.js';
import { chooseHandover } from './handover.js';
import type { TargetPlan } from './target-plan.js';

/** From here on, building indexes afterwards gains more than a swap costs. */
const LARGE = { rows: 100_000, bytes: 32 * 2 ** 20 };
/** A writer costs the runner little, so there are two even on one core. Past four, one reader would not keep up. */
const WRITERS = { fewest: 2, most: 4 };

export type Route = 'append' | 'merge' | 'create' | 'none' | 'swap' | 'delete' | 'truncate';
export type Way = 'direct' | 'fanned' | 'staged' | 'chunk';

export interface Routing {
  route: Route;
  routeReason: string;
  way: Way;
  wayReason: string;
  /** How many share one reader's rows, if the way is `fanned`. */
  writers?: number;
  /** Where the rows go first, unless straight into the target. */
  work?: TableName;
  /** Present when the work table will take the target's place. */
  shadow?: ShadowTable;
  /** Present for an existing table in a target without transactions. */
  handover?: Handover;
  /** The work table's rows are numbered, so that those which the target refuses can be found. */
  numbered?: boolean;
  missingGrants: string[];
}

export interface RoutingContext {
  target: Target;
  dialect: Dialect;
  ledger: Ledger;
  job: TransferJob;
  source: SourcePlan;
  plan: TargetPlan;
  readers: number;
  /** The source is on the target's server, and so might read the target. */
  sharesServer: boolean;
  /** Other tables are read from its snapshot, which stays open. */
  inSet: boolean;
  linked?: 'in the source' | 'in the target';
  selfReferring?: boolean;
  /** The work table, if an earlier process has made it. */
  work?: TableName;
}

export type Choice = Pick<Routing, 'route' | 'routeReason' | 'shadow' | 'handover'>;

const isLarge = ({ estimatedRows = 0, estimatedBytes = 0 }: SourcePlan): boolean =>
  estimatedRows >= LARGE.rows || estimatedBytes >= LARGE.bytes;

/** How many writers would share the rows of a lone reader, given a copy to fill. Among many tables, others use the cores. */
function writersFor({ target, job, source, plan, readers, inSet }: RoutingContext): number {
  const isAlone = readers === 1 && !inSet && !job.oneOfMany && !job.intoNewTable;
  if (!isAlone || !target.gainsFromWriters || !isLarge(source) || job.method === 'None' || job.maxErrors > 0) return 1;
  // One transaction can show its rows even to older snapshots. After several, those would have to be waited for.
  if (target.transactionalDdl && plan.existing?.isEmpty === false) return 1;
  // The ids that the target gives should follow the source's order.
  const isLoaded = (column: Column): boolean => plan.pairs.some(({ to }) => to.name === column.name);
  if (plan.existing?.columns.some((column) => column.counter !== undefined && !isLoaded(column))) return 1;
  return Math.min(job.degree > 0 ? job.degree : Math.max(availableParallelism(), WRITERS.fewest), WRITERS.most);
}

/** Replacing the rows must leave every other table as it is. */
export function refuseUnsafeEmptying(table: TableName, { isEmpty, referrers, children }: Hazards): void {
  const name = displayName(table);
  if (children.length > 0 && !isEmpty) {
    throw new Failure(
      'AFFECTS_OTHER_TABLES',
      `Emptying ${name} would also empty its inheritance children (${children.join(', ')}). Use --loadmode Append.`,
    );
  }
  if (referrers.length > 0 && !isEmpty) {
    throw new Failure(
      'AFFECTS_OTHER_TABLES',
      `Cannot replace the rows of ${name}, since foreign keys in ${referrers.join(', ')} refer to them. ` +
        'Replace those tables in the same run, drop the keys for the load, or append.',
    );
  }
}

/** For a table with DELETE triggers: fails unless TRUNCATE can take the place of DELETE, and set off nothing itself. */
export function requireQuietTruncate(target: Target, table: TableName, { onDelete, spoilsTruncate }: Hazards): void {
  const fires = `Cannot replace the rows of ${displayName(table)}: DELETE would fire ${onDelete.join(', ')}`;
  if (!target.transactionalDdl)
    throw new Failure('AFFECTS_OTHER_TABLES', `${fires}. Add --publish delete to accept that.`);
  if (spoilsTruncate)
    throw new Failure(
      'AFFECTS_OTHER_TABLES',
      `${fires}, and ${spoilsTruncate}. Choose one with --publish delete or --publish truncate.`,
    );
}

/** Among many tables, a swap is not worth the wait for older snapshots unless it saves much. */
function obstacleInSet({ target, job, source, readers, sharesServer, linked }: RoutingContext): string | undefined {
  if (linked && !target.transactionalDdl) return 'a rename cannot commit together with the linked tables';
  if (job.publish) return undefined;
  if (!isLarge(source)) return 'the table is small';
  const waits = linked !== undefined || readers > 1 || !target.transactionalDdl;
  return sharesServer && waits ? "the run's own snapshot is open on this server" : undefined;
}

async function swapOrObstacle(context: RoutingContext, work: TableName): Promise<ShadowTable | string> {
  const { target, job, plan } = context;
  // A table without transactions has no other safe route, and nothing commits together with its rows on any route.
  const { transactional } = plan.existing!;
  const obstacle = transactional && context.inSet && obstacleInSet(context);
  if (obstacle) return obstacle;
  if (job.commit === 'chunk') return '--commit chunk writes straight to it';
  if (rowIsolationOf(context)) return 'each row has to meet its constraints as it arrives';
  if (transactional && job.idempotencyKey && !target.transactionalDdl)
    return 'a rename cannot commit together with the idempotency key';
  if (await target.missingGrantToCreate(plan.table.schema)) return 'the account may not create tables';
  return target.planSwap(
    plan.table,
    work,
    plan.pairs.map(({ to }) => to),
  );
}

async function chooseAppend(context: RoutingContext, work: TableName): Promise<Choice> {
  const { target, job, source, plan, readers } = context;
  const { isEmpty, indexed } = plan.existing!;
  if (job.loadMode === 'Merge') return { route: 'merge', routeReason: 'the load mode is Merge' };
  if (job.watermark && (!isEmpty || isKept(job)))
    return { route: 'merge', routeReason: 'only rows that the table lacks are added' };
  const gains =
    !job.watermark &&
    context.linked !== 'in the target' &&
    isEmpty &&
    (indexed || readers > 1 || writersFor(context) > 1) &&
    isLarge(source);
  // Only where DDL rolls back can the table be seen to be still empty at the moment of the swap.
  const shadow = gains && target.transactionalDdl && !job.where && (await swapOrObstacle(context, work));
  return typeof shadow === 'object'
    ? { route: 'swap', routeReason: 'the table is empty, and a copy loads faster', shadow }
    : { route: 'append', routeReason: 'the load mode is Append' };
}

/** Without transactions a DELETE is final at once, so a failure after it would leave the table empty. */
function refuseFinalDelete({ job, plan: { table, existing } }: RoutingContext, whyNoSwap: string): void {
  if (existing!.transactional || existing!.isEmpty || job.commit === 'chunk') return;
  throw new Failure(
    'UNSAFE_PUBLISH',
    `Cannot replace the rows of ${displayName(table)}: it has no transactions, so only a swap is all or nothing, and ${whyNoSwap}. ` +
      'Add --commit chunk to accept that a failure may leave it empty.',
  );
}

/** A table that is new to a reader of the server's log has to get its rows under its own name. */
async function chooseCreation({ target, plan }: RoutingContext, work: TableName): Promise<Choice> {
  const { table, pairs, primaryKey } = plan;
  // This also checks the names.
  const shadow = target.planNewTable(
    table,
    work,
    pairs.map(({ to }) => to),
    primaryKey,
  );
  return (await target.logsWorkTables?.(table.schema))
    ? { route: 'create', routeReason: 'the table does not exist, and the log is to show its rows under its own name' }
    : { route: 'create', routeReason: 'the table does not exist', shadow };
}

async function chooseReplacement(context: RoutingContext, work: TableName): Promise<Choice> {
  const { target, job, source, plan, readers } = context;
  const existing = plan.existing!;
  const name = displayName(plan.table);
  if (context.linked === 'in the target')
    return { route: job.publish === 'truncate' ? 'truncate' : 'delete', routeReason: 'with the linked tables' };
  refuseUnsafeEmptying(plan.table, existing);
  if (job.publish === 'truncate' && !target.transactionalDdl) {
    throw new Failure(
      'UNSAFE_PUBLISH',
      'TRUNCATE does not roll back on this server, so a failure would lose the rows. Use --publish delete or swap.',
    );
  }
  if (job.publish === 'delete') refuseFinalDelete(context, '--publish delete rules that out');
  if (job.publish === 'truncate' || job.publish === 'delete') return { route: job.publish, routeReason: 'as asked' };

  const none: Choice = { route: 'none', routeReason: 'the table is empty' };
  if (
    !job.publish &&
    existing.isEmpty &&
    !existing.indexed &&
    readers === 1 &&
    writersFor(context) === 1 &&
    existing.transactional
  ) {
    const gains = job.intoNewTable && target.transactionalDdl && isLarge(source);
    const isAlone = !context.sharesServer && !context.linked && existing.referrers.length === 0;
    return gains && isAlone ? { route: 'truncate', routeReason: 'the table is new, and loads faster so' } : none;
  }
  const shadow = await swapOrObstacle(context, work);
  if (typeof shadow === 'object')
    return { route: 'swap', routeReason: job.publish ? 'as asked' : 'everything on the table survives it', shadow };
  refuseFinalDelete(context, `there can be none, as ${shadow}`);
  if (job.publish) throw new Failure('UNSAFE_PUBLISH', `Cannot swap ${name}: ${shadow}. Use --publish delete.`);
  if (existing.isEmpty) return none;
  if (existing.barsDelete)
    throw new Failure(
      'UNSAFE_PUBLISH',
      `Cannot delete the rows of ${name}: ${existing.barsDelete}. Add that, or use --publish truncate.`,
    );
  if (existing.onDelete.length === 0) return { route: 'delete', routeReason: `no swap, as ${shadow}` };

  requireQuietTruncate(target, plan.table, existing);
  return { route: 'truncate', routeReason: `DELETE would fire ${existing.onDelete.join(', ')}` };
}

/** Why the load must be staged, or should be if it can. */
function stagingReason(
  context: RoutingContext,
  { route, shadow }: Choice,
): { must: boolean; reason: string } | undefined {
  const { target, job, plan, readers, sharesServer, linked, selfReferring } = context;
  const rowIsolation = shadow ? undefined : rowIsolationOf(context);
  if (isKept(job)) return { must: true, reason: 'chunks outlive their process' };
  if (route === 'merge') return { must: true, reason: 'the server compares the rows' };
  if (rowIsolation && (!rowIsolation.whileWriting || selfReferring))
    return { must: true, reason: 'to find the rows that the table refuses' };
  if (job.useWorkTables) return { must: true, reason: 'as asked' };
  if (job.verify) return { must: true, reason: 'to be verified' };
  if (linked) return { must: true, reason: 'linked tables are published together' };
  if (target.handover) return { must: true, reason: 'the server has no transactions' };
  if (plan.existing?.transactional === false) return { must: true, reason: 'the table has no transactions' };
  if (route === 'truncate' && !job.publish && !job.intoNewTable)
    return { must: false, reason: 'to keep the lock of TRUNCATE short' };
  if (route === 'truncate' && sharesServer)
    return { must: false, reason: 'the source might wait for the lock of TRUNCATE' };
  if (plan.existing?.stageBecause && !shadow) return { must: false, reason: plan.existing.stageBecause };
  if (target.writesAlone) return undefined;
  return shadow && readers > 1 ? { must: false, reason: `${readers} writers in parallel` } : undefined;
}

const RIGHT_TO_EMPTY: Partial<Record<Route, Right>> = { none: 'DELETE', delete: 'DELETE', truncate: 'TRUNCATE' };

export async function chooseRouting(context: RoutingContext): Promise<Routing> {
  const { target, ledger, job, plan } = context;
  const { table, existing } = plan;
  const columns = plan.pairs.map(({ to }) => to);
  const beside = context.work ?? newWorkTable(table, table.schema);
  const choose = target.handover ? chooseHandover : replacesRows(job) ? chooseReplacement : chooseAppend;
  const choice = await (existing ? choose : chooseCreation)(context, beside);
  // A run that writes asks as it deletes.
  if (job.dryRun && choice.route === 'delete' && context.linked !== 'in the target' && !existing!.isEmpty)
    await target.refuseHiddenEffects?.(table, { tables: [table], firesTriggers: job.publish === 'delete' });

  const needs = [
    existing
      ? await target.missingGrant(
          'INSERT',
          table,
          columns.map(({ name }) => name),
        )
      : await target.missingGrantToCreate(table.schema),
  ];
  const rightToEmpty = RIGHT_TO_EMPTY[choice.route];
  if (rightToEmpty) needs.push(await target.missingGrant(rightToEmpty, table, []));
  if (job.loadMode === 'Merge')
    needs.push(
      await target.missingGrant(
        'UPDATE',
        table,
        columns.map(({ name }) => name),
      ),
    );
  if (job.deleteMissing) needs.push(await target.missingGrant('DELETE', table, []));
  if (job.idempotencyKey) needs.push(await ledger.missingGrantForReceipts());
  if (job.watermark) needs.push(await ledger.tables!.missingGrant('marks', ['INSERT', 'DELETE']));

  let way: Pick<Routing, 'way' | 'wayReason' | 'writers'> = {
    way: 'direct',
    wayReason: 'one transaction takes all rows',
  };
  let staging = stagingReason(context, choice);
  let writers = writersFor(context);
  // An account that cannot see others' snapshots would have to copy a new table's rows twice after several commits.
  const isParallel = staging ? !staging.must : writers > 1;
  if (!existing && isParallel && target.openSnapshots && !(await target.openSnapshots()))
    [staging, writers] = [undefined, 1];
  if (job.commit === 'chunk' && existing) {
    way = { way: 'chunk', wayReason: 'as asked; a failure will leave the chunks committed so far' };
  } else if (staging) {
    const missing = await ledger.missingGrantForStaging();
    if (staging.must || !missing) way = { way: 'staged', wayReason: staging.reason };
    if (staging.must) needs.push(missing);
  } else if (choice.shadow && writers > 1) {
    way = { way: 'fanned', wayReason: `${writers} writers share one reader's rows`, writers };
  }
  const work = choice.shadow
    ? beside
    : way.way === 'staged'
      ? (context.work ?? newWorkTable(table, ledger.schema))
      : undefined;
  const numbered = way.way === 'staged' && !choice.shadow && rowIsolationOf(context) !== undefined;
  return {
    ...choice,
    ...way,
    work,
    numbered,
    missingGrants: [...new Set(needs.filter((grant) => grant !== undefined))],
  };
}
