import type { Chunk, Dialect, Source } from '../engines/api/index.js';
import { unlessRefused } from '../errors.js';
import type { ExportJob } from '../job/index.js';
import { planSource, readSpecOf, type SqlPlan } from '../read/index.js';
import { computeChunks } from '../split/index.js';
import type { StorageWriter } from '../storage/index.js';
import type { Coverage } from './coverage.js';
import { GONE_FROM_VIEW, undecided } from './earlier-parts.js';
import { type Content, readManifest } from './manifest.js';
import type { FileNames } from './names.js';
import { type RowFilter, rowFilterOf } from './row-filter.js';

/*
 * If a filter cuts through a period or a value, the run would replace that part's file with only some of its rows.
 * Splitting the source already counts the rows of each day or value, and the manifest keeps those counts. Where a count
 * has fallen, the rows are counted again without the filter, which shows whether they were deleted or are only filtered
 * out.
 */

/** A part that is not a period has a single count, which is stored under this key. */
const ALL = 'all';
const VALUES_PER_QUERY = 200;
const DAY_MS = 86_400_000;

interface Context {
  job: ExportJob;
  source: Source;
  dialect: Dialect;
  plan: SqlPlan;
  storage: StorageWriter;
  names: FileNames;
}

interface Part {
  name: string;
  chunk: Chunk;
  now: Content;
  before: Content | undefined;
}

/**
 * Counts the rows that meet any of the conditions, without the filter. If the source refuses the query, the result is
 * empty.
 */
async function splitUnfiltered(context: Context, filter: RowFilter, conditions: string[]): Promise<Chunk[]> {
  const { job, source, dialect, plan } = context;
  const count = async (): Promise<Chunk[]> => {
    const { split, selection } =
      filter.unfiltered.query === job.query ? plan : await planSource(source, dialect, readSpecOf(filter.unfiltered));
    if (typeof split === 'string') return [];
    const chunks: Chunk[][] = [];
    for (let at = 0; at < conditions.length; at += VALUES_PER_QUERY) {
      const where = `(${conditions.slice(at, at + VALUES_PER_QUERY).join(') OR (')})`;
      const ask = source.query.bind(source);
      chunks.push(await computeChunks(split, { dialect, selection: { ...selection, where }, ask }));
    }
    return chunks.flat();
  };
  if (conditions.length === 0) return [];
  return (await unlessRefused(source.withSavepoint(count))) ?? [];
}

const firstDayOf = (parts: Part[]): string => parts.flatMap(({ now }) => Object.keys(now.rows)).sort()[0];

async function cutPeriods(
  context: Context,
  filter: RowFilter,
  parts: Part[],
  within: (day: string) => string,
): Promise<Part[]> {
  const firstDay = firstDayOf(parts);
  const fallen = parts.flatMap((part) => {
    const { now, before } = part;
    // An unchanged filter can drop rows only at the start of a moving window. On other days, the rows were deleted.
    const mayBeCut = (day: string): boolean => before?.filter !== filter.digest || (filter.moves && day <= firstDay);
    return Object.entries(before?.rows ?? {})
      .filter(([day, rows]) => rows > (now.rows[day] ?? 0) && mayBeCut(day))
      .map(([day]) => ({ part, day }));
  });
  const conditions = fallen.map(({ day }) => within(day));
  const chunks = await splitUnfiltered(context, filter, conditions);
  const totals = new Map(chunks.flatMap(({ days }) => Object.entries(days ?? {})));
  return fallen.filter(({ part, day }) => (totals.get(day) ?? 0) > (part.now.rows[day] ?? 0)).map(({ part }) => part);
}

/**
 * Gives the parts that the filter would cut. It also records which parts the filter leaves whole, since a value has no
 * daily counts that would show a later run that a window has moved.
 */
async function cutValues(context: Context, filter: RowFilter, parts: Part[]): Promise<Part[]> {
  const asked = parts.filter(({ before }) => filter.moves || (before && before.filter !== filter.digest));
  const conditions = asked.flatMap(({ chunk }) => chunk.condition ?? []);
  const totals = new Map((await splitUnfiltered(context, filter, conditions)).map(({ value, rows }) => [value, rows]));
  for (const { chunk, now } of asked) now.isWhole = totals.get(chunk.value) === chunk.rows;
  return asked.filter(({ chunk, now, before }) => {
    if (!before || (totals.get(chunk.value) ?? 0) <= now.rows[ALL]) return false;
    const hasFallen = before.rows[ALL] > now.rows[ALL];
    return before.filter === filter.digest ? before.isWhole && hasFallen : before.isWhole || hasFallen;
  });
}

/** Gives what each of the run's parts will hold. It fails if a part would lose rows that the source still has. */
export async function checkContents(
  context: Context,
  coverage: Coverage,
  chunks: Chunk[],
): Promise<Record<string, Content>> {
  const { job, dialect, plan, storage, names } = context;
  const { split } = plan;
  const filter = rowFilterOf(job, dialect);
  const manifest = coverage.rule ? undefined : await readManifest(storage, names);
  const earlier = manifest?.split === coverage.split ? manifest?.contents : undefined;
  const parts = names.ofChunks(chunks).flatMap((name, i): Part[] => {
    const chunk = chunks[i];
    const rows = chunk.days ?? (chunk.rows === undefined ? undefined : { [ALL]: chunk.rows });
    const now = rows && { filter: filter?.digest, isWhole: !filter, rows };
    return now ? [{ name, chunk, now, before: earlier?.[names.valueIn(name)] }] : [];
  });
  const refuse = (cut: Part[], problem: string): void => {
    if (cut.length > 0) throw undecided(storage, [...new Set(cut.map(({ name }) => name))].sort(), problem);
  };
  const leftOut =
    "with rows that the source still has and that this run's filter leaves out, so replacing it would lose them";

  if (typeof split !== 'string' && split.method === 'Timepartition') {
    const { sql, type } = split.key;
    const within = (day: string): string => {
      const next = new Date(Date.parse(day) + DAY_MS).toISOString().slice(0, 10);
      const end = day === '9999-12-31' ? '' : ` AND ${sql} < ${dialect.day.literal(next, type)}`;
      return `${sql} >= ${dialect.day.literal(day, type)}${end}`;
    };
    if (filter) refuse(await cutPeriods(context, filter, parts, within), leftOut);
    // A view's own filter cannot be removed, so the only sign that its window has moved is a later first day.
    const firstDay = firstDayOf(parts);
    const startedEarlier = ({ before }: Part): boolean => Object.keys(before?.rows ?? {}).some((day) => day < firstDay);
    if (coverage.isView) refuse(parts.filter(startedEarlier), `${GONE_FROM_VIEW}, and this run would drop them`);
  } else if (filter) {
    refuse(await cutValues(context, filter, parts), leftOut);
  }
  return Object.fromEntries(parts.map(({ name, now }) => [names.valueIn(name), now]));
}
