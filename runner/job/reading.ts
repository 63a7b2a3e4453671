import * as z from 'zod/mini';
import { type Allowance, LOSS_KINDS, type LossKind } from '../types/index.js';
import { connectionShape, DATABASE_URLS, dryRunField } from './common.js';
import { DEFAULT_BATCH_ROWS } from './defaults.js';
import { choice, field, grouped, names, splitList, text, toggle, typed, wholeNumber } from './fields.js';
import { bareDatabaseProblem, type FileJob, fileReadingOf, fileShape, namesFiles, packedProblem } from './files.js';
import { STORAGE_URLS, storageShape } from './storage.js';

export const METHODS = [
  'Auto',
  'None',
  'Random',
  'RangeId',
  'Ntile',
  'DataDriven',
  'Timepartition',
  'DBPartition',
  'Physical',
  'Ctid',
  'Physloc',
  'Rowid',
  'NZDataSlice',
] as const;
export type Method = (typeof METHODS)[number];

export const KEYED_METHODS: readonly Method[] = ['Random', 'RangeId', 'Ntile', 'DataDriven', 'Timepartition'];
export const PHYSICAL_METHODS: readonly Method[] = ['Physical', 'Ctid', 'Physloc', 'Rowid', 'NZDataSlice'];
const KINDS = Object.keys(LOSS_KINDS).join(', ');

function readAllowances(list: string): Allowance[] | undefined {
  const allowances = splitList(list).map((entry) => {
    const [kind, ...column] = entry.split(':');
    return { kind: kind.trim().toLowerCase() as LossKind, column: column.join(':').trim() || undefined };
  });
  return allowances.every(({ kind }) => Object.hasOwn(LOSS_KINDS, kind)) ? allowances : undefined;
}

export function allowField(): z.ZodMiniType<Allowance[]> {
  return field(
    z._default(typed(`KIND or KIND:COLUMN, where KIND is one of ${KINDS}`, readAllowances, { kind: 'list' }), []),
    {
      value: 'kind[:column]',
      repeatable: true,
      about: `accept this kind of change to values, in all columns or in one: ${KINDS}`,
    },
  );
}

/** The settings of every job that reads a table, a query or files. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the job's type is inferred from this
export function readingShape() {
  return {
    ...connectionShape('source', `${DATABASE_URLS}, or files by path, glob or ${STORAGE_URLS}`),
    sourceSchema: text({
      neverBlank: true,
      value: 'name',
      short: 's',
      about: "the source table's schema. With it, a dot in --sourcetable is part of the name",
    }),
    sourceTable: text({
      value: 'name',
      short: 't',
      answers: 'rows',
      about: 'the table to read, as table or schema.table',
    }),
    query: text({
      neverBlank: true,
      value: 'sql',
      short: 'q',
      answers: 'rows',
      about: 'a SELECT to read instead of a table',
    }),
    fileInput: text({
      value: 'path',
      short: 'f',
      answers: 'rows',
      path: 'input',
      about: 'a file that holds the query',
    }),
    where: text({ neverBlank: true, value: 'sql', about: 'read only the rows that meet this condition' }),
    columns: field(z.optional(names()), {
      neverBlank: true,
      value: 'a,b',
      repeatable: true,
      about: 'read only these columns',
    }),
    excludeColumns: field(z.optional(names()), {
      neverBlank: true,
      value: 'a,b',
      repeatable: true,
      about: 'leave out these columns',
    }),

    allow: allowField(),

    ...grouped('Reading in parallel', {
      method: field(z._default(choice(METHODS), 'Auto'), {
        value: 'method',
        short: 'Mm',
        aliases: ['parallelmethod'],
        about: `how to split the source: ${METHODS.join(', ')} (default: Auto)`,
      }),
      distributeKeyColumn: text({ value: 'key', short: 'K', about: 'the column or expression to split on' }),
      dataDrivenQuery: text({
        neverBlank: true,
        value: 'sql',
        short: 'Q',
        about: 'a SELECT of the key values that DataDriven loads',
      }),
      degree: field(z.optional(wholeNumber()), {
        value: 'n',
        short: 'P',
        aliases: ['paralleldegree'],
        about:
          'how many streams: a number, 0 for one on each core, or -2 for half the cores, -4 for a quarter and so on. Without it there are half the cores, and a transfer adds more, up to 8, while its throughput rises',
      }),
      batchSize: field(z._default(wholeNumber(1), DEFAULT_BATCH_ROWS), {
        value: 'rows',
        short: 'B',
        about: 'the most rows in a batch (default: 1048576)',
      }),
    }),

    ...fileShape(),
    ...storageShape,
    dryRun: dryRunField('make the checks and print the plan, and write nothing'),
    check: toggle({
      neverBlank: true,
      about: 'read every value and print the --allow flags that the load needs, and write nothing',
    }),

    license: text({
      value: 'text',
      aliases: ['licence', 'licenses', 'licences'],
      secret: true,
      inert: true,
      about: '',
    }),
    settingsFile: text({ value: 'path', short: 'O', inert: true, about: '' }),
  };
}

export type ReadingJob = z.output<z.ZodMiniObject<ReturnType<typeof readingShape>>> & FileJob;

function fileContradiction(job: ReadingJob): string | undefined {
  const packed = job.sourceFormat ? undefined : packedProblem(job.source ?? '');
  if (packed) return packed;
  if (job.query !== undefined || job.fileInput !== undefined) {
    return "Files are read whole, or with --where and --columns. For SQL, use --source duckdb::memory: and a --query over read_csv('PATH').";
  }
  if (job.method !== 'Auto' && job.method !== 'None')
    return `Files are split by file, so --method ${job.method} does not apply. Leave it out.`;
  const { delimiter, flags } = fileReadingOf(job);
  if (delimiter !== undefined && !/^(?![\r\n"\0])\p{ASCII}$/u.test(delimiter))
    return `${flags.delimiter} takes one ASCII character, such as ; or | or \\t.`;
  return undefined;
}

/** `rowFlags` are the command's flags that say what to read, besides `--fileinput`. */
export function readingContradiction(job: ReadingJob, rowFlags: string[]): string | undefined {
  if (namesFiles(job.source)) return fileContradiction(job);
  const bare = bareDatabaseProblem(job.source);
  if (bare) return bare;
  if (job.query !== undefined && job.fileInput !== undefined) return 'Give --query or --fileinput, not both.';
  if (job.query === undefined && job.fileInput === undefined && !job.sourceTable) {
    if (/^[^:=@]*[./][^:=@]*$/.test(job.source ?? ''))
      return '--source is no URL, and no file of a known format. For a file, start its path with ./ and add --sourceformat.';
    return `Say what to read: ${rowFlags.join(', ')} or --fileinput.`;
  }
  if (KEYED_METHODS.includes(job.method) && !job.distributeKeyColumn) {
    return `Set a Distribute Key Column when using ${job.method}: add --distributekeycolumn.`;
  }
  if ([...PHYSICAL_METHODS, 'DBPartition'].includes(job.method) && !job.sourceTable) {
    return `Set a Source Schema and Source Table when using ${job.method}: it cannot split a query. --where filters a table.`;
  }
  if (job.dataDrivenQuery !== undefined && job.method !== 'DataDriven') {
    return '--datadrivenquery needs --method DataDriven.';
  }
  return undefined;
}
