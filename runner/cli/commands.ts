import { resolveEndpoint } from '../engines/index.js';
import {
  cleanSchema,
  exportSchema,
  JOB_TITLES,
  parseExportJob,
  parseJob,
  parseQueryJob,
  querySchema,
  statusSchema,
} from '../job/index.js';
import { logSummary } from '../log/index.js';
import { runQuery } from '../query/index.js';
import { clean, status } from '../transfer/index.js';
import { type CliCommand, readSql, withSqlRead } from './command.js';
import { diffCommand } from './diff-command.js';
import { migrateCommand } from './migrate-command.js';
import { replicateCommand } from './replicate-command.js';
import { stepCommands, transferCommand } from './transfer-commands.js';

const exportCommand: CliCommand = {
  name: 'export',
  failure: 'Failed Export',
  about: JOB_TITLES.export,
  schema: exportSchema,
  afterHelp: `
Examples:
  One file:
    rowferry export --source postgres://app@db1/shop --sourcetable orders --fileoutput orders.parquet

  A file for each month, on S3:
    rowferry export --source postgres://app@db1/shop --sourcetable orders \\
      --directory s3://lake/orders --fileoutput orders.csv.gz \\
      --method Timepartition --distributekeycolumn "(ordered_at,year,month)"`,
  parse(flags) {
    const job = parseExportJob(flags);
    return {
      settings: job,
      async run(log, stop) {
        const { exportRows } = await import('../export/index.js');
        const summary = await exportRows(
          await withSqlRead(job, log),
          await resolveEndpoint(job, 'source', log.redactor),
          log,
          stop,
        );
        if (!summary) return;
        logSummary(log, summary);
        log.summary('Completed Export');
      },
    };
  },
};

const queryCommand: CliCommand = {
  name: 'query',
  failure: 'Failed Query',
  about: JOB_TITLES.query,
  schema: querySchema,
  afterHelp:
    '\nExample:\n  rowferry query --target postgres://etl@db2/dw --sql "REFRESH MATERIALIZED VIEW daily_sales"',
  parse(flags) {
    const job = parseQueryJob(flags);
    return {
      settings: job,
      async run(log, stop) {
        const endpoint = await resolveEndpoint(job, 'target', log.redactor);
        const sql = job.sql === undefined ? await readSql(job.fileInput, log) : job.sql;
        await runQuery(sql, job.autocommit, endpoint, log, stop);
      },
    };
  },
};

const cleanCommand: CliCommand = {
  name: 'clean',
  failure: 'Failed Clean',
  about: 'Drop the work tables and ledger rows of runs that are not under way, resumable ones included.',
  schema: cleanSchema,
  afterHelp: '\nExample:\n  rowferry clean --target postgres://etl@db2/dw --dry-run',
  parse(flags) {
    const job = parseJob(cleanSchema, flags);
    return {
      settings: job,
      run: async (log, stop) =>
        clean({ ...job, schema: job.targetSchema }, await resolveEndpoint(job, 'target', log.redactor), log, stop),
    };
  },
};

const statusCommand: CliCommand = {
  name: 'status',
  failure: 'Failed Status',
  about: "Show the watermarks and the unfinished runs that the target's schema holds.",
  schema: statusSchema,
  afterHelp: '\nExample:\n  rowferry status --target postgres://etl@db2/dw',
  parse(flags) {
    const job = parseJob(statusSchema, flags);
    return {
      settings: job,
      run: async (log, stop) =>
        status({ ...job, schema: job.targetSchema }, await resolveEndpoint(job, 'target', log.redactor), log, stop),
    };
  },
};

export const COMMANDS = [
  transferCommand,
  ...stepCommands,
  statusCommand,
  exportCommand,
  migrateCommand,
  diffCommand,
  replicateCommand,
  queryCommand,
  cleanCommand,
];

/** FastTransfer, FastBCP and MigratorXpress have no commands, so the flags tell which job is meant. */
export function impliedCommand(args: string[]): CliCommand {
  if (args.some((arg) => /^--(source|migration)_db_auth_id(=|$)/i.test(arg))) return migrateCommand;
  return args.some((arg) => /^--fileoutput(=|$)/i.test(arg) || arg === '-o') ? exportCommand : transferCommand;
}
