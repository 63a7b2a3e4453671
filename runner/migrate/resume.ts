import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { flagsForShell, forShell } from '../job/command-line.js';
import { connectionShape } from '../job/common.js';
import { fieldsOf, flagOf } from '../job/fields.js';
import { type MigrateJob, migrateSchema, parseMigrateJob } from '../job/migrate.js';
import type { Log } from '../log/log.js';

/* The flags that a run keeps for its resumption, and the command that resumes it. */

export type Flags = Record<string, unknown>;

const PLACES = [
  ...Object.keys({ ...connectionShape('source'), ...connectionShape('target') }),
  ...['auth', 'sourceDbAuthId', 'targetDbAuthId', 'migrationDbAuthId'],
];
/** They decide what a run is about, so resuming it cannot change them. */
const FIXED = ['taskList', 'sourceSchema', 'targetSchema', 'nameCase', 'loadMode', 'idempotencyKey', 'project'];
const FILTERS = ['includeTables', 'excludeTables', 'minRows', 'maxRows'];
const KEPT = [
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
const ADDED_UP = ['allow', 'columnType', 'typeMap'];

/** An append is made safe to repeat by a key of its own. */
export function flagsToStore(flags: Flags): Flags {
  return {
    taskList: 'all',
    idempotencyKey: randomUUID(),
    ...Object.fromEntries(Object.entries(flags).filter(([name]) => KEPT.includes(name))),
  };
}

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
  for (const name of ADDED_UP) if (name in stored && name in given) flags[name] = [stored[name], given[name]].flat();
  return { job: parseMigrateJob({ ...flags, resume: undefined }), flags };
}

export function resumeCommand(flags: Flags, runId: string): string {
  const places = Object.fromEntries(Object.entries(flags).filter(([name]) => PLACES.includes(name)));
  return ['rowferry migrate', ...flagsForShell(migrateSchema, places), '--resume', forShell(runId)].join(' ');
}
