import { diffSchema, JOB_TITLES, parseDiffJob } from '../job/index.js';
import { type CliCommand, resolveEndpoints, withSqlRead } from './command.js';

export const diffCommand: CliCommand = {
  name: 'diff',
  failure: 'Failed Diff',
  about: JOB_TITLES.diff,
  schema: diffSchema,
  afterHelp: `
Examples:
  Every table:
    rowferry diff --source mysql://app@db1/shop --target postgres://etl@db2/shop

  One table, which was loaded with --allow round:total:
    rowferry diff --source mysql://app@db1/shop --target postgres://etl@db2/dw \\
      --sourcetable orders --allow round:total`,
  parse(flags) {
    const job = parseDiffJob(flags);
    return {
      settings: job,
      async run(log, stop) {
        const { diff } = await import('../diff/index.js');
        await diff(await withSqlRead(job, log), await resolveEndpoints(job, log), log, stop);
      },
    };
  },
};
