import { jobForTable, type TableEntry, type TransferJob } from '../job/index.js';
import { readSpecOf } from '../read/index.js';
import { choosesTypes } from '../schemas/index.js';
import type { RunSpec, TableListSpec, TransferSpec, WriteSpec } from '../transfer/index.js';

/* The one place where a transfer's flags become its specs. */

function writeSpecOf(job: TransferJob): WriteSpec {
  const { workSchema, mapMethod, nameCase, addColumns, mergeKey, deleteMissing, publish, useWorkTables } = job;
  const { idempotencyKey, minRows, maxShrink, verify, rejects: path, maxErrors: limit } = job;
  const types = { columnType: job.columnType, typeMap: job.typeMap, isShared: false };
  return {
    ...{ schema: job.targetSchema, table: job.targetTable, workSchema, mode: job.loadMode },
    ...{ mapMethod, nameCase, addColumns, mergeKey, deleteMissing },
    ...{ publish, commitsChunks: job.commit === 'chunk', useWorkTables, idempotencyKey, minRows, maxShrink, verify },
    types: choosesTypes(types) ? types : undefined,
    rejects: path !== undefined && limit > 0 ? { path, limit, perTable: false } : undefined,
    suggestedFlags: ['--excludecolumns', '--maxerrors'],
  };
}

/** The job's `query` must already hold the text of `--fileinput`. */
export function transferSpecOf(
  job: TransferJob,
  lifetime: RunSpec['lifetime'] = job.resumable ? 'resumable' : 'process',
): TransferSpec {
  const { watermark, lookback, watermarkFrom, retries } = job;
  const read = readSpecOf(job);
  return {
    read: {
      ...read,
      split: { ...read.split, byKeyRanges: lifetime !== 'process' },
      watermark,
      lookback,
      watermarkFrom,
    },
    write: writeSpecOf(job),
    run: { purpose: job.check ? 'check' : job.dryRun ? 'dry-run' : 'load', lifetime, retries },
  };
}

export function tableListSpecOf(job: TransferJob, entries: TableEntry[]): TableListSpec {
  const { excludeTables, onlyTables, concurrency } = job;
  return {
    ...{ entries, excludeTables, onlyTables, concurrency },
    shared: transferSpecOf(job),
    mayCreate: job.loadMode === 'Create' || entries.some(({ overrides }) => 'loadMode' in overrides),
    specFor({ schema, name }, overrides) {
      const { read, write, run } = transferSpecOf(
        jobForTable(job, { sourceSchema: schema, sourceTable: name }, overrides),
      );
      return {
        read: { ...read, losses: { ...read.losses, isShared: true } },
        write: {
          ...write,
          types: write.types && { ...write.types, isShared: !('columnType' in overrides) },
          rejects: write.rejects && { ...write.rejects, perTable: true },
        },
        run: { ...run, tablesAtOnce: concurrency },
      };
    },
  };
}
