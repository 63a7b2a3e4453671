import { diffSchema, parseDiffJob } from './diff.js';
import { exportSchema, parseExportJob } from './export.js';
import type { JobSchema } from './fields.js';
import { migrateSchema, parseMigrateJob } from './migrate.js';
import { parseQueryJob, querySchema } from './query.js';
import { parseReplicateJob, replicateSchema } from './replicate.js';
import type { JobCommand } from './titles.js';
import { parseTransferJob, transferSchema } from './transfer.js';

/** A job that a flow can run, as the task type `rowferry.NAME`. */
export interface JobKind {
  name: string;
  command: string;
  schema: JobSchema;
  /** Throws on settings that are wrong or contradict each other. */
  parse(input: Record<string, unknown>): unknown;
  /** Whether running these settings twice could do their work twice, unless they have an `idempotencyKey`. */
  repeats?(input: Record<string, unknown>): boolean;
}

export const JOB_KINDS: (JobKind & { command: JobCommand })[] = [
  {
    name: 'Transfer',
    command: 'transfer',
    schema: transferSchema,
    parse: (input) => parseTransferJob(input),
    repeats({ loadMode, commit, tables }) {
      const replaces =
        /^(truncate|create|replace|merge|upsert)$/i.test(String(loadMode)) &&
        !/loadMode|\{\{/.test(JSON.stringify(tables ?? ''));
      return !replaces && !/^chunk$/i.test(String(commit));
    },
  },
  { name: 'Export', command: 'export', schema: exportSchema, parse: parseExportJob },
  {
    name: 'Migrate',
    command: 'migrate',
    schema: migrateSchema,
    parse: parseMigrateJob,
    repeats: ({ loadMode }) => loadMode !== undefined && !/^truncate$/i.test(loadMode as string),
  },
  { name: 'Diff', command: 'diff', schema: diffSchema, parse: parseDiffJob },
  { name: 'Replicate', command: 'replicate', schema: replicateSchema, parse: parseReplicateJob },
  { name: 'Query', command: 'query', schema: querySchema, parse: parseQueryJob },
];
