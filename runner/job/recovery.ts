import * as z from 'zod/mini';
import { field, text, toggle, wholeNumber } from './fields.js';
import { namesFiles } from './files.js';
import type { ReadingJob } from './reading.js';

const MOST_SHARDS = 1000;

export const retriesField = field(z._default(wholeNumber(0), 3), {
  value: 'n',
  about: 'how many times to try again after a lost connection or a deadlock (default: 3)',
});

/** The settings by which a transfer survives bad rows, failures, and the end of its process. */
export const recoveryShape = {
  maxErrors: field(z._default(wholeNumber(0), 0), {
    value: 'n',
    about: 'put up to this many bad rows into the --rejects file, and load the rest (default: 0)',
  }),
  rejects: text({
    value: 'path',
    path: 'output',
    about: 'the file for bad rows. It is JSON Lines, or CSV if its name ends in .csv',
  }),
  retries: retriesField,
  resumable: toggle({ about: 'keep finished chunks after a failure, for a rerun under the same --runid' }),
  shards: field(z.optional(wholeNumber(1, MOST_SHARDS)), {
    neverBlank: true,
    value: 'n',
    sample: '2',
    about: 'how many processes share the load, between plan and publish',
  }),
};

type RecoveryJob = ReadingJob & z.output<z.ZodMiniObject<typeof recoveryShape>>;

export function recoveryContradiction(job: RecoveryJob, outlivesProcess: boolean): string | undefined {
  if (job.maxErrors > 0 && !job.rejects) return '--maxerrors needs --rejects FILE, so that no row is lost.';
  if (job.rejects && /^\w+:\/\//.test(job.rejects)) return '--rejects takes a local path.';
  if (!outlivesProcess) return undefined;
  const what = job.resumable ? '--resumable' : 'A sharded run';
  if (namesFiles(job.source))
    return `${what} splits a table on its key, which files lack. Load them into DuckDB first.`;
  return job.dataDrivenQuery && `${what} splits on key ranges, so it excludes --datadrivenquery. Filter with --where.`;
}
