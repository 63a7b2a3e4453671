import { Failure } from '../errors.js';
import {
  fieldsOf,
  flagOf,
  flagsForShell,
  JOB_TITLES,
  parseTransferJob,
  shardSchema,
  type ShardStep,
  type TransferJob,
  transferSchema,
  variableOf,
} from '../job/index.js';
import { logSummary, type Summary } from '../log/index.js';
import {
  loadShard,
  planShards,
  publishShards,
  SomeTablesFailed,
  type Transfer,
  transferTable,
  transferTables,
} from '../transfer/index.js';
import { type CliCommand, type Invocation, resolveEndpoints, withSqlRead } from './command.js';
import { tableListSpecOf, transferSpecOf } from './transfer-spec.js';

const COMPLETED = { plan: 'Completed Plan', load: 'Completed Shard', publish: 'Completed Load' };

/** A flow supplies these flags itself, so they are required here and not in the job's schema. */
function missingFlag(
  { shard, shards, resumable, runId, dryRun, check }: TransferJob,
  step?: ShardStep,
): string | undefined {
  if (!step && shards !== undefined)
    return '--shards is for rowferry plan, load and publish. One process splits its work with --degree.';
  if ((step || resumable) && !runId)
    return `${step ? `rowferry ${step}` : '--resumable'} needs --runid, by which the next process finds the run.`;
  if (step === 'plan' && shards === undefined) return 'Say how many processes will load: --shards N.';
  if (step === 'load' && shard === undefined) return 'Say which shard to load: --shard K, from 0.';
  if (step && (check || (dryRun && step !== 'plan')))
    return `rowferry ${step} takes no ${check ? '--check' : '--dry-run'}. Try the job with rowferry transfer.`;
  return undefined;
}

/** The command that loads only these tables. It leaves out the environment's settings, which may be secret. */
function commandFor(flags: Record<string, unknown>, tables: string[]): string {
  const typed = Object.entries(flags).filter(([property, value]) => process.env[variableOf(property)] !== value);
  const onlyTables = tables.every((label) => /^[\w.]+$/.test(label)) ? tables.join(',') : JSON.stringify(tables);
  return ['rowferry', ...flagsForShell(transferSchema, { ...Object.fromEntries(typed), onlyTables })].join(' ');
}

function perform(
  transfer: Transfer,
  { shards = 1, shard = 0 }: TransferJob,
  step?: ShardStep,
): Promise<Summary | undefined> {
  if (step === 'plan') return planShards(transfer, shards);
  if (step === 'load') return loadShard(transfer, shard);
  return step === 'publish' ? publishShards(transfer) : transferTable(transfer);
}

function invocationOf(flags: Record<string, unknown>, step?: ShardStep): Invocation {
  const job = parseTransferJob(flags, { isSharded: step !== undefined });
  const problem = missingFlag(job, step);
  if (problem) throw new Failure('USAGE', problem);
  return {
    settings: job,
    async run(log, stop) {
      const endpoints = await resolveEndpoints(job, log);
      for (const [property, { inert }] of fieldsOf(transferSchema)) {
        if (inert && property in flags) log.info(`${flagOf(property)} is accepted and has no effect`);
      }
      if (job.tables) {
        await transferTables(tableListSpecOf(job, job.tables), endpoints, log, stop).catch((error: unknown) => {
          if (error instanceof SomeTablesFailed && !job.dryRun && !job.check)
            log.warn(`To load only the failed tables : ${commandFor(flags, error.labels)}`, {
              failedTables: error.labels,
            });
          throw error;
        });
      } else {
        const spec = transferSpecOf(await withSqlRead(job, log), step && 'sharded');
        const summary = await perform({ spec, endpoints, log, stop }, job, step);
        if (summary) logSummary(log, summary);
      }
      if (!job.dryRun && !job.check) log.summary(COMPLETED[step ?? 'publish']);
    },
  };
}

export const transferCommand: CliCommand = {
  name: 'transfer',
  failure: 'Failed Load',
  about: JOB_TITLES.transfer,
  schema: transferSchema,
  afterHelp: `
Other commands, each with its own --help:
  rowferry export     write a table or a query to files
  rowferry migrate    copy whole schemas, with their keys and indexes
  rowferry diff       compare tables with their copies, value by value
  rowferry replicate  copy tables, and keep them current from the source's log
  rowferry plan, load, publish
                      spread one transfer over many machines
  rowferry status     show watermarks and unfinished runs
  rowferry flow       run, validate, schedule, compile or deploy a YAML flow
  rowferry query      run SQL on the target
  rowferry clean      drop the work tables of dead runs

Examples:
  Create a copy of a table:
    rowferry --source mysql://app@db1/shop --target postgres://etl@db2/dw \\
      --sourcetable orders --loadmode Create

  Replace a table's rows with a query's, on four readers:
    rowferry --source postgres://app@db1/shop --target mysql://etl@db2/dw \\
      --query "SELECT * FROM orders WHERE paid" --targettable paid_orders \\
      --loadmode Truncate --method Ntile --distributekeycolumn id --degree 4

  Each night, merge the rows that changed:
    rowferry --source ... --target ... --sourcetable orders --loadmode Merge --watermark updated_at

  Import files, into the table orders:
    rowferry --source 'incoming/orders_*.csv' --target postgres://etl@db2/dw

  Find the values that would not arrive unchanged:
    rowferry --source ... --target ... --sourcetable orders --check`,
  parse: (flags) => invocationOf(flags),
};

const SHARDS_HELP = `
Give each step the job's usual flags and the same --runid:
  rowferry plan    --runid night-42 --shards 8 --source ... --target ... --sourcetable orders
  rowferry load    --runid night-42 --shard 0 ...      (to 7, on any machines)
  rowferry publish --runid night-42 ...`;

const stepCommand = (step: ShardStep, failure: string, about: string): CliCommand => ({
  name: step,
  failure,
  about,
  schema: step === 'load' ? shardSchema : transferSchema,
  afterHelp: SHARDS_HELP,
  parse: (flags) => invocationOf(flags, step),
});

export const stepCommands = [
  stepCommand('plan', 'Failed Plan', 'Cut a transfer into shards, and store the plan in the target.'),
  stepCommand('load', 'Failed Shard', "Load one shard of a planned transfer into the run's work table."),
  stepCommand('publish', 'Failed Load', 'Publish a transfer whose shards are all loaded, in one transaction.'),
];
