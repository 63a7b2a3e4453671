import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  connectionShape,
  fieldsOf,
  flagOf,
  flagsForShell,
  forShell,
  type MigrateJob,
  migrateSchema,
  parseMigrateJob,
} from '../job/index.js';
import type { Log } from '../log/index.js';

/* Decides which flags a run stores so that it can be resumed, and writes the command that resumes it. */

export type Flags = Record<string, unknown>;

/** These say where the databases are. They are never stored, so the command that resumes a run repeats them. */
const CONNECTION_FLAGS = [
  ...Object.keys({ ...connectionShape('source'), ...connectionShape('target') }),
  ...['auth', 'sourceDbAuthId', 'targetDbAuthId', 'migrationDbAuthId'],
];
/** These decide what a run does, so a resumed run cannot change them. */
const FIXED = ['taskList', 'sourceSchema', 'targetSchema', 'nameCase', 'loadMode', 'idempotencyKey', 'project'];
/** These select the tables, and a resumed run takes its tables from the tracking table. */
const FILTERS = ['includeTables', 'excludeTables', 'minRows', 'maxRows'];
const STORED = [
  ...FIXED,
  ...FILTERS,
  ...[
    'dropTablesIfExists',
    'fkMode',
    'basicDiff',
    'allow',
    'columnType',
    'typeMap',
    'nJobs',
    'degree',
    'ftLargeTableTh',
  ],
  ...['forcedIntIdPrefixes', 'forcedIntIdSuffixes', 'profilingSamplePc', 'minSamplePcProfile'],
];
/** A resumed run adds its values for these to the stored ones. */
const CUMULATIVE = ['allow', 'columnType', 'typeMap'];

/** A run that was given no idempotency key gets a random one, which makes its appends safe to repeat. */
export function flagsToStore(flags: Flags): Flags {
  return {
    taskList: 'all',
    idempotencyKey: randomUUID(),
    ...Object.fromEntries(Object.entries(flags).filter(([name]) => STORED.includes(name))),
  };
}

/** Combines the stored flags with those that the resuming command was given, and warns of those that have no effect. */
export function resumedJob(given: Flags, stored: Flags, log: Log): { job: MigrateJob; flags: Flags } {
  for (const [name, info] of fieldsOf(migrateSchema)) {
    if (
      [...FIXED, ...FILTERS].includes(name) &&
      given[name] !== undefined &&
      !isDeepStrictEqual(given[name], stored[name])
    )
      log.warn(
        `A resumed run keeps its tables and settings, so ${flagOf(info.aliases?.[0] ?? name)} has no effect. A new run would take it`,
      );
  }
  const flags: Flags = {
    ...stored,
    ...Object.fromEntries(Object.entries(given).filter(([name]) => !FIXED.includes(name))),
  };
  for (const name of CUMULATIVE) if (name in stored && name in given) flags[name] = [stored[name], given[name]].flat();
  return { job: parseMigrateJob({ ...flags, resume: undefined }), flags };
}

export function resumeCommand(flags: Flags, runId: string): string {
  const connections = Object.fromEntries(Object.entries(flags).filter(([name]) => CONNECTION_FLAGS.includes(name)));
  return ['rowferry migrate', ...flagsForShell(migrateSchema, connections), '--resume', forShell(runId)].join(' ');
}
