import { randomUUID } from 'node:crypto';
import { migrateSchema, parseMigrateJob } from '../job/migrate.js';
import type { CliCommand } from './command.js';

const newRunId = (): string => `${new Date().toISOString().slice(0, 10).replaceAll('-', '')}-${randomUUID()}`;

export const migrateCommand: CliCommand = {
  name: 'migrate',
  failure: 'Failed Migration',
  about: 'Copy whole schemas: tables, rows, keys, indexes, defaults and counters, and check every value.',
  schema: migrateSchema,
  afterHelp: `
The other commands' names work here too: --tables, --sourceschema, --targetschema,
--concurrency and --degree.

Examples:
  Everything:
    rowferry migrate --source mysql://app@db1/shop --target postgres://etl@db2/shop

  With MigratorXpress's auth file:
    rowferry migrate --auth credentials.json --source_db_auth_id oracle_prod \\
      --source_schema_name SALES --target_db_auth_id pg --n_jobs 4 \\
      --task_list translate create transfer diff`,
  parse(flags) {
    const job = parseMigrateJob(flags);
    return {
      settings: { ...job, runId: job.resume ?? (job.runId || newRunId()) },
      run: async (log, stop) => (await import('../migrate/migrate.js')).migrate(job, flags, log, stop),
    };
  },
};
