import { randomUUID } from 'node:crypto';
import { JOB_TITLES, migrateSchema, parseMigrateJob } from '../job/index.js';
import type { CliCommand } from './command.js';

const newRunId = (): string => `${new Date().toISOString().slice(0, 10).replaceAll('-', '')}-${randomUUID()}`;

export const migrateCommand: CliCommand = {
  name: 'migrate',
  failure: 'Failed Migration',
  about: JOB_TITLES.migrate,
  schema: migrateSchema,
  afterHelp: `
Examples:
  Copy everything:
    rowferry migrate --source mysql://app@db1/shop --target postgres://etl@db2/shop

  Copy the rows of one schema, four tables at a time, and leave keys and indexes for later:
    rowferry migrate --source oracle://app@db1/erp --target postgres://etl@db2/erp \\
      --sourceschema SALES --concurrency 4 --tasklist create transfer diff`,
  parse(flags) {
    const job = parseMigrateJob(flags);
    return {
      settings: { ...job, runId: job.resume ?? (job.runId || newRunId()) },
      run: async (log, stop) => (await import('../migrate/index.js')).migrate(job, flags, log, stop),
    };
  },
};
