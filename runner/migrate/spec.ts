import { availableParallelism } from 'node:os';
import type { ForeignKey, Sampling } from '../engines/api/index.js';
import type { MigrateJob, SchemaSelection, Task, TypeOverride } from '../job/index.js';
import { type AllowedLosses, type ReadSpec, wholeTableSpec } from '../read/index.js';
import { computeDegree } from '../split/index.js';
import type { WriteSpec } from '../transfer/index.js';

/** What a migration is to do. The `migrate` command and a pipeline's copy each make one. */
export interface MigrationSpec extends SchemaSelection {
  readonly tasks: Task[];
  /** Only tables with at least `minRows` rows, and fewer than `maxRows`, take part. A negative figure sets no limit. */
  readonly minRows?: number;
  readonly maxRows?: number;
  /** Every table's rows are counted. Otherwise the figure for a large table is the server's estimate. */
  readonly countsRows?: boolean;
  /** Schemas and tables are named as MigratorXpress would name them. */
  readonly namesLikeMigratorXpress?: boolean;

  readonly columnType: TypeOverride[];
  readonly typeMap: TypeOverride[];
  /** A decimal without sizes whose name starts or ends with one of these is an integer. */
  readonly integerNames?: { prefixes?: string[]; suffixes?: string[] };
  readonly profiling: Omit<Sampling, 'estimatedRows'>;

  readonly loadMode: 'truncate' | 'append';
  readonly dropTablesIfExists?: boolean;
  readonly fkMode: ForeignKey['mode'];
  readonly losses: AllowedLosses;
  /** The diff task compares only the counts of rows. */
  readonly basicDiff?: boolean;
  readonly dryRun?: boolean;

  /** How many tables are worked on at once. Default: by the number of cores. */
  readonly concurrency?: number;
  /** The number of readers for a table of at least `largeTableRows` rows, in the form that `--degree` takes. */
  readonly degree: number;
  readonly largeTableRows: number;
  readonly batchSize?: number;
  readonly retries: number;
}

export function migrationSpecOf(job: MigrateJob): MigrationSpec {
  const { sourceSchema, targetSchema, includeTables, excludeTables, nameCase, tasks, minRows, maxRows } = job;
  const { columnType, typeMap, loadMode, dropTablesIfExists, fkMode, basicDiff, dryRun, degree, retries } = job;
  return {
    ...{ sourceSchema, targetSchema, includeTables, excludeTables, nameCase, tasks, minRows, maxRows },
    ...{ columnType, typeMap, loadMode, dropTablesIfExists, fkMode, basicDiff, dryRun, degree, retries },
    countsRows: job.computeNbrows,
    namesLikeMigratorXpress: job.auth !== undefined,
    integerNames: { prefixes: job.forcedIntIdPrefixes, suffixes: job.forcedIntIdSuffixes },
    profiling: { percent: job.profilingSamplePc, fewestRows: job.minSamplePcProfile },
    losses: { allowances: job.allow, isShared: true },
    concurrency: job.nJobs,
    batchSize: job.batchSize,
    largeTableRows: job.ftLargeTableTh,
  };
}

/** Says how each of a migration's tables is read. */
export function readSpecFor({ losses, degree, batchSize }: MigrationSpec): ReadSpec {
  const whole = wholeTableSpec(losses, computeDegree(degree, availableParallelism()));
  return { ...whole, batchSize: batchSize ?? whole.batchSize };
}

/**
 * Says how each of a migration's tables is written. Later steps add what depends on the table, such as its columns'
 * names.
 */
export function writeSpecFor({ loadMode, tasks, basicDiff }: MigrationSpec): WriteSpec {
  return {
    mode: loadMode === 'append' ? 'Append' : 'Truncate',
    mapMethod: 'Name',
    checksum: true,
    // Appended rows cannot be told apart from older ones afterwards, so they are compared before they are added.
    verify: loadMode === 'append' && tasks.includes('diff') && !basicDiff,
  };
}
