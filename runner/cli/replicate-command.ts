import { JOB_TITLES, parseReplicateJob, REPLICATE_ACTIONS, replicateSchema } from '../job/index.js';
import type { CliCommand } from './command.js';

export const replicateCommand: CliCommand = {
  name: 'replicate',
  failure: 'Failed Replication',
  about: JOB_TITLES.replicate,
  schema: replicateSchema,
  actions: REPLICATE_ACTIONS,
  afterHelp: `
Examples:
  Copy, and follow until stopped:
    rowferry replicate --name shop --source mysql://app@db1/shop --target postgres://etl@db2/shop \\
      --tables orders,customers

  With ROWFERRY_SOURCE and ROWFERRY_TARGET set:
    rowferry replicate --name shop --until caught-up
    rowferry replicate status --name shop
    rowferry replicate finish --name shop
    rowferry replicate drop --name shop`,
  parse(flags) {
    const job = parseReplicateJob(flags);
    return {
      settings: job,
      run: async (log, stop) => (await import('../replicate/index.js')).replicate(job, log, stop),
    };
  },
};
