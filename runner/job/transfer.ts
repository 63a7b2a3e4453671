import * as z from 'zod/mini';
import { Failure } from '../errors.js';
import { connectionShape, runShape } from './common.js';
import { asTyped, choice, field, names, parseJob, respelled, text, toggle, typed, wholeNumber } from './fields.js';
import { layoutFields, namesFiles } from './files.js';
import { incrementContradiction, incrementShape, replacesAllRows } from './increments.js';
import { readingContradiction, readingShape } from './reading.js';
import { recoveryContradiction, recoveryShape } from './recovery.js';
import { isPattern, readTableList } from './table-list.js';
import { typeOverrideShape } from './type-overrides.js';

const reading = readingShape();
const [delimiter, noHeader] = layoutFields();

/** The publish routes that a user can insist on. */
export const NAMED_ROUTES = ['swap', 'delta', 'delete', 'truncate'] as const;

export const transferSchema = z.object({
  ...reading,
  // An export needs the longer names for the files that it reads, so they work here too.
  ...respelled(
    { encoding: reading.encoding, decimalSeparator: reading.decimalSeparator, delimiter, noHeader },
    {
      encoding: { borrowed: 'sourceencoding' },
      decimalSeparator: { borrowed: 'sourcedecimalseparator' },
      delimiter: { borrowed: 'sourcedelimiter' },
      noHeader: { borrowed: 'sourcenoheader' },
    },
  ),
  tables: field(
    z.optional(
      typed(
        'names or patterns separated by commas, or a JSON list of them and of {"name": ..., overrides}',
        readTableList,
        { kind: 'tables' },
      ),
    ),
    {
      value: 'a,b*',
      answers: 'rows',
      neverBlank: true,
      about: 'load several tables, by name or pattern. A JSON list may give each its own settings',
    },
  ),
  excludeTables: field(z.optional(names()), { neverBlank: true, value: 'a,b*', about: 'leave these out of --tables' }),
  onlyTables: field(z.optional(names()), {
    value: 'a,b*',
    neverBlank: true,
    about: 'load only these of --tables, as after a failure',
  }),
  concurrency: field(z._default(wholeNumber(1), 4), {
    value: 'n',
    about: 'how many of --tables load at once (default: 4)',
  }),
  ...connectionShape('target'),
  targetSchema: text({
    neverBlank: true,
    value: 'name',
    short: 'S',
    about: "the target table's schema. With it, a dot in --targettable is part of the name",
  }),
  targetTable: text({
    neverBlank: true,
    value: 'name',
    short: 'T',
    about: "the table to write, as table or schema.table (default: the source table's or file's name)",
  }),
  loadMode: field(
    z._default(choice(['Append', 'Truncate', 'Create', 'Merge'], { replace: 'Create', upsert: 'Merge' }), 'Append'),
    {
      neverBlank: true,
      value: 'mode',
      short: 'L',
      about:
        'Append (default) adds rows, Truncate replaces them, Create also makes a missing table, and Merge updates rows by key',
    },
  ),
  mapMethod: field(z.optional(choice(['Position', 'Name'])), {
    value: 'method',
    short: 'N',
    about: "match columns by Position (default) or Name (default for a file's header)",
  }),
  nameCase: field(z._default(choice(['keep', 'lower', 'upper']), 'keep'), {
    value: 'case',
    about: 'the letter case of the names that are created: keep (default), lower or upper',
  }),
  ...typeOverrideShape,
  useWorkTables: toggle({ short: 'W', about: 'stage the rows in a work table' }),
  workSchema: text({ value: 'name', about: "the schema for work tables and state (default: the target's)" }),
  publish: field(z.optional(choice(NAMED_ROUTES)), {
    value: 'route',
    about: 'how to replace rows: swap, delta, delete or truncate (default: the cheapest safe one)',
  }),
  commit: field(z._default(choice(['all', 'chunk']), 'all'), {
    value: 'unit',
    about: 'what to commit at a time: all (default), or each chunk, which gives up all-or-nothing',
  }),
  verify: toggle({ neverBlank: true, about: 'read the staged rows back, and publish only if every value is as sent' }),
  idempotencyKey: text({
    neverBlank: true,
    value: 'text',
    about: 'skip the load if one with this key was already published',
  }),
  ...incrementShape,
  ...recoveryShape,
  ...runShape,
  inferDataType: text({ value: 'mode', inert: true, about: '' }),
  sourceProvider: text({ value: 'name', short: 'p', inert: true, about: '' }),
});

export const shardSchema = z.extend(transferSchema, {
  shard: field(z.optional(wholeNumber(0)), { neverBlank: true, value: 'k', about: 'the shard to load, from 0' }),
});

/** The steps of a sharded run, each of which is a command. */
export type ShardStep = 'plan' | 'load' | 'publish';

export type TransferJob = z.output<typeof shardSchema>;

/** How the flags are used, as far as that decides which of them go together. */
interface Usage {
  /** The command is one of the steps of a sharded run. */
  isSharded?: boolean;
  /** The job is that of one among several tables, which share flags that may not apply to each. */
  isOneOfMany?: boolean;
}

/** The first of the given flags that needs the load to be published in one transaction. */
function needOfOneCommit(job: TransferJob, outlivesProcess: boolean): string | undefined {
  const needs = {
    '--useworktables': job.useWorkTables,
    '--verify': job.verify,
    '--idempotencykey': job.idempotencyKey,
    '--publish swap': job.publish === 'swap',
    '--publish delta': job.publish === 'delta',
    'Merge and --watermark': job.loadMode === 'Merge' || job.watermark,
    '--minrows and --maxshrink': job.minRows !== undefined || job.maxShrink !== undefined,
    '--maxerrors': job.maxErrors > 0,
    '--resumable and shards': outlivesProcess,
  };
  return Object.entries(needs).find(([, given]) => given)?.[0];
}

function contradiction(job: TransferJob, { isSharded = false, isOneOfMany = false }: Usage): string | undefined {
  const hasShards = isSharded || job.shards !== undefined;
  const outlivesProcess = hasShards || job.resumable;
  const hasQuery = job.query !== undefined || job.fileInput !== undefined;
  const readsFiles = namesFiles(job.source);
  if (job.tables && readsFiles)
    return 'Files are one table, so --tables does not apply. Run one import for each table.';
  if (job.tables && hasShards) return 'Shards spread one table, so they exclude --tables.';
  if (job.tables) return hasQuery || job.sourceTable ? 'Give --tables, or one table or query, not both.' : undefined;
  if (job.onlyTables || job.excludeTables) return '--onlytables and --excludetables need --tables.';
  const problem = readingContradiction(job, ['--sourcetable', '--tables', '--query']);
  if (problem) return problem;
  if (!job.targetTable && !job.sourceTable && !readsFiles) return 'A query needs --targettable.';
  if (job.publish && !replacesAllRows(job))
    return '--publish replaces rows, so it needs --loadmode Truncate or Create.';
  const excluded = job.commit === 'chunk' && needOfOneCommit(job, outlivesProcess);
  if (excluded) return `--commit chunk writes straight to the target, so it excludes ${excluded}.`;
  return incrementContradiction(job, isOneOfMany) ?? recoveryContradiction(job, outlivesProcess);
}

export function parseTransferJob(input: Record<string, unknown>, usage: Usage = {}): TransferJob {
  const job = parseJob(shardSchema, input);
  const problem = contradiction(job, usage);
  if (problem) throw new Failure('USAGE', problem);
  for (const { name, overrides } of job.tables ?? [])
    if (!isPattern(name)) jobForTable(job, { sourceTable: name }, overrides);
  return job;
}

/** The job for one table of `--tables`, with the settings of that table's entry. */
export function jobForTable(
  job: TransferJob,
  table: Pick<TransferJob, 'sourceSchema' | 'sourceTable'>,
  overrides: Record<string, unknown>,
): TransferJob {
  const typedOverrides = Object.fromEntries(Object.entries(overrides).map(([key, value]) => [key, asTyped(value)]));
  const parsed = Object.entries(parseJob(transferSchema, typedOverrides)).filter(([key]) => key in overrides);
  // Two tables may append to one target, so each has a key of its own.
  const idempotencyKey =
    job.idempotencyKey && JSON.stringify([job.idempotencyKey, table.sourceSchema, table.sourceTable]);
  const own = {
    ...job,
    ...Object.fromEntries(parsed),
    ...table,
    idempotencyKey,
    tables: undefined,
    onlyTables: undefined,
    excludeTables: undefined,
  };
  const problem = contradiction(own, { isOneOfMany: true });
  if (problem) throw new Failure('USAGE', `Table ${table.sourceTable}: ${problem}`);
  return own;
}
