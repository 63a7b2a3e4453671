import { addressOf } from '../../connection/endpoint.js';
import { digest } from '../../digest/text-digest.js';
import type { TableName } from '../../engines/api/catalog.js';
import type { Chunk } from '../../engines/api/chunk.js';
import type { Source } from '../../engines/api/source.js';
import type { Target, TargetTable } from '../../engines/api/target.js';
import { Failure } from '../../errors.js';
import type { TransferJob } from '../../job/transfer.js';
import type { Log } from '../../log/log.js';
import { type ChunkFeed, startFeed } from '../../read/chunk-feed.js';
import { planFiles } from '../../read/file-plan.js';
import { comparedOf } from '../../read/proof.js';
import { cutChunks, type Readers, splitSource } from '../../read/readers.js';
import { readersFor, type SharedSnapshot } from '../../read/shared-snapshot.js';
import { identityOf, type SourcePlan } from '../../read/source-plan.js';
import { emptyTally } from '../../read/tally.js';
import type { Connected } from '../../runtime/connected.js';
import type { Scope } from '../../runtime/scope.js';
import type { Selection } from '../../split/selection.js';
import { displayName } from '../../sql/names.js';
import { isolationWhileWriting } from '../load/write.js';
import type { Load, TargetClaim } from '../model.js';
import { countOldRows } from '../publish/guards.js';
import { refuseHaltingSubscribers } from '../runs/housekeeping.js';
import type { PlanWithHorizon } from '../watermark/horizon.js';
import { findWatermark, type Watermark } from '../watermark/watermark.js';
import { chooseRouting, type Routing, type RoutingContext } from './decide.js';
import { addColumns, driftFailure, findDrift } from './drift.js';
import { type Increment, planIncrement, refersToItself } from './increment.js';
import { refuseOwnRows } from './own-rows.js';
import { reportColumns, reportRouting } from './report.js';
import { planTarget, targetExists, type TargetPlan } from './target-plan.js';

/** One table's job, with both ends connected. */
export interface Context {
  job: TransferJob;
  source: Connected<Source>;
  target: Connected<Target>;
  scope: Scope;
  log: Log;
  /** Present for one of several tables that are read from one snapshot. They share the source's session. */
  set?: { snapshot: SharedSnapshot; sharesServer: boolean };
  /** Present for one of several tables that are published together: where the keys are that link them. */
  linked?: RoutingContext['linked'];
  /** Whether another of those loses its missing rows too. */
  merged?(table: TableName): boolean;
}

/** All that can be known without reading a row. */
export interface TablePlan {
  /** Its selection holds only the columns that are loaded, and then those that are compared with generated ones. */
  source: PlanWithHorizon;
  /** The columns that are not loaded. */
  omitted: string[];
  target: TargetPlan;
  increment?: Increment;
  watermark?: Watermark;
  /** The same for two runs whose chunks could be mixed. */
  fingerprint: string;
}

export interface ReadPlan {
  source: SourcePlan;
  omitted: string[];
  readers: Readers;
  chunks: Chunk[];
}

function loadedColumnsOf(selection: Selection, { pairs, generated, format }: TargetPlan, job: TransferJob): Selection {
  return {
    ...selection,
    columns: [...pairs, ...(generated?.pairs ?? [])].map(({ from }) => from),
    raw: format.raw && !job.check,
    wholeQuery: pairs.length === selection.columns.length ? selection.wholeQuery : undefined,
  };
}

async function planFilesFor(
  { job, source, target, log }: Context,
  plan: SourcePlan,
  table: TableName,
): Promise<SourcePlan> {
  const reader = { source: source.session, dialect: source.dialect, log, target };
  const exists = await targetExists(target.session, table, job).catch(async (error: unknown) => {
    // A mistyped path gives the table a wrong name too, and is the fault to report.
    if (!job.targetTable) await source.session.files!.describe(undefined);
    throw error;
  });
  if (!exists) return planFiles(reader, plan, job, { findTypes: true });
  const { columns } = await target.session.describeTable(table);
  return planFiles(reader, plan, job, {
    expected: job.mapMethod === 'Position' ? undefined : columns.map(({ name }) => name),
  });
}

/** Gives the source as it can be loaded, and the target's columns by then. A run that only plans leaves new columns out. */
async function meetDrift(
  context: Context,
  job: TransferJob,
  source: SourcePlan,
  table: TableName,
): Promise<[SourcePlan, TargetTable | undefined]> {
  const { session } = context.target;
  if (!(await targetExists(session, table, job))) return [source, undefined];
  const existing = await session.describeTable(table);
  const drift = await findDrift(context, job, { table, existing: existing.columns }, source);
  if (!drift) return [source, existing];
  if (!job.addColumns) throw driftFailure(drift, table);
  if (!job.dryRun && !job.check)
    return addColumns(context, drift.statements).then(async () => [source, await session.describeTable(table)]);
  for (const statement of drift.statements) context.log.info(`Would add a column : ${statement}`);
  const columns = source.selection.columns.filter((column) => !drift.columns.includes(column));
  return [{ ...source, selection: { ...source.selection, columns, wholeQuery: undefined } }, existing];
}

/** A sharded run leaves out the source's address, which may differ from one machine to the next. Its plan holds the server's identity. */
function fingerprintOf(
  { job, source: { endpoint, session } }: Context,
  source: SourcePlan,
  { table, pairs, existing }: TargetPlan,
): string {
  const columns = pairs.map(({ from, to }) => [from.name, from.native, to.name, to.native, to.nullable]);
  const { loadMode, watermark, lookback, watermarkFrom, verify, maxErrors } = job;
  const settings = [loadMode, watermark, lookback, watermarkFrom, verify, maxErrors > 0, source.rangeKey?.sql];
  const address = job.step ? undefined : addressOf(endpoint);
  return digest(address, identityOf(endpoint, session, source), table, !existing, columns, settings);
}

/** Maps the columns, and finds what an earlier run has left to go by. Call it with the run's lock held. */
export async function planTable(
  context: Context,
  premises: TargetClaim,
  given: SourcePlan,
  table: TableName,
): Promise<TablePlan> {
  await refuseOwnRows(context, given, table);
  await refuseHaltingSubscribers(premises);
  const found = given.files ? await planFilesFor(context, given, table) : given;
  const byName = found.files?.named || (context.job.addColumns && !found.files);
  const job: TransferJob = { ...context.job, mapMethod: context.job.mapMethod ?? (byName ? 'Name' : undefined) };
  const [planned, existing] = await meetDrift(context, job, found, table);
  // A key that may repeat in the source cannot become one that may not.
  const primaryKey = context.source.session.keysRepeat && !context.target.session.keysRepeat ? [] : planned.primaryKey;
  const target = await planTarget(context.target.session, { table, existing }, { ...planned, primaryKey }, job);
  reportColumns(context.log, job, planned, target);
  const source = { ...planned, selection: loadedColumnsOf(planned.selection, target, job) };
  const plan: TablePlan = {
    source,
    omitted: planned.selection.columns.flatMap((column) =>
      target.pairs.some(({ from }) => from === column) ? [] : column.name,
    ),
    target,
    increment: await planIncrement(context, source, target),
    fingerprint: fingerprintOf(context, source, target),
  };
  return { ...plan, watermark: await findWatermark(context, premises.ledger, plan) };
}

/** Opens the snapshot and cuts the chunks. */
export async function openReading(context: Context, source: SourcePlan, omitted: string[]): Promise<ReadPlan> {
  const { job, scope, log, set } = context;
  const { session, endpoint, dialect } = context.source;
  if (set) {
    const lanes = await set.snapshot.borrow(readersFor([source], 1), scope);
    return {
      source,
      omitted,
      ...(await cutChunks({ dialect, log }, source, { lanes, snapshot: set.snapshot.guarantee })),
    };
  }
  const needs = {
    automatic: job.method === 'Auto' && !(typeof source.split === 'object' && source.split.method === 'Ranges'),
    decodes: !source.selection.raw,
    inCompany: job.oneOfMany === true && job.concurrency > 1,
  };
  return { source, omitted, ...(await splitSource({ source: session, endpoint, dialect, scope, log }, source, needs)) };
}

interface Cut extends Pick<RoutingContext, 'readers' | 'work'> {
  chunks: Chunk[];
  adjust?(routing: Routing): Routing;
}

/** Chooses how to load and publish, and fails if the account may not. */
export async function planLoad(context: Context, premises: TargetClaim, plan: TablePlan, cut: Cut): Promise<Load> {
  const { job, source, target, log, set, linked } = context;
  const { increment, watermark, fingerprint } = plan;
  const ordersRows = plan.target.existing && (job.loadMode === 'Merge' || job.maxErrors > 0);
  const selfReferring = ordersRows && (await refersToItself(context, plan.target.table));
  const chosen = await chooseRouting({
    ...premises,
    ...cut,
    source: plan.source,
    plan: plan.target,
    sharesServer: set?.sharesServer ?? (await target.session.sees(source.session.tag)),
    inSet: set !== undefined,
    linked,
    selfReferring,
  });
  const routing = cut.adjust?.(chosen) ?? chosen;
  reportRouting(log, job, routing, cut.chunks);
  const slow = routing.route === 'delete' && !linked && plan.target.existing?.slowsDelete;
  if (slow)
    log.warn(`Deleting many rows of this table is very slow: ${slow}. Add the index, or use --publish truncate`);
  if (routing.missingGrants.length > 0)
    throw new Failure('PERMISSION_DENIED', `The target account lacks rights. Run: ${routing.missingGrants.join('; ')}`);
  const publishes = !job.dryRun && job.step !== 'plan' && job.step !== 'load';
  const oldRows = publishes ? await countOldRows(premises, plan.target) : undefined;
  const counts = { chunkCount: cut.chunks.length, tally: emptyTally(), changes: {}, oldRows };
  return { ...premises, ...counts, plan: plan.target, routing, fingerprint, increment, watermark, selfReferring };
}

export function startLoadFeed(context: Context, plan: TargetPlan, reading: ReadPlan): Promise<ChunkFeed> {
  const { job, target, source } = context;
  const { table, pairs, format } = plan;
  const holdsRows = isolationWhileWriting({ job, dialect: target.dialect, plan }) !== undefined;
  return startFeed({ ...context, dialect: source.dialect }, job, reading.source, reading, {
    targetLabel: displayName(table),
    pairs,
    generated: plan.generated,
    sink: { target: target.endpoint, format },
    digest: job.verify || job.proves ? { forms: comparedOf(pairs, []).forms } : undefined,
    rejecting: job.maxErrors > 0 && !job.check ? { holdsRows } : undefined,
  });
}
