import { type Bucketing, WHOLE } from '../../engines/api/index.js';
import { unlessRefused } from '../../errors.js';
import { addTo, allowedIn, findingsOf, isLarge, LocalSqlLane, openSqlLane, type SqlPlan } from '../../read/index.js';
import { openReadable } from '../../runtime/index.js';
import { selectRows } from '../../split/index.js';
import { displayName } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import { requireCount } from '../failures.js';
import { intoRejectsFile, writePlanOf, writeRows } from '../load/write.js';
import type { Load, Loader, ReadPlan, SqlContext, SqlReadPlan } from '../model.js';
import { denseSpanOf, type Differences, findDifferences, mostDifferInSample, type Sides, within } from './compare.js';
import { sortableParts } from './layout.js';
import { type Side, summingFor } from './sums.js';

/*
 * A load that makes the table equal to the source need not stage the rows that are equal already. Both tables are
 * hashed in buckets, and only the buckets that differ are read again, in the same snapshot. Other writers are kept out
 * of the target from the comparison to the commit, so the rows that were found equal stay so.
 */

/** The staged rows have to be all of the source's if they are verified, or if a checksum is to describe them. */
function mayLeaveRowsOut({ spec: { read, write }, set }: SqlContext, source: SqlPlan): boolean {
  // A view or a query may be costly to run twice, or give other rows the second time.
  const isStored = source.table !== undefined && !source.isView && read.split.valuesQuery === undefined;
  return isStored && (isLarge(source) || write.publish === 'delta') && !set && !write.verify && !write.checksum;
}

/** A lone reader has no snapshot, since it was to run one statement. */
async function inSnapshot(
  { source: { endpoint, dialect }, scope }: SqlContext,
  reading: SqlReadPlan,
): Promise<SqlReadPlan> {
  // The number of rows that a chunk is known to have does not hold for a part of it.
  if (reading.readers.snapshot === 'shared')
    return { ...reading, chunks: reading.chunks.map((chunk) => ({ ...chunk, rows: undefined })) };
  const lane = await scope.own(openSqlLane(endpoint, scope.run));
  await lane.openSnapshot(undefined, [selectRows(dialect, reading.source.selection)]);
  return { ...reading, readers: { lanes: [lane], snapshot: 'single' }, chunks: [WHOLE] };
}

async function openTargetSide(
  { endpoint, dialect, scope, log, plan }: Load,
  columns: Column[],
  bucketing: Bucketing,
): Promise<Side> {
  const { session } = await openReadable(endpoint, scope);
  const selection = { from: dialect.table(plan.table), columns };
  return {
    ...{ scope, log, session, bucketing, chunks: [WHOLE] },
    plan: { kind: 'sql', dialect, label: displayName(plan.table), selection, primaryKey: [], readers: 1, split: '' },
    readers: { lanes: [scope.adopt(new LocalSqlLane(session, scope.run))], snapshot: 'single' },
    pairs: columns.map((column) => ({ from: column, to: column, allowed: [] })),
  };
}

/** Writes the marked rows into the work table, in the transaction that holds the lock. */
function markedRowsLoader({ markedRows }: Differences, allowed: Load['progress']['tally']['allowed']): Loader {
  return {
    way: 'staged',
    reason: 'only the rows that may differ',
    async run(load) {
      const { target, feed, progress, plan } = load;
      const writing = { session: target, isFresh: false, setAside: intoRejectsFile(load) };
      const rows = markedRows > 0 ? await writeRows(writePlanOf(load), writing, feed.merged()) : 0;
      requireCount(plan.table, rows, markedRows, 'reading them again gave');
      const tally = await feed.tallyOf(feed.lanes, rows);
      const isCounted = (sent: (typeof allowed)[number]): boolean =>
        allowed.some(({ kind, column }) => kind === sent.kind && column === sent.column);
      addTo(progress.tally, { ...tally, allowed: [...allowed, ...tally.allowed.filter((sent) => !isCounted(sent))] });
    },
  };
}

/** Where DDL commits, the work table and its index have to be there before the lock is taken. */
async function lockTarget({ target, dialect, plan, progress }: Load, key: Column[]): Promise<void> {
  const { table, destination: work, columns } = plan;
  await target.execute([await target.planStaging(table, work, columns)]);
  if (!target.transactionalDdl) {
    await target.execute(dialect.merging.prepare(work, key));
    progress.isStagingIndexed = true;
  }
  await target.inPlace?.lockAllRows(table);
}

/** Gives the load and its reading, both narrowed to the rows that may differ if a comparison is possible and pays. */
export async function narrowToChanges(
  context: SqlContext,
  load: Load,
  given: SqlReadPlan,
): Promise<Load & { reading: ReadPlan }> {
  const { target, dialect, plan, progress, scope, log } = load;
  const { source } = given;
  const whole = { ...load, reading: given };
  const key = (plan.publisher.kind === 'keyed' && plan.publisher.mirrorsBy) || [];
  const pairs = [...plan.pairs, ...(plan.generated?.pairs ?? [])];
  const parts = sortableParts(key.flatMap((column) => pairs.filter(({ to }) => to === column)));
  const [from, to] = [source.dialect.bucketing, dialect.bucketing];
  if (!from || !to || !target.inPlace || !source.table || parts.length === 0) return whole;
  if (plan.existing?.isEmpty || !mayLeaveRowsOut(context, source)) return whole;
  const columns = pairs.map((pair) => pair.to);
  const probe = dialect.limit(selectRows(dialect, { from: dialect.table(plan.table), columns }), 0);
  const [isSteady, isReadable] = await Promise.all([
    from.hasSnapshots(source.table, (sql) => context.source.session.query(sql)),
    unlessRefused(target.withSavepoint(() => target.query(probe))),
  ]);
  if (!isSteady || !isReadable) return whole;

  const started = performance.now();
  const [reading, targetSide] = await Promise.all([inSnapshot(context, given), openTargetSide(load, columns, to)]);
  const sourceSide = { ...reading, scope, log, plan: source, session: context.source.session, bucketing: from, pairs };
  const sides: Sides = {
    ...{ source: sourceSide, target: targetSide, key: parts },
    rows: Math.max(source.estimatedRows ?? 0, plan.existing?.estimatedRows ?? 0, 1),
    summing: summingFor(sourceSide, load.endpoint),
  };
  const span = await denseSpanOf(sides);
  if (span && (await mostDifferInSample(sides, span))) {
    log.info('Compared : most rows of a sample differ, so all are sent');
    await targetSide.session.close();
    return { ...load, reading };
  }

  await lockTarget(load, key);
  const differences = await findDifferences(sides, span);
  await targetSide.session.close();
  const { sourceRows, markedRows, marked, isAny } = differences;
  const elapsed = Math.round(performance.now() - started);
  log.info(
    `Compared : ${markedRows} of ${sourceRows} rows may differ, and are sent (hashed by ${sides.summing.by} in ${elapsed}ms)`,
  );
  progress.unchanged = { rows: sourceRows - markedRows, others: isAny ? marked.target : '1 = 0' };
  const allowed = allowedIn((await findingsOf(reading.readers.lanes)).filter((finding) => finding.allowed));
  return {
    ...load,
    plan: { ...plan, loader: markedRowsLoader(differences, allowed) },
    reading: { ...reading, source: within(source, marked.source) },
  };
}
