import { addressOf } from '../../connection/index.js';
import { digest } from '../../digest/index.js';
import { identityOf } from '../../read/index.js';
import { hasValue, type SplitKey } from '../../split/index.js';
import { askIn, displayName } from '../../sql/index.js';
import { type Mark, readMarks, serverOf, type StateTables } from '../../state/index.js';
import type { Increment, PlanWithHorizon, SqlContext, SqlTablePlan, Watermark } from '../model.js';

/** The plan of a run that has a watermark. */
export interface MarkedPlan extends SqlTablePlan {
  readonly source: PlanWithHorizon & { readonly watermark: SplitKey };
  readonly increment: Increment;
  readonly watermark: Watermark;
}

type PlanToMark = Omit<MarkedPlan, 'watermark'>;

export const hasWatermark = (plan: SqlTablePlan): plan is MarkedPlan => plan.watermark !== undefined;

/**
 * A mark belongs to one job. Its key is a digest of all that would make the rows behind the mark other rows. For a
 * merge that includes the columns, since a new column has to be filled for the older rows too.
 */
function jobKeyOf(
  { spec, source: { endpoint, session } }: SqlContext,
  { source, target, increment }: PlanToMark,
  place: string,
): string {
  const { mode } = spec.write;
  const { label, type } = source.watermark;
  const columns = target.pairs.map(({ from, to }) => [from.name, to.name]).sort();
  const merged = mode === 'Merge' ? [columns, increment.key.map(({ name }) => name).sort()] : [];
  return digest(place, identityOf(endpoint, session, source), label, type.kind, target.table, mode, merged);
}

/**
 * A database file's path may be relative, so its mark goes by the file itself. Format 1 went by the path as it was
 * written.
 */
async function findMark(
  context: SqlContext,
  plan: PlanToMark,
  marks: Mark[],
): Promise<{ jobKey: string; stored?: Mark }> {
  const { dialect, endpoint, session } = context.source;
  const byAddress = jobKeyOf(context, plan, addressOf(endpoint));
  const jobKey = dialect.origins.isLocal ? jobKeyOf(context, plan, await serverOf(context.source)) : byAddress;
  const [own, inherited] = [jobKey, byAddress].map((key) => marks.find((mark) => mark.jobKey === key));
  const value = inherited?.state.value;
  if (own || value === undefined) return { jobKey, stored: own };
  const { watermark, selection } = plan.source;
  const isOfThisFile = await hasValue(dialect, watermark, selection, value, askIn(session));
  return { jobKey, stored: isOfThisFile ? inherited : undefined };
}

/**
 * Adds the job's stored mark to the plan, and narrows the compared columns to those that the older rows were loaded
 * with.
 */
export async function withWatermark(
  context: SqlContext,
  tables: StateTables,
  plan: SqlTablePlan,
): Promise<SqlTablePlan> {
  const { source, increment } = plan;
  const { watermark: key } = source;
  if (!key || !increment) return plan;
  const target = displayName(plan.target.table);
  const marks = (await readMarks(tables)).filter((mark) => mark.target === target);
  const { jobKey, stored } = await findMark(
    context,
    { ...plan, increment, source: { ...source, watermark: key } },
    marks,
  );
  // Whichever job loaded the older rows, they have NULL in the columns that came later.
  const earlier = plan.target.existing?.isEmpty ? [] : marks.filter((mark) => mark.compared.length > 0);
  const compared = increment.compared.filter(
    (column) => column === increment.watermark || earlier.every((mark) => mark.compared.includes(column.name)),
  );
  const sharesTarget = marks.some((mark) => mark !== stored);
  return {
    ...plan,
    increment: { ...increment, compared },
    watermark: { jobKey, target, source: increment.origin, column: key.label, stored, sharesTarget },
  };
}
