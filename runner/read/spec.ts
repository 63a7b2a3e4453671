import type { Endpoint } from '../connection/index.js';
import {
  DEFAULT_BATCH_ROWS,
  type FileReading,
  fileReadingOf,
  type Lookback,
  type Method,
  type ReadingJob,
} from '../job/index.js';
import type { Allowance, LossKind } from '../types/index.js';

/** The changes of values that the user accepts. */
export interface AllowedLosses {
  readonly allowances: Allowance[];
  /** The list applies to several tables, so it may name columns that this one lacks. */
  readonly isShared: boolean;
}

/** What to read from a source, and how. Every job that reads rows turns its flags into one of these. */
export interface ReadSpec {
  /** The table as the user typed it. Both are absent for a query, and where the caller has found the table already. */
  readonly schema?: string;
  readonly table?: string;
  readonly query?: string;
  readonly where?: string;
  readonly columns?: string[];
  readonly excludeColumns?: string[];
  readonly losses: AllowedLosses;
  readonly split: SplitSpec;
  /** The most rows in one batch. */
  readonly batchSize: number;
  /** The column by which a run reads only the rows that are new since the last run. */
  readonly watermark?: string;
  readonly lookback?: Lookback;
  readonly watermarkFrom?: string;
  /** How to parse a source that is files. Absent for a job that reads only databases. */
  readonly files?: FileReading;
}

/** How to cut a source into chunks, and how many readers to use. */
export interface SplitSpec {
  readonly method: Method;
  /** As `--degree` takes it. Absent if it is to be found. */
  readonly degree?: number;
  readonly key?: string;
  /** Selects the key's values for the DataDriven method. */
  readonly valuesQuery?: string;
  /** The chunks have to mean the same rows to a later process, which only ranges of a key do. */
  readonly byKeyRanges?: boolean;
}

export const allows = ({ allowances }: AllowedLosses, kind: LossKind): boolean =>
  allowances.some((allowance) => allowance.kind === kind);

/** Reads all the rows and columns of a table that the caller has found. */
export function wholeTableSpec(losses: AllowedLosses, degree: number | undefined): ReadSpec {
  return { losses, split: { method: 'Auto', degree }, batchSize: DEFAULT_BATCH_ROWS };
}

/** The job's `query` must already hold the text of `--fileinput`. */
export function readSpecOf(job: ReadingJob): ReadSpec {
  const { query, where, columns, excludeColumns, batchSize, method, degree } = job;
  return {
    ...{ schema: job.sourceSchema, table: job.sourceTable, query, where, columns, excludeColumns, batchSize },
    losses: { allowances: job.allow, isShared: false },
    split: { method, degree, key: job.distributeKeyColumn, valuesQuery: job.dataDrivenQuery },
    files: fileReadingOf(job),
  };
}

/** The source's endpoint, with the settings that its sessions need in order to read as the spec says. */
export function readingEndpoint(
  endpoint: Endpoint,
  { losses, files, query, where, split }: Pick<ReadSpec, 'losses' | 'files'> & Partial<ReadSpec>,
): Endpoint {
  const callsFunctions = [query, where, split?.key, split?.valuesQuery].some((sql) => sql?.includes('('));
  return { ...endpoint, visibleRowsOnly: allows(losses, 'rowsecurity'), callsFunctions, reading: files };
}
