import * as z from 'zod/mini';
import { choice, field, flagOf, grouped, names, text, toggle, typed, wholeNumber } from './fields.js';
import { isStorageUrl, type StorageFlags, storageFlagsOf } from './storage.js';
import { enumOf } from './value-types.js';

export const FILE_FORMATS = ['csv', 'tsv', 'jsonl', 'parquet'] as const;

const DATA_FILE = /\.(csv|tsv|txt|jsonl|ndjson|json|parquet|xlsx?|gz|zip)$/i;

/**
 * Whether a source names files. A path is shown in the log, so a mistyped URL or connection string must never pass for
 * one.
 */
export function namesFiles(source = ''): boolean {
  if (/^(\.{0,2}\/|file:)/i.test(source) || isStorageUrl(source)) return !/\.(duckdb|ddb|db)$/i.test(source);
  if (/^\s*[\w+]{2,}:|[@;]|\s\w+\s*=/.test(source)) return false;
  return DATA_FILE.test(source) || (source.includes('*') && !source.includes('='));
}

/** The advice for a DuckDB file that lacks its scheme. It is given only for a path that cannot hold a password. */
export function bareDatabaseProblem(path = '', flag = '--source'): string | undefined {
  if (!/^([a-z]:\\)?[^:@;=]+\.(duckdb|ddb|db)$/i.test(path)) return undefined;
  return `For a DuckDB database, write ${flag} duckdb:${path}`;
}

export function packedProblem(path: string): string | undefined {
  if (!/\.(xlsx?|zip)$/i.test(path)) return undefined;
  return `${path} is a workbook or an archive, which cannot be imported. Save or unpack it as CSV.`;
}

function readEncoding(label: string): string | undefined {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    return undefined;
  }
}

const readEscape = (mark: string): string | undefined => /^(?![\w",;|])[!-~]$/.exec(mark)?.[0];

const SEPARATORS = new Map(Object.entries({ '.': '.', ',': ',', point: '.', comma: ',' } as const));

export const decimalMark = (): z.ZodMiniType<'.' | ','> =>
  typed('. or ,', (mark) => SEPARATORS.get(mark.toLowerCase()), enumOf(['.', ','], ['point', 'comma']));

const group = 'Reading files';

/** The settings for reading a source that is files. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the job's type is inferred from this
export function fileShape() {
  return grouped(group, {
    sourceFormat: field(z.optional(choice(FILE_FORMATS, { json: 'jsonl', ndjson: 'jsonl' })), {
      value: 'format',
      about: 'the format of the files read: csv, tsv, jsonl or parquet (default: by extension)',
    }),
    encoding: field(z.optional(typed('a name such as utf-8, utf-16 or windows-1252', readEncoding)), {
      value: 'name',
      about: 'the character encoding of the files read (default: utf-8)',
    }),
    skipRows: field(z.optional(wholeNumber(0)), {
      value: 'n',
      about: 'how many lines to skip above the header of a CSV file (default: detected)',
    }),
    skipFooter: field(z.optional(wholeNumber(0)), {
      value: 'n',
      about: 'how many rows to leave out at the end of a CSV file',
    }),
    emptyRows: field(z.optional(choice(['skip', 'keep'])), {
      value: 'rule',
      about: 'skip CSV rows of only delimiters, or keep them as rows of NULLs',
    }),
    repeatedHeader: field(z.optional(choice(['skip', 'keep'])), {
      value: 'rule',
      about: 'skip CSV rows that equal the header, or keep them as data',
    }),
    unitsRow: field(z.optional(choice(['skip', 'keep'])), {
      value: 'rule',
      about: 'skip the CSV row under the header, which holds units, or keep it as data',
    }),
    emptyStrings: field(z.optional(choice(['keep', 'null'])), {
      value: 'rule',
      about: 'keep "" in a CSV file as the empty string, or with null read it as NULL (default: keep)',
    }),
    nullString: field(z.optional(names()), {
      value: 'a,b',
      repeatable: true,
      about: 'the texts that stand for NULL in a CSV file (default: an empty field)',
    }),
    noQuotes: toggle({ about: 'read quotes in a CSV file as ordinary characters' }),
    quotedFields: toggle({ about: 'read quotes in a CSV file as enclosing fields, where it could be read either way' }),
    escape: field(z.optional(typed("one punctuation mark other than a quote, such as '\\'", readEscape)), {
      value: 'character',
      sample: '\\',
      about: 'the character that comes before a quote within a quoted CSV field (default: another quote)',
    }),
    decimalSeparator: field(z.optional(decimalMark()), {
      value: 'mark',
      about: 'the decimal mark in the files read: . or , (default: detected for each column)',
    }),
    dateOrder: field(z.optional(choice(['DMY', 'MDY', 'YMD'])), {
      value: 'order',
      about: "the order of a date's parts in the files read: DMY, MDY or YMD (default: detected for each column)",
    }),
    firstYear: field(z.optional(wholeNumber(1000)), {
      value: 'year',
      about: 'read a two-digit year as one of the hundred years that start with this one',
    }),
  });
}

/**
 * An export uses `--delimiter` and `--noheader` for the files that it writes, so each job names these two fields
 * itself.
 */
export const layoutFields = (): [z.ZodMiniOptional<z.ZodMiniString>, z.ZodMiniType<boolean>] => [
  text({
    group,
    value: 'character',
    about: 'the character between the fields of the CSV files read (default: detected)',
  }),
  toggle({ group, about: 'the CSV files read have no header' }),
];

type FileFlags = z.output<z.ZodMiniObject<ReturnType<typeof fileShape>>>;

export interface FileJob extends FileFlags, StorageFlags {
  delimiter?: string;
  noHeader?: boolean;
  sourceDelimiter?: string;
  sourceNoHeader?: boolean;
  sourceEncoding?: FileFlags['encoding'];
  sourceDecimalSeparator?: FileFlags['decimalSeparator'];
}

/** The settings as a reader takes them. This is plain data, since it is sent to worker threads. */
export interface FileReading extends Omit<FileJob, 'sourceDelimiter' | 'sourceNoHeader'> {
  flags: { delimiter: string; noHeader: string; decimalSeparator: string; encoding: string };
}

const PROPERTIES = Object.keys(fileShape()) as (keyof FileFlags)[];

export function fileReadingOf(job: FileJob): FileReading {
  const exports = 'sourceNoHeader' in job;
  const prefix = exports ? 'source' : '';
  return {
    ...(Object.fromEntries(PROPERTIES.map((property) => [property, job[property]])) as FileFlags),
    delimiter: (exports ? job.sourceDelimiter : job.delimiter)?.replace(/^(\\t|tab)$/i, '\t') || undefined,
    noHeader: exports ? job.sourceNoHeader : job.noHeader,
    ...(exports && { encoding: job.sourceEncoding, decimalSeparator: job.sourceDecimalSeparator }),
    ...storageFlagsOf(job),
    flags: {
      delimiter: flagOf(`${prefix}delimiter`),
      noHeader: flagOf(`${prefix}noheader`),
      decimalSeparator: flagOf(`${prefix}decimalseparator`),
      encoding: flagOf(`${prefix}encoding`),
    },
  };
}

/** The first of the given flags that means nothing for this kind of source, and would be ignored. */
export function idleFlag(reading: FileReading, source: (typeof FILE_FORMATS)[number] | 'database'): string | undefined {
  if (source === 'csv' || source === 'tsv') return undefined;
  const heeded = {
    jsonl: ['sourceFormat', 'encoding', 'decimalSeparator', 'dateOrder', 'firstYear'],
    parquet: ['sourceFormat'],
    database: [] as string[],
  }[source];
  const idle = [...PROPERTIES, 'delimiter' as const, 'noHeader' as const].find(
    (property) => !heeded.includes(property) && (reading[property] ?? false) !== false,
  );
  return idle && ((reading.flags as Partial<Record<string, string>>)[idle] ?? flagOf(idle));
}
