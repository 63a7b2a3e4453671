import { type Bucketing, type InPlace, type Source, WHOLE } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import { failureFields } from '../../log/index.js';
import {
  addTo,
  allowedIn,
  findingsOf,
  isLarge,
  LocalSqlLane,
  openSpareInSnapshot,
  openSqlLane,
  type SqlPlan,
  type Tally,
} from '../../read/index.js';
import { selectRows } from '../../split/index.js';
import { displayName } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import { createStaging, stageInOwnSession } from '../load/staged-alone.js';
import type { Load, Loader, ReadPlan, SqlContext, SqlReadPlan } from '../model.js';
import { changedShareIn, denseSpanOf, type Differences, findDifferences, type Sides, within } from './compare.js';
import { sortableParts } from './layout.js';
import { type Side, summingFor } from './sums.js';
import { maySelect } from './survey.js';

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

/**
 * The source is read twice, so a lone reader, which has no snapshot, gives way to one that has. The session that
 * described the table keeps its lock meanwhile. Undefined if the source admits no further connection.
 */
async function inSnapshot(
  { source: { endpoint, dialect }, scope, log }: SqlContext,
  reading: SqlReadPlan,
): Promise<SqlReadPlan | undefined> {
  // The second reading has a filter, which makes the chunks' own counts of rows wrong.
  if (reading.readers.snapshot === 'shared')
    return { ...reading, chunks: reading.chunks.map((chunk) => ({ ...chunk, rows: undefined })) };
  try {
    const selects = [selectRows(dialect, reading.source.selection)];
    const lane = await openSpareInSnapshot(scope, (run) => openSqlLane(endpoint, run), undefined, selects);
    return { ...reading, readers: { lanes: [lane], snapshot: 'single' }, chunks: [WHOLE] };
  } catch (error) {
    if (scope.run.signal.aborted || !(error instanceof Failure)) throw error;
    log.info(`Sending all rows without a comparison. ${error.message}`, failureFields(error));
    return undefined;
  }
}

/** The target is read through the session that will hold its lock, so its lane is never closed. */
function targetSideOf(
  { dialect, scope, log, plan }: Load,
  session: Source,
  columns: Column[],
  bucketing: Bucketing,
): Side {
  const selection = { from: dialect.table(plan.table), columns };
  return {
    ...{ scope, log, session, bucketing, chunks: [WHOLE] },
    plan: { kind: 'sql', dialect, label: displayName(plan.table), selection, primaryKey: [], readers: 1, split: '' },
    readers: { lanes: [new LocalSqlLane(session, scope.run)], snapshot: 'single' },
    pairs: columns.map((column) => ({ from: column, to: column, allowed: [] })),
  };
}

/** Writes the marked rows into the work table, in the transaction that holds the lock. */
function markedRowsLoader({ markedRows }: Differences, allowed: Tally['allowed'], isFiltered: boolean): Loader {
  return {
    way: 'staged',
    reason: 'only the rows that may differ',
    async run(load) {
      const { feed, progress } = load;
      const tally = markedRows > 0 ? await stageInOwnSession(load) : await feed.tallyOf(feed.lanes, 0);
      // A filter that reads the clock may keep other rows the second time, as it may from one chunk to the next.
      if (tally.rows !== markedRows && !isFiltered)
        throw new Failure(
          'SOURCE_CHANGED',
          `${markedRows} rows of ${feed.sourceLabel} were to be read again, but ${tally.rows} were. Its row security may depend on the time. Add --verify, which reads every row once.`,
          { side: 'source', table: feed.sourceLabel },
        );
      const isCounted = (sent: (typeof allowed)[number]): boolean =>
        allowed.some(({ kind, column }) => kind === sent.kind && column === sent.column);
      addTo(progress.tally, { ...tally, allowed: [...allowed, ...tally.allowed.filter((sent) => !isCounted(sent))] });
    },
  };
}

/** Where DDL commits, the work table and its index have to be there before the lock is taken. */
async function lockTarget(load: Load, inPlace: InPlace, key: Column[]): Promise<void> {
  const { target, dialect, plan, progress } = load;
  await createStaging(load);
  if (!target.transactionalDdl) {
    await target.execute(dialect.merging.prepare(plan.destination, key));
    progress.isStagingIndexed = true;
  }
  await inPlace.lockAllRows(plan.table);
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
  const values = columns.map((column) => dialect.selectValue(column));
  const [isSteady, isReadable] = await Promise.all([
    from.hasSnapshots(source.table, (sql) => context.source.session.query(sql)),
    maySelect(load, plan.table, values),
  ]);
  if (!isSteady || !isReadable) return whole;

  const started = performance.now();
  const reading = await inSnapshot(context, given);
  if (!reading) return whole;
  const targetSide = targetSideOf(load, target.inPlace.reader(scope.run), columns, to);
  const sourceSide = { ...reading, scope, log, plan: source, session: context.source.session, bucketing: from, pairs };
  const sides: Sides = {
    ...{ source: sourceSide, target: targetSide, key: parts },
    rows: Math.max(source.estimatedRows ?? 0, plan.existing?.estimatedRows ?? 0, 1),
    summing: summingFor(sourceSide, load.endpoint),
  };
  const span = await denseSpanOf(sides);
  const changedShare = span && (await changedShareIn(sides, span));
  if (changedShare && changedShare > 0.5) {
    log.info('Compared : most rows of a sample differ, so all are sent');
    return { ...load, reading };
  }

  await lockTarget(load, target.inPlace, key);
  const differences = await findDifferences(sides, span, changedShare === 0);
  const { sourceRows, targetRows, markedRows, marked, isAny } = differences;
  const elapsed = Math.round(performance.now() - started);
  log.info(
    `Compared : ${markedRows} of ${sourceRows} rows may differ, and are sent (hashed by ${sides.summing.by} in ${elapsed}ms)`,
  );
  progress.lockedRows = targetRows;
  progress.unchanged = { rows: sourceRows - markedRows, others: isAny ? marked.target : '1 = 0' };
  const allowed = allowedIn((await findingsOf(reading.readers.lanes)).filter((finding) => finding.allowed));
  return {
    ...load,
    plan: { ...plan, loader: markedRowsLoader(differences, allowed, source.selection.where !== undefined) },
    reading: { ...reading, source: within(source, marked.source) },
  };
}
