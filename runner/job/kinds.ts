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
  /**
   * If a job has this list, running it twice could do its work twice, unless it has an `idempotencyKey` or its settings
   * match all the patterns of one entry. An absent setting is empty text. Kestra's plugin gets the same patterns.
   */
  repeatableWith?: Record<string, RegExp>[];
}

export const JOB_KINDS: (JobKind & { command: JobCommand })[] = [
  {
    name: 'Transfer',
    command: 'transfer',
    schema: transferSchema,
    parse: (input) => parseTransferJob(input),
    repeatableWith: [
      { loadMode: /^(truncate|create|replace|merge|upsert)$/i, tables: /^(?![^]*(loadMode|\{\{))/ },
      { commit: /^chunk$/i },
    ],
  },
  { name: 'Export', command: 'export', schema: exportSchema, parse: parseExportJob },
  {
    name: 'Migrate',
    command: 'migrate',
    schema: migrateSchema,
    parse: parseMigrateJob,
    repeatableWith: [{ loadMode: /^(truncate)?$/i }],
  },
  { name: 'Diff', command: 'diff', schema: diffSchema, parse: parseDiffJob },
  { name: 'Replicate', command: 'replicate', schema: replicateSchema, parse: parseReplicateJob },
  { name: 'Query', command: 'query', schema: querySchema, parse: parseQueryJob },
];
