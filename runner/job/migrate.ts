import * as z from 'zod/mini';
import { Failure, quoted } from '../errors.js';
import { connectionShape, dryRunField, runShape } from './common.js';
import { DEFAULT_LARGE_TABLE_ROWS, DEFAULT_PROFILING } from './defaults.js';
import {
  choice,
  field,
  type FieldInfo,
  parseJob,
  respelled,
  splitList,
  text,
  toggle,
  typed,
  wholeNumber,
} from './fields.js';
import { namesFiles } from './files.js';
import { invalid, readTasks, type Task, TASKS } from './migration-tasks.js';
import { allowField, readingShape } from './reading.js';
import { retriesField } from './recovery.js';
import { selectionShape } from './selection.js';
import { typeOverrideShape } from './type-overrides.js';
import { enumOf, withType } from './value-types.js';

const FK_MODES = { trusted: 'trusted', checked: 'trusted', untrusted: 'untrusted', disabled: 'disabled' } as const;

function words(info: FieldInfo): z.ZodMiniOptional<z.ZodMiniType<string[]>> {
  const read = (list: string): string[] => splitList(list).flatMap((item) => item.split(/\s+/));
  return field(z.optional(typed('words', read, { kind: 'list' })), { ...info, variadic: true, repeatable: true });
}

const count = (least: number, info: FieldInfo): z.ZodMiniOptional<z.ZodMiniType<number>> =>
  field(z.optional(wholeNumber(least)), { value: 'n', ...info });

const ignored = (alias: string, value?: string): z.ZodMiniType =>
  value
    ? text({ aliases: [alias], value, inert: true, secret: alias === 'license', about: '' })
    : toggle({ aliases: [alias], inert: true, about: '' });

export const migrateSchema = z.object({
  ...respelled({ ...connectionShape('source'), ...connectionShape('target') }),
  auth: text({
    value: 'path',
    short: 'a',
    path: 'input',
    holdsSecrets: true,
    about: "a JSON file of connections, in MigratorXpress's format",
  }),
  sourceDbAuthId: text({
    aliases: ['source_db_auth_id'],
    value: 'id',
    answers: 'source address',
    about: "the source's entry in the --auth file",
  }),
  targetDbAuthId: text({
    aliases: ['target_db_auth_id'],
    value: 'id',
    answers: 'target address',
    about: "the target's entry in the --auth file",
  }),
  migrationDbAuthId: text({
    aliases: ['migration_db_auth_id'],
    value: 'id',
    about:
      "the --auth file's entry for the database that holds the tracking table (default: a schema of its own on the target)",
  }),
  targetDbName: text({ aliases: ['target_db_name'], value: 'name', about: 'stop unless the target is this database' }),
  taskList: words({
    aliases: ['task_list', 'tasks'],
    value: 'task...',
    sample: 'all',
    about: `the tasks to run: all (default), or some of ${TASKS.join(' ')}`,
  }),
  resume: text({
    neverBlank: true,
    value: 'run id',
    short: 'r',
    about: 'finish the work that an earlier run with this id left undone',
  }),
  ...respelled(selectionShape(), { includeTables: { short: 'i' }, excludeTables: { short: 'e' } }),
  minRows: count(-1, { aliases: ['min_rows', 'min'], about: 'copy only the tables with at least this many rows' }),
  maxRows: count(-1, { aliases: ['max_rows', 'max'], about: 'copy only the tables with fewer rows than this' }),
  computeNbrows: toggle({
    name: 'countRows',
    aliases: ['compute_nbrows'],
    about: "count the rows of large tables too, instead of using the server's estimate",
  }),

  loadMode: field(z._default(choice(['truncate', 'append']), 'truncate'), {
    aliases: ['load_mode'],
    neverBlank: true,
    value: 'mode',
    about: 'what to do with the rows in an existing table: truncate (default) replaces them, and append keeps them',
  }),
  dropTablesIfExists: toggle({
    aliases: ['drop_tables_if_exists'],
    about: "drop the target's tables that already exist, and create them again",
  }),
  fkMode: field(z.optional(withType(z.string(), enumOf([...new Set(Object.values(FK_MODES))], ['checked']))), {
    aliases: ['fk_mode'],
    value: 'mode',
    sample: 'trusted',
    about:
      'how to add foreign keys: trusted (default) checks all rows, untrusted checks only later ones, and disabled checks none',
  }),
  basicDiff: toggle({ aliases: ['basic_diff'], about: 'compare only the counts of rows' }),
  allow: allowField(),
  ...typeOverrideShape,
  forcedIntIdPrefixes: words({
    aliases: ['forced_int_id_prefixes'],
    value: 'text...',
    about: 'create an Oracle NUMBER column as an integer if its name starts with one of these',
  }),
  forcedIntIdSuffixes: words({
    aliases: ['forced_int_id_suffixes'],
    value: 'text...',
    about: 'create an Oracle NUMBER column as an integer if its name ends with one of these',
  }),
  profilingSamplePc: field(
    z._default(
      typed(
        'a percentage above 0, up to 100',
        (digits) => (Number(digits) > 0 && Number(digits) <= 100 ? Number(digits) : undefined),
        { kind: 'number' },
      ),
      DEFAULT_PROFILING.percent,
    ),
    {
      name: 'profilePercent',
      aliases: ['profiling_sample_pc'],
      value: 'percent',
      about: 'how much of an Oracle table to sample when choosing its types (default: 10)',
    },
  ),
  minSamplePcProfile: field(z._default(wholeNumber(0), DEFAULT_PROFILING.fewestRows), {
    name: 'profileMinRows',
    aliases: ['min_sample_pc_profile'],
    value: 'rows',
    about: 'sample only tables with at least this many rows, and read smaller ones whole (default: 100000)',
  }),

  nJobs: count(1, {
    name: 'concurrency',
    aliases: ['n_jobs'],
    about: 'how many tables to copy at once (default: the number of cores, but from 2 to 8)',
  }),
  degree: field(z._default(wholeNumber(), -2), {
    aliases: ['fasttransfer_p'],
    short: 'p',
    value: 'n',
    about:
      'how many readers a large table gets: a number, 0 for one on each core, or -2 for half the cores, -4 for a quarter and so on (default: -2)',
  }),
  ftLargeTableTh: field(z._default(wholeNumber(0), DEFAULT_LARGE_TABLE_ROWS), {
    name: 'largeTableRows',
    aliases: ['ft_large_table_th'],
    value: 'rows',
    about: 'read a table in parallel if it has at least this many rows (default: 1000000)',
  }),
  ...respelled({ batchSize: readingShape().batchSize }),

  migrationDbMode: field(z._default(choice(['preserve', 'truncate', 'drop']), 'preserve'), {
    aliases: ['migration_db_mode'],
    value: 'mode',
    about: 'what to do with the tracking of earlier runs: preserve (default), truncate or drop',
  }),
  force: toggle({ short: 'f', about: 'forget the earlier runs from this source' }),
  project: field(z.optional(typed('1 to 64 letters, digits, _ or -', (tag) => /^[\w-]{1,64}$/.exec(tag)?.[0])), {
    value: 'tag',
    about: "a tag to store with this run's rows in the tracking table",
  }),
  upgradeMigdb: toggle({
    aliases: ['upgrade_migdb'],
    about: 'create the tracking table if it is missing, and do nothing else',
  }),
  idempotencyKey: text({
    neverBlank: true,
    value: 'text',
    about: 'with --loadmode append, skip each table that was already loaded with this key',
  }),
  retries: retriesField,
  dryRun: dryRunField('print the DDL, and write nothing'),
  logDir: text({
    aliases: ['log_dir'],
    value: 'path',
    about: 'the directory for the log file, or none for no file (default: the working directory)',
  }),
  ...runShape,

  sourceDbName: ignored('source_db_name', 'name'),
  withXid: ignored('with_xid'),
  withoutXid: ignored('without_xid'),
  fasttransferDirPath: ignored('fasttransfer_dir_path', 'path'),
  cciThreshold: ignored('cci_threshold', 'n'),
  aciThreshold: ignored('aci_threshold', 'n'),
  pQuery: ignored('p_query', 'n'),
  noProgress: ignored('no_progress'),
  quietFt: ignored('quiet_ft'),
  license: ignored('license', 'text'),
  licenseFile: ignored('license_file', 'path'),
});

export type MigrateJob = Omit<z.output<typeof migrateSchema>, 'fkMode'> & {
  tasks: Task[];
  fkMode: (typeof FK_MODES)[keyof typeof FK_MODES];
};

function contradiction(job: z.output<typeof migrateSchema>): string | undefined {
  if (namesFiles(job.source)) return 'Files have no schema to migrate. Load them with rowferry transfer.';
  const named = job.sourceDbAuthId ?? job.targetDbAuthId ?? job.migrationDbAuthId;
  if (named !== undefined && !job.auth) return `The auth id ${quoted(named)} needs --auth with the file that holds it.`;
  for (const side of ['source', 'target'] as const) {
    const addressed = job[side] ?? job[`${side}Server`] ?? job[`${side}ConnectString`] ?? job[`${side}Dsn`];
    const id = job[`${side}DbAuthId`];
    if (id && addressed) return `Give --${side} or --${side}dbauthid, not both.`;
    const needed = !job.upgradeMigdb || (side === 'target' && !job.migrationDbAuthId);
    if (!id && !addressed && needed)
      return `Say where the ${side} is: --${side} URL, or --auth with --${side}dbauthid.`;
  }
  return job.resume && job.dryRun ? '--dry-run plans a new run, so it excludes --resume.' : undefined;
}

export function parseMigrateJob(input: Record<string, unknown>): MigrateJob {
  const job = parseJob(migrateSchema, input, contradiction);
  if (job.taskList && job.resume)
    throw invalid('TASK_LIST_AND_RESUME', 'a resumed run keeps its tasks. Leave out --tasklist.');
  if (job.taskList?.length === 0 || (job.auth && !job.taskList && !job.resume && !job.upgradeMigdb))
    throw invalid('TASK_LIST_MISSING', 'say what to do: --tasklist all, some of the tasks, or --resume RUN_ID.');
  if (job.resume && (job.migrationDbMode !== 'preserve' || job.force))
    throw new Failure(
      'CONFLICTING_SETTINGS',
      '--resume needs the tracking that --force and --migrationdbmode would clear.',
    );
  const fkMode = Object.entries(FK_MODES).find(([word]) => word === (job.fkMode ?? 'trusted').toLowerCase())?.[1];
  if (!fkMode) throw new Failure('CONFLICTING_SETTINGS', '--fkmode takes one of trusted, untrusted, disabled.');
  return { ...job, fkMode, tasks: readTasks(job.taskList ?? ['all']) };
}
