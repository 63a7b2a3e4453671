import * as z from 'zod/mini';
import { quoted } from '../errors.js';
import { runShape } from './common.js';
import { choice, field, parseJob, respelled, text, toggle, trueOrFalse, typed, wholeNumber } from './fields.js';
import { decimalMark, fileShape, layoutFields } from './files.js';
import { readingContradiction, readingShape } from './reading.js';
import { isStorageUrl, STORAGE_URLS } from './storage.js';
import { enumOf } from './value-types.js';

export const EXTENSION = /\.(?:(csv|tsv|jsonl|ndjson|json)(?:\.gz)?|(parquet|xlsx))$/i;
export const TOKEN = /\{(\w+)(?::([^{}]+))?\}/g;
export const SPLIT_VALUE = '{datadrivencolumn}';

const TOKENS = [
  'sourcedatabase',
  'sourceschema',
  'sourcetable',
  'starttimestamp',
  'startdate',
  'starttime',
  'starthour',
  'user',
  'runid',
  'filetype',
  'datadrivencolumn',
];
const PARQUET_COMPRESSIONS = ['Snappy', 'Zstd', 'Gzip', 'None'] as const;
const BOOLEAN_FORMATS = ['true/false', 'True/False', 't/f', '1/0', 'yes/no', 'y/n'] as const;

/** How a file is to be written. This is plain data, since it is sent to worker threads. */
export interface FileSettings {
  name: 'csv' | 'jsonl' | 'parquet' | 'xlsx';
  delimiter: string;
  header: boolean;
  quotes: boolean;
  decimalSeparator: '.' | ',';
  booleans: (typeof BOOLEAN_FORMATS)[number];
  compression: (typeof PARQUET_COMPRESSIONS)[number];
}

/** FastBCP's names and letters. */
const SPELLINGS = {
  sourceConnectionType: { short: 'C', aliases: ['connectiontype'] },
  sourceConnectString: { short: 'g' },
  sourceServer: { short: 'S', aliases: ['server'] },
  sourceDatabase: { short: 'I', aliases: ['database'] },
  sourceUser: { short: 'U', aliases: ['user'] },
  sourcePassword: { short: 'X', aliases: ['password'] },
  sourceTrusted: { short: 'A', aliases: ['trusted'] },
  sourceDsn: { short: 'N', aliases: ['dsn'] },
  sourceSchema: { short: 's' },
  sourceTable: { short: 'T' },
  query: { short: 'q' },
  fileInput: { short: 'F' },
  method: { short: 'm' },
  distributeKeyColumn: { short: 'c' },
  degree: { short: 'p' },
};

const [sourceDelimiter, sourceNoHeader] = layoutFields();
const { encoding: sourceEncoding, decimalSeparator: sourceDecimalSeparator } = fileShape();

export const exportSchema = z.object({
  ...respelled(readingShape(), SPELLINGS),
  sourcePort: field(z.optional(wholeNumber(1, 65_535)), {
    value: 'n',
    aliases: ['port'],
    about: "the source's port, if its address gives none",
  }),
  applicationIntent: field(z.optional(choice(['ReadOnly', 'ReadWrite'])), {
    value: 'intent',
    about: 'for SQL Server: ReadOnly, to reach a readable secondary, or ReadWrite (default)',
  }),
  sourceDelimiter,
  sourceNoHeader,
  sourceEncoding,
  sourceDecimalSeparator,
  directory: text({
    value: 'path',
    short: 'D',
    neverBlank: true,
    about: 'where to write: a directory or s3://bucket/prefix (default: the current directory)',
  }),
  fileOutput: text({
    value: 'name',
    short: 'o',
    neverBlank: true,
    sample: 'rows.csv',
    about:
      'the file to write, whose extension picks the format: .csv, .tsv, .jsonl (each also with .gz), .parquet or .xlsx',
  }),
  merge: field(z.optional(trueOrFalse()), {
    short: 'M',
    about: 'true writes one file, and false writes one for each chunk (default: true, but false on S3)',
  }),
  earlierParts: field(z.optional(choice(['keep', 'remove'])), {
    value: 'rule',
    about:
      'keep or remove the parts of an earlier export that this run does not replace (default: a filtered run keeps the parts for other values)',
  }),
  delimiter: text({
    value: 'character',
    short: 'd',
    sample: ';',
    about: 'the character between the fields of the CSV written (default: a comma; a tab for TSV)',
  }),
  noHeader: toggle({ short: 'h', about: 'do not write the row of column names' }),
  quotes: toggle({ short: 't', about: 'in CSV, quote every value but NULL' }),
  decimalSeparator: field(z._default(decimalMark(), '.'), {
    value: 'mark',
    short: 'n',
    about: 'the decimal mark in the CSV written: . (default) or ,',
  }),
  boolFormat: field(
    z._default(
      typed(
        `one of ${BOOLEAN_FORMATS.join(', ')}`,
        (words) =>
          /^automatic$/i.test(words) ? BOOLEAN_FORMATS[0] : BOOLEAN_FORMATS.find((format) => format === words),
        enumOf(BOOLEAN_FORMATS, ['automatic']),
      ),
      'true/false',
    ),
    {
      value: 'words',
      short: 'b',
      about: `how to write booleans in CSV: ${BOOLEAN_FORMATS.join(', ')} (default: the first)`,
    },
  ),
  encoding: text({ value: 'name', short: 'e', inert: true, about: '' }),
  dateFormat: text({ value: 'format', short: 'f', inert: true, about: '' }),
  parquetCompression: field(z._default(choice(PARQUET_COMPRESSIONS, { uncompressed: 'None' }), 'Snappy'), {
    value: 'codec',
    about: 'how to compress Parquet: Snappy (default), Zstd, Gzip or None',
  }),
  timestamped: toggle({ short: 'x', about: "add the run's start time to the file's name" }),
  ...runShape,
});

export type ExportJob = z.output<typeof exportSchema> & { fileOutput: string };

const pathOf = ({ directory, fileOutput }: ExportJob): string =>
  directory ? `${directory}/${fileOutput}` : fileOutput;

export function mergesParts(job: ExportJob): boolean {
  return job.merge ?? !(isStorageUrl(pathOf(job)) || pathOf(job).toLowerCase().includes(SPLIT_VALUE));
}

export function fileSettingsOf(job: ExportJob): FileSettings {
  const [, textual, binary] = EXTENSION.exec(job.fileOutput.toLowerCase())!;
  return {
    name: (binary as 'parquet' | 'xlsx' | undefined) ?? (textual.endsWith('sv') ? 'csv' : 'jsonl'),
    delimiter: (job.delimiter || (textual === 'tsv' ? '\t' : ',')).replace(/^(\\t|tab)$/i, '\t'),
    header: !job.noHeader,
    quotes: job.quotes,
    decimalSeparator: job.decimalSeparator,
    booleans: job.boolFormat,
    compression: job.parquetCompression,
  };
}

/**
 * Whether the file is CSV with the default settings, whatever its delimiter. A header is required, since a first value
 * could otherwise pass for a byte order mark.
 */
export function isDefaultCsv({ name, header, quotes, decimalSeparator, booleans }: FileSettings): boolean {
  return name === 'csv' && header && !quotes && decimalSeparator === '.' && booleans === BOOLEAN_FORMATS[0];
}

function contradiction(job: ExportJob): string | undefined {
  if (!job.fileOutput) return 'Say where to write: --fileoutput orders.csv, and perhaps --directory.';
  if (!EXTENSION.test(job.fileOutput)) {
    return `--fileoutput ${quoted(job.fileOutput)} names no format. End it in .csv, .tsv or .jsonl, with .gz or without, or in .parquet or .xlsx.`;
  }
  const path = pathOf(job);
  if (job.directory && /^(\/|\w+:\/\/)/.test(job.fileOutput))
    return 'Give --directory, or a whole path as --fileoutput, not both.';
  if (/^\w+:\/\//.test(path) && !isStorageUrl(path))
    return `Files are written to a local directory or to ${STORAGE_URLS} only.`;
  if (/\p{Cc}/u.test(path)) return "The file's path holds a control character. Check its quoting.";
  const unknown = [...path.matchAll(TOKEN)].find(([, token]) => !TOKENS.includes(token.toLowerCase()));
  if (unknown) return `${quoted(unknown[0])} is no token. Use ${TOKENS.map((token) => `{${token}}`).join(', ')}.`;
  if (
    path.toLowerCase().includes(SPLIT_VALUE) &&
    (job.merge || !['DataDriven', 'Timepartition'].includes(job.method))
  ) {
    return `${SPLIT_VALUE} needs --method DataDriven or Timepartition, and a file for each value: --merge false.`;
  }
  // Numbers, dates and bytes are written without quotes, so the delimiter must be a character that they never hold.
  if (!/^(?![\r\n\0])[\p{Cc},;|^~#!$%&*<=>?@`](?<=\p{ASCII})$/u.test(fileSettingsOf(job).delimiter)) {
    return '--delimiter takes one character that no number or date holds, such as ; or | or \\t.';
  }
  if (job.encoding !== undefined && !/^utf-?8$/i.test(job.encoding))
    return '--encoding takes only UTF-8, which holds every character. Convert the file afterwards, as iconv does. For files that are read, use --sourceencoding.';
  if (job.dateFormat !== undefined) {
    return '--dateformat is not supported, as a format would drop fractions of a second or the zone. Dates are written as 2024-12-31 23:59:59.5. For another form, format them in --query.';
  }
  return readingContradiction(job, ['--sourcetable', '--query']);
}

export function parseExportJob(input: Record<string, unknown>): ExportJob {
  return parseJob(exportSchema, input, (job) => contradiction(job as ExportJob)) as ExportJob;
}
