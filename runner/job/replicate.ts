import * as z from 'zod/mini';
import { Failure } from '../errors.js';
import { connectionShape, runShape } from './common.js';
import { choice, field, names, parseJob, respelled, text, toggle, typed, wholeNumber } from './fields.js';
import { namesFiles } from './files.js';
import { migrateSchema } from './migrate.js';
import { allowField } from './reading.js';
import { retriesField } from './recovery.js';
import { selectionShape } from './selection.js';
import { typeOverrideShape } from './type-overrides.js';

export const REPLICATE_ACTIONS = ['follow', 'status', 'finish', 'drop'] as const;

const UNITS = ['', 'k', 'm', 'g'];
/** Engines that TwinCommit reads or writes, and rowferry does not. */
const NOT_YET = /^\s*(mongodb(?:\+srv)?|cassandra|db2):\/\//i;
const TITLES: Record<string, string> = { m: 'MongoDB', c: 'Cassandra', d: 'Db2' };

function byteCount(size: string): number | undefined {
  const [, digits, unit] = /^(\d{1,12}) ?([kmg]?)(?:i?b)?$/i.exec(size) ?? [];
  return digits ? Number(digits) * 1024 ** UNITS.indexOf(unit.toLowerCase()) : undefined;
}

const { nJobs, degree } = migrateSchema.shape;
const { sourceSchema, targetSchema, excludeTables, nameCase } = selectionShape();

export const replicateSchema = z.object({
  action: field(z._default(choice(REPLICATE_ACTIONS), 'follow'), {
    neverBlank: true,
    value: 'action',
    about: 'what to do: follow (default), status, finish or drop. The word may also come first, without the flag',
  }),
  // The name becomes part of a replication slot's name, which PostgreSQL limits in length and to lower case.
  name: field(
    z.optional(
      typed('1 to 40 letters, digits, _ or -', (name) =>
        /^[\w-]{1,40}$/.exec(name)?.[0].toLowerCase().replaceAll('-', '_'),
      ),
    ),
    { neverBlank: true, value: 'name', sample: 'pipeline', about: "the pipeline's name" },
  ),
  ...connectionShape('source', 'postgres://user@host:port/database, or mysql://'),
  ...connectionShape(
    'target',
    'postgres://user@host:port/database, or another database with transactions, redis://, opensearch://, elasticsearch://',
  ),
  ...respelled(
    { sourceSchema, targetSchema, excludeTables, nameCase },
    { sourceSchema: { short: 's' }, targetSchema: { short: 'S' } },
  ),
  tables: field(z.optional(names()), {
    aliases: ['include_tables'],
    neverBlank: true,
    value: 'a,b%',
    about: 'tables to add to the pipeline, by name or LIKE pattern (default: all, in its first run)',
  }),
  excludeColumns: field(z.optional(names()), {
    neverBlank: true,
    value: 'a,t.b',
    about: 'leave out these columns, each named as column or table.column',
  }),
  until: field(z.optional(choice(['caught-up'], { caughtup: 'caught-up', caught_up: 'caught-up' })), {
    neverBlank: true,
    value: 'caught-up',
    sample: 'caught-up',
    about: 'stop once everything that was committed at the start has been applied (default: run until stopped)',
  }),
  addColumns: toggle({ about: "add the source's new columns to the target, and go on" }),
  recopy: field(z.optional(names()), { neverBlank: true, value: 'a,b%', about: 'copy these tables again' }),
  ignoreCascades: toggle({ about: "go on without the rows that a MySQL source's foreign keys change" }),
  force: toggle({ about: 'drop the pipeline even if the target does not know it, or knows it with another source' }),
  allow: allowField(),
  ...typeOverrideShape,
  ...respelled({ nJobs, degree }, { degree: { short: 'Pp' } }),
  maxTxnMemoryBytes: field(
    z._default(typed('bytes, such as 1000000 or 64MB', byteCount, { kind: 'quantity' }), 32 * 2 ** 20),
    {
      aliases: ['max_txn_memory_bytes'],
      value: 'bytes',
      sample: '1',
      about: 'keep a transaction that is larger than this on disk until it commits (default: 32MB)',
    },
  ),
  spillDir: text({
    aliases: ['spill_dir'],
    value: 'path',
    about: "the directory that holds large transactions until they commit (default: the system's temporary directory)",
  }),
  workSchema: text({
    neverBlank: true,
    value: 'name',
    about: "the schema for the pipeline's state and work tables (default: the target's default schema)",
  }),
  retries: field(z.optional(wholeNumber(0)), {
    value: 'n',
    about:
      'how many times to try again after a lost connection or a deadlock (default: 3, and without --until it also waits for a server that is down)',
  }),
  ...runShape,
});

export type ReplicateJob = z.output<typeof replicateSchema> & {
  name: string;
  retries: number;
  /** A run with neither `--until` nor `--retries` waits for as long as a server is down. */
  outlastsOutages: boolean;
};

function contradiction(job: z.output<typeof replicateSchema>): string | undefined {
  if (namesFiles(job.source)) return 'Files have no log to follow. Load them with rowferry transfer.';
  for (const side of ['source', 'target'] as const) {
    const scheme = NOT_YET.exec(job[side] ?? '')?.[1];
    if (!scheme) continue;
    const supported =
      side === 'source'
        ? 'PostgreSQL, MySQL or MariaDB'
        : 'a database with transactions, Redis, Elasticsearch or OpenSearch';
    return `${TITLES[scheme[0].toLowerCase()]} is not supported as the ${side} of replicate. Use ${supported}.`;
  }
}

export function parseReplicateJob(input: Record<string, unknown>): ReplicateJob {
  const job = parseJob(replicateSchema, input);
  const { name } = job;
  if (!name) throw new Failure('USAGE', 'Name the pipeline with --name. Each later run of it takes the same name.');
  const problem = contradiction(job);
  if (problem) throw new Failure('USAGE', problem);
  const outlastsOutages = job.action === 'follow' && !job.until && job.retries === undefined;
  return { ...job, name, retries: retriesField.parse(job.retries), outlastsOutages };
}
