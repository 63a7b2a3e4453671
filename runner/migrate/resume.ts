import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { connectionShape } from '../job/common.js';
import { fieldsOf, shownFlag, variableOf } from '../job/fields.js';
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
        `A resumed run keeps its tables and settings, so ${shownFlag(name, info)} has no effect. A new run would take it`,
      );
  }
  const flags: Flags = {
    ...stored,
    ...Object.fromEntries(Object.entries(given).filter(([name]) => !FIXED.includes(name))),
  };
  for (const name of ADDED_UP) if (name in stored && name in given) flags[name] = [stored[name], given[name]].flat();
  return { job: parseMigrateJob({ ...flags, resume: undefined }), flags };
}

const forShell = (word: string): string => (/^[\w@:./,=+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const URL_PASSWORD = /^(\s*[\w+]+:\/\/[^:/]*):[^/]*@/;
const SECRET_SETTING = /(pass|pwd|psw|token|secret)[\w\s-]*=|:[^/]*@/i;

/** Its own escapes and the shell's can spell a password in ways that no mask foresees, so one that holds any is not shown. */
function addressForShell(name: string, address: string): string {
  const shown = address.replace(URL_PASSWORD, '$1@');
  return SECRET_SETTING.test(shown) ? `"$${variableOf(name)}"` : forShell(shown);
}

/** Without passwords, which the environment has to supply. */
export function resumeCommand(flags: Flags, runId: string): string {
  const words = fieldsOf(migrateSchema).flatMap(([name, info]) => {
    const value = flags[name] as string | boolean | undefined;
    if (
      !PLACES.includes(name) ||
      value === undefined ||
      name.endsWith('Password') ||
      String(value).includes('-----BEGIN')
    )
      return [];
    if (value === true) return shownFlag(name, info);
    return [shownFlag(name, info), info.secret ? addressForShell(name, String(value)) : forShell(String(value))];
  });
  return ['rowferry migrate', ...words, '--resume', forShell(runId)].join(' ');
}
