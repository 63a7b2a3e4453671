import * as z from 'zod/mini';
import { field, grouped, names, SECONDS_IN, text, toggle, typed, wholeNumber } from './fields.js';
import { namesFiles } from './files.js';
import type { ReadingJob } from './reading.js';

/** How far behind its watermark a run starts. The amount is in seconds if `timed`, or else a plain number. */
export interface Lookback {
  amount: number;
  timed: boolean;
}

function readLookback(span: string): Lookback | undefined {
  const [, digits, unit] =
    /^(?:PT?(?=.*[smhd]$))?(\d{1,12}) ?(?:([smhd])(?:ec(?:ond)?|in(?:ute)?|(?:ou)?r|ay)?s?)?$/i.exec(span) ?? [];
  // In ISO 8601, P1M is a month. Neither that nor "5ms" may be read as minutes.
  if (!digits || /^P\d+M|ms$/i.test(span)) return undefined;
  return { amount: Number(digits) * (unit ? SECONDS_IN[unit.toLowerCase()] : 1), timed: unit !== undefined };
}

function readPercent(share: string): number | undefined {
  const digits = /^(\d{1,3}(?:\.\d{1,6})?) ?%?$/.exec(share)?.[1];
  return Number(digits) <= 100 ? Number(digits) : undefined;
}

/** The settings by which a transfer moves only what has changed, and stops when the source looks wrong. */
export const incrementShape = grouped('Merges, watermarks and guards', {
  mergeKey: field(z.optional(names()), {
    neverBlank: true,
    value: 'a,b',
    repeatable: true,
    about: "the columns that tell one row from another (default: the target's primary key)",
  }),
  deleteMissing: toggle({ about: 'with Merge, delete the rows that the source no longer has' }),
  watermark: text({
    neverBlank: true,
    value: 'column',
    about: 'read only the rows in which this column has reached the highest value loaded so far',
  }),
  lookback: field(
    z.optional(typed('a time such as 90s, 15m, 2h or 1d, or a whole number', readLookback, { kind: 'quantity' })),
    {
      neverBlank: true,
      value: 'span',
      sample: '0',
      about:
        'start reading this far behind the watermark, to catch late commits (default: 1h; 1d for a date, 1000 for a number)',
    },
  ),
  watermarkFrom: text({
    value: 'value',
    about: 'read from this value of the --watermark column on, as for a backfill',
  }),
  minRows: field(z.optional(wholeNumber(0)), {
    neverBlank: true,
    value: 'n',
    about: 'publish nothing if the source gives fewer rows',
  }),
  maxShrink: field(z.optional(typed('a percentage from 0 to 100', readPercent, { kind: 'quantity' })), {
    neverBlank: true,
    value: 'percent',
    sample: '10',
    about: 'publish nothing if the table would lose more than this share of its rows',
  }),
  addColumns: toggle({ about: 'add to the target the source columns that it lacks' }),
});

/** These flags, with the others that they can contradict. */
type IncrementJob = ReadingJob &
  z.output<z.ZodMiniObject<typeof incrementShape>> & { loadMode: string; mapMethod?: string; maxErrors: number };

export function replacesAllRows({ loadMode }: Pick<IncrementJob, 'loadMode'>): boolean {
  return loadMode === 'Truncate' || loadMode === 'Create';
}

/** The flag that keeps some of the source's rows from arriving. */
function filterOf(job: IncrementJob): string | undefined {
  const filters = {
    '--where': job.where,
    '--watermark': job.watermark,
    '--datadrivenquery': job.dataDrivenQuery,
    '--maxerrors': job.maxErrors,
    '--allow rowsecurity': job.allow.some(({ kind }) => kind === 'rowsecurity'),
  };
  return Object.entries(filters).find(([, given]) => given)?.[0];
}

function watermarkContradiction(job: IncrementJob, isOneOfMany: boolean): string | undefined {
  if (job.watermark === undefined)
    return (job.lookback || job.watermarkFrom) && !isOneOfMany
      ? '--lookback and --watermarkfrom need --watermark.'
      : undefined;
  if (replacesAllRows(job))
    return `--watermark reads only new rows, and --loadmode ${job.loadMode} would drop the rest. Use Merge or Append.`;
  if (job.dataDrivenQuery !== undefined)
    return 'The mark would pass the rows that --datadrivenquery leaves out. Filter with --where instead.';
  if (namesFiles(job.source)) return 'Files are read whole, so --watermark does not apply. Merge them instead.';
  return undefined;
}

export function incrementContradiction(job: IncrementJob, isOneOfMany: boolean): string | undefined {
  const merges = job.loadMode === 'Merge';
  if (job.deleteMissing && !merges) return '--deletemissing needs --loadmode Merge.';
  if (job.mergeKey && !merges && !job.watermark) return '--mergekey needs --loadmode Merge.';
  const filter = job.deleteMissing && filterOf(job);
  if (filter) return `--deletemissing needs the whole source: it would delete the rows that ${filter} leaves out.`;
  if (job.maxShrink !== undefined && !replacesAllRows(job) && !job.deleteMissing && !isOneOfMany)
    return '--maxshrink guards a load that removes rows: --loadmode Truncate or Create, or --deletemissing.';
  if (job.addColumns && job.mapMethod === 'Position')
    return '--addcolumns tells new columns by their names, so it excludes --mapmethod Position.';
  return watermarkContradiction(job, isOneOfMany);
}
