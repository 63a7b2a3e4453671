import * as z from 'zod/mini';
import { connectionShape, runShape } from './common.js';
import { choice, field, names, parseJob, respelled, text, toggle, wholeNumber } from './fields.js';
import { namesFiles } from './files.js';
import { readingShape } from './reading.js';
import { selectionShape } from './selection.js';

const { sourceTable, query, fileInput, where, columns, excludeColumns, allow, degree } = readingShape();

export const diffSchema = z.object({
  ...connectionShape('source'),
  ...connectionShape('target'),
  ...{ sourceTable, query, fileInput, where, columns, excludeColumns },
  targetTable: text({
    neverBlank: true,
    value: 'name',
    short: 'T',
    about: "the table to compare with, as table or schema.table (default: the source table's name)",
  }),
  targetWhere: text({
    neverBlank: true,
    value: 'sql',
    about: "compare only the target's rows that meet this condition",
  }),
  key: field(z.optional(names()), {
    neverBlank: true,
    value: 'a,b',
    about: "the source's columns that identify a row (default: either side's primary key)",
  }),
  mapMethod: field(z._default(choice(['Name', 'Position']), 'Name'), {
    value: 'method',
    short: 'N',
    about: 'match columns by Name (default) or Position',
  }),
  ...respelled(selectionShape(), {
    sourceSchema: { short: 's' },
    targetSchema: { short: 'S' },
  }),
  basicDiff: toggle({ about: 'compare only the counts of rows' }),
  allow,
  degree,
  concurrency: field(z._default(wholeNumber(1), 2), {
    value: 'n',
    aliases: ['n_jobs'],
    about: 'how many tables to compare at once (default: 2)',
  }),
  ...runShape,
});

export type DiffJob = z.output<typeof diffSchema>;

function contradiction(job: DiffJob): string | undefined {
  if (namesFiles(job.source)) return 'diff compares two databases. To check an import, add --verify to it.';
  const hasQuery = job.query !== undefined || job.fileInput !== undefined;
  if (job.query !== undefined && job.fileInput !== undefined) return 'Give --query or --fileinput, not both.';
  if (hasQuery && !job.targetTable && !job.sourceTable) return 'A query needs --targettable.';
  if (hasQuery || job.sourceTable) {
    if (job.includeTables || job.excludeTables) return 'Give one table or query, or filters for a schema, not both.';
    return (job.sourceSchema?.length ?? 0) > 1 ? 'One table is in one schema. Check --sourceschema.' : undefined;
  }
  const idle = (['targetTable', 'where', 'targetWhere', 'columns', 'key'] as const).find((name) => job[name]);
  return idle && `--${idle.toLowerCase()} is about one table. Add --sourcetable.`;
}

export function parseDiffJob(input: Record<string, unknown>): DiffJob {
  return parseJob(diffSchema, input, contradiction);
}
