import { addressOf } from '../../connection/endpoint.js';
import { digest } from '../../digest/text-digest.js';
import type { Ask } from '../../engines/api/catalog.js';
import { shorten } from '../../errors.js';
import { replacesRows } from '../../job/increments.js';
import { identityOf, type SourcePlan } from '../../read/source-plan.js';
import { openReadable } from '../../runtime/connected.js';
import { backfillMark, hasValue, rangeOf, type Window, windowOf } from '../../split/window.js';
import { askIn } from '../../sql/asking.js';
import { displayName } from '../../sql/names.js';
import type { Ledger } from '../../state/ledger.js';
import { A_QUERY, deleteMark, type Mark, type MarkState, readMarks, writeMark } from '../../state/marks.js';
import { serverOf } from '../../state/origin.js';
import { isNumber } from '../../types/column.js';
import type { Load } from '../model.js';
import type { Context, TablePlan } from '../plan/table-plan.js';
import {
  afterDirtyRead,
  afterTransactions,
  type DirtyReading,
  type Horizon,
  outlastingTransactions,
  type Progress,
} from './horizon.js';
import { examineSource, steadyColumns } from './source-evidence.js';
import { changeInTarget, examineTarget } from './target-evidence.js';

/** What a run has decided about its mark. A resumable or sharded run stores it, so its form is part of the state's format. */
export interface MarkMove {
  /** The mark that this run reads from, and the one that it leaves. */
  from?: string;
  next?: string;
  /** What is stored beside the next mark. */
  state?: Omit<MarkState, 'value'>;
  /** Present if the source may have started its numbers again: the target's columns in which that would show. */
  restartShowsIn?: string[];
}

export interface Watermark extends Pick<Mark, 'jobKey' | 'target' | 'source' | 'column'>, MarkMove {
  stored?: Mark;
  /** Other jobs have marks on the same target. */
  sharesTarget: boolean;
}

/** Whatever would make the rows behind the mark other rows. A merge also has to fill a new column for all of them. */
function jobKeyOf(
  { job, source: { endpoint, session } }: Context,
  { source, target, increment }: TablePlan,
  place: string,
): string {
  const { label, type } = source.watermark!;
  const columns = target.pairs.map(({ from, to }) => [from.name, to.name]).sort();
  const merged = job.loadMode === 'Merge' ? [columns, increment!.key.map(({ name }) => name).sort()] : [];
  const rows = identityOf(endpoint, session, source);
  return digest(place, rows, label, type.kind, target.table, job.loadMode, merged);
}

/** A file's path may be relative, so its mark goes by the file itself. Format 1 went by the path as it was written. */
async function findMark(context: Context, plan: TablePlan, marks: Mark[]): Promise<{ jobKey: string; stored?: Mark }> {
  const { dialect, endpoint, session } = context.source;
  const byAddress = jobKeyOf(context, plan, addressOf(endpoint));
  const jobKey = dialect.origins?.isLocal ? jobKeyOf(context, plan, await serverOf(context.source)) : byAddress;
  const [own, inherited] = [jobKey, byAddress].map((key) => marks.find((mark) => mark.jobKey === key));
  if (own || !inherited) return { jobKey, stored: own };
  const { watermark, selection } = plan.source;
  const isOfThisFile = await hasValue(dialect, watermark!, selection, inherited.state.value!, askIn(session));
  return { jobKey, stored: isOfThisFile ? inherited : undefined };
}

/** Finds the job's mark. It may narrow the columns that the plan compares, to those that the older rows have. */
export async function findWatermark(context: Context, ledger: Ledger, plan: TablePlan): Promise<Watermark | undefined> {
  const { source, increment } = plan;
  if (!source.watermark) return undefined;
  const target = displayName(plan.target.table);
  const marks = (await readMarks(ledger.tables!)).filter((mark) => mark.target === target);
  const { jobKey, stored } = await findMark(context, plan, marks);
  // Whichever job loaded the older rows, they have NULL in the columns that came later.
  const earlier = plan.target.existing!.isEmpty ? [] : marks.filter((mark) => mark.compared.length > 0);
  increment!.compared = increment!.compared.filter(
    (column) => column === increment!.watermark || earlier.every(({ compared }) => compared.includes(column.name)),
  );
  const sharesTarget = marks.some((mark) => mark !== stored);
  return { jobKey, target, source: increment!.origin, column: source.watermark.label, stored, sharesTarget };
}

const windowFor = ({ job }: Context, { watermark }: SourcePlan): Window => ({
  key: watermark!,
  lookback: job.lookback,
  backfill: job.watermarkFrom,
});

/** A mark whose start is decided, and whose end will be once the snapshot is taken. */
export interface OpenMark {
  from: string | undefined;
  /** `ask` answers no later than the snapshot, and `source` selects the rows that are read. */
  settle(source: SourcePlan, ask: Ask): Promise<MarkMove>;
}

async function advance(
  context: Context,
  reading: DirtyReading,
  earlier: Progress,
  { high, open }: Horizon,
): Promise<Progress> {
  const { log, source } = context;
  if (high === undefined) return earlier;
  const next = open ? afterTransactions(earlier, high, open) : await afterDirtyRead(context, reading, earlier, high);
  if (!next && !source.dialect.origins?.isLocal)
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

/** Checks that the stored mark still describes both tables, and finds how far the source has come. Call it before the snapshot. */
export async function openMark(
  context: Context,
  { source, target, increment, watermark }: TablePlan,
): Promise<OpenMark> {
  const { log } = context;
  const { dialect, endpoint } = context.source;
  const stored = watermark!.stored?.state;
  const window = windowFor(context, source);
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
  const change = stored && (sourceChange ?? (await changeInTarget(context.target, target, increment!, stored.target)));
  if (change) log.warn(`The stored watermark is set aside and all rows are read, as ${change}`);

  const valid = change ? undefined : stored;
  const steady = steadyColumns(source);
  const hasRestarted = sourceChange !== undefined && isNumber(window.key.type) && !findings.hasSameRows;
  const restartedAt = hasRestarted ? highestOf(stored!) : stored?.restartedAt;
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

/** The source as far as the watermark lets it through. */
export function pastMark(context: Context, source: SourcePlan, mark: string | undefined): SourcePlan {
  const { job, log } = context;
  if (!source.watermark) return source;
  const selection = windowOf(context.source.dialect, windowFor(context, source), source.selection, mark);
  log.info(`Stored Watermark : ${mark ?? 'none for this source, query and columns'}`);
  if (!selection) return source;
  // Most nights bring few rows, which an index on the watermark finds best in one piece.
  const isFew = job.method === 'Auto' && job.degree <= 0 && !job.watermarkFrom;
  return { ...source, selection, estimatedRows: undefined, ...(isFew && { split: 'only new rows are read' }) };
}

/** Call it in the publishing transaction, once the rows are in the target. */
export async function recordMark(load: Load, runId: string): Promise<void> {
  const { ledger, increment } = load;
  const { next, state, stored, ...about } = load.watermark!;
  if (stored && stored.jobKey !== about.jobKey) await deleteMark(ledger.tables!, stored.jobKey);
  await writeMark(ledger.tables!, {
    ...about,
    state: { value: next, ...state, target: await examineTarget(load, state?.target) },
    compared: increment!.compared.map(({ name }) => name),
    runId,
    publishedMs: Date.now(),
  });
}

/** The marks whose rows this load removes. A merge of the whole table that a mark was taken from leaves all of them. */
export async function marksOutdatedBy({ ledger: { tables }, job, plan, increment }: Load): Promise<Mark[]> {
  if (!tables || !(replacesRows(job) || job.deleteMissing)) return [];
  if (!(await tables.has('marks')) || (await tables.missingGrant('marks', ['DELETE']))) return [];
  const keeps = ({ source }: Mark): boolean =>
    job.deleteMissing && source === increment!.origin && !source.endsWith(A_QUERY);
  return (await readMarks(tables)).filter((mark) => mark.target === displayName(plan.table) && !keeps(mark));
}
