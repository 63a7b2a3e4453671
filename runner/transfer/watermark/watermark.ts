import type { Ask } from '../../engines/api/index.js';
import { shorten } from '../../errors.js';
import type { SqlPlan } from '../../read/index.js';
import { openReadable } from '../../runtime/index.js';
import { backfillMark, rangeOf, windowOf } from '../../split/index.js';
import { askIn, displayName } from '../../sql/index.js';
import {
  A_QUERY,
  deleteMark,
  type Mark,
  type MarkMove,
  type MarkState,
  readMarks,
  type StateTables,
  writeMark,
} from '../../state/index.js';
import { isNumber } from '../../types/index.js';
import type { Horizon, Load, SqlContext } from '../model.js';
import { removesRows } from '../spec.js';
import type { MarkedPlan } from './find-mark.js';
import {
  afterDirtyRead,
  afterTransactions,
  type DirtyReading,
  type MarkProgress,
  outlastingTransactions,
  windowFor,
} from './horizon.js';
import { examineSource, steadyColumns } from './source-evidence.js';
import { changeInTarget, examineTarget } from './target-evidence.js';

/** A mark whose start is decided, and whose end will be once the snapshot is taken. */
export interface OpenMark {
  from: string | undefined;
  /** `ask` answers no later than the snapshot, and `source` selects the rows that are read. */
  settle(source: SqlPlan, ask: Ask): Promise<MarkMove>;
}

async function advance(
  context: SqlContext,
  reading: DirtyReading,
  earlier: MarkProgress,
  { high, open }: Horizon,
): Promise<MarkProgress> {
  const { log, source } = context;
  if (high === undefined) return earlier;
  const next = open ? afterTransactions(earlier, high, open) : await afterDirtyRead(context, reading, earlier, high);
  if (!next && !source.dialect.origins.isLocal)
    log.info('The source does not show its open transactions, so only --lookback covers the rows that commit late');
  if (next && next.mark !== high) {
    const which = open ? ` (${shorten(open.join(', '), 200)})` : '';
    log.info(`The mark is held back, as open transactions on the source may yet commit earlier rows${which}`);
  }
  return next ?? { mark: high };
}

/** The highest number that the job has loaded, as far as its mark tells. */
function highestOf({ value, pending, restartedAt }: MarkState): string | undefined {
  const known = [value, pending?.high, restartedAt].filter((number) => number !== undefined);
  return known.sort((a, b) => Number(a) - Number(b)).at(-1);
}

/**
 * Checks that the stored mark still describes both tables, and finds how far the source has come. Call it before the
 * snapshot.
 */
export async function openMark(
  context: SqlContext,
  { source, target, increment, watermark }: MarkedPlan,
): Promise<OpenMark> {
  const { log } = context;
  const { dialect, endpoint } = context.source;
  const stored = watermark.stored?.state;
  const window = windowFor(context.spec.read, source.watermark);
  // The tables of a set share one session, in which their savepoints would get in each other's way.
  const end = context.set ? await openReadable(endpoint, context.scope) : context.source;
  const recent = windowOf(dialect, { ...window, backfill: undefined }, source.selection, stored?.value);
  const inWindow = recent && (await rangeOf(dialect, window.key, recent, askIn(end.session)));
  const range = inWindow?.high ? inWindow : await rangeOf(dialect, window.key, source.selection, askIn(end.session));
  const horizon = source.horizon ?? {
    high: range.high,
    open: await outlastingTransactions(end, window, context.target.session.tag),
  };
  const findings = await examineSource(end, source, range, stored?.source);
  if (context.set) await end.session.close();
  const wentBack = inWindow && range !== inWindow && range.high !== undefined;
  const sourceChange = findings.change ?? (wentBack ? "the source's highest value is now behind it" : undefined);
  const change = stored && (sourceChange ?? (await changeInTarget(context.target, target, increment, stored.target)));
  if (change) log.warn(`The stored watermark is set aside and all rows are read, as ${change}`);

  const valid = change ? undefined : stored;
  const steady = steadyColumns(source);
  const hasRestarted = sourceChange !== undefined && isNumber(window.key.type) && !findings.hasSameRows;
  const restartedAt = hasRestarted && stored ? highestOf(stored) : stored?.restartedAt;
  return {
    from: valid?.value,
    async settle(read, ask) {
      const earlier = { mark: valid?.value, pending: valid?.pending };
      const { mark, pending } = await advance(context, { ask, window, selection: read.selection }, earlier, horizon);
      return {
        from: valid?.value,
        // Without any mark, the next run would read the rows from before the backfill too.
        next: mark ?? (horizon.high && backfillMark(window)),
        state: {
          pending,
          restartedAt: Number(mark) > Number(restartedAt) ? undefined : restartedAt,
          source: findings.evidence,
          target: valid?.target,
        },
        restartShowsIn:
          hasRestarted || restartedAt
            ? target.pairs.filter(({ from }) => steady.includes(from)).map(({ to }) => to.name)
            : undefined,
      };
    },
  };
}

/** Narrows the source's plan to the rows from the mark on, look-back included. */
export function pastMark(context: SqlContext, source: SqlPlan, mark: string | undefined): SqlPlan {
  const { log } = context;
  const { read } = context.spec;
  if (!source.watermark) return source;
  const selection = windowOf(context.source.dialect, windowFor(read, source.watermark), source.selection, mark);
  log.info(`Stored Watermark : ${mark ?? 'none for this source, query and columns'}`);
  if (!selection) return source;
  // Most nights bring few rows, which an index on the watermark finds best in one piece.
  const isFew = read.split.method === 'Auto' && (read.split.degree ?? 0) <= 0 && !read.watermarkFrom;
  const few = isFew && { split: 'only new rows are read', streams: undefined };
  return { ...source, selection, estimatedRows: undefined, ...few };
}

/**
 * Stores the next mark, if the load has one. Call it in the publishing transaction, once the rows are in the target.
 */
export async function recordMark(load: Load, tables: StateTables): Promise<void> {
  const { plan, progress, log } = load;
  const { increment, watermark } = plan;
  if (!watermark || !increment) return;
  const { next, state, stored, ...about } = watermark;
  if (stored && stored.jobKey !== about.jobKey) await deleteMark(tables, stored.jobKey);
  await writeMark(tables, {
    ...about,
    state: { value: next, ...state, target: await examineTarget(load, increment, state?.target) },
    compared: (progress.compared ?? increment.compared).map(({ name }) => name),
    runId: log.redactor.mask(log.runId),
    publishedMs: Date.now(),
  });
}

/**
 * The marks whose rows this load removes. A merge of the whole table that a mark was taken from leaves all of that
 * mark's rows.
 */
export async function marksOutdatedBy(
  { spec: { write }, plan, lacksMarks }: Load,
  tables: StateTables,
): Promise<Mark[]> {
  if (!removesRows(write) || lacksMarks) return [];
  if (!(await tables.has('marks')) || (await tables.missingGrant('marks', ['DELETE']))) return [];
  const keeps = ({ source }: Mark): boolean =>
    write.deleteMissing === true && source === plan.increment?.origin && !source.endsWith(A_QUERY);
  return (await readMarks(tables)).filter((mark) => mark.target === displayName(plan.table) && !keeps(mark));
}
