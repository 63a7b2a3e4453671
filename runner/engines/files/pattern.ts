import { Failure, quoted } from '../../errors.js';
import { type FileReading, packedProblem } from '../../job/index.js';
import { beforeWildcard, hasWildcard, inSourceFile } from '../../storage/index.js';

/* What a file's path says about its format, the table's name and further columns. */

export type Format = NonNullable<FileReading['sourceFormat']>;

const EXTENSION = /\.(csv|tsv|txt|jsonl|ndjson|json|parquet)(\.gz)?$/i;
const FORMATS: Record<string, Format> = { txt: 'csv', ndjson: 'jsonl', json: 'jsonl' };

export function formatOf(path: string, { sourceFormat }: FileReading): Format {
  const extension = EXTENSION.exec(path)?.[1].toLowerCase();
  const format = sourceFormat ?? (extension && (FORMATS[extension] ?? extension));
  if (format) return format;
  throw new Failure(
    'FILE_AMBIGUOUS',
    packedProblem(path) ??
      `The name ${quoted(path)} tells no format. Add --sourceformat csv, tsv, jsonl or parquet, or narrow the pattern.`,
    inSourceFile(path),
  );
}

/**
 * Suggests a table's name. It gives `orders` for `orders.csv.gz`, for `orders_*.csv` and for a folder `orders` of CSV
 * files.
 */
export function tableNameOf(pattern: string): string | undefined {
  const parts = beforeWildcard(pattern).split('/');
  const base = (parts.pop() ?? '').replace(/(?<=.)\.[a-z]+(\.gz)?$/i, '');
  if (!hasWildcard(pattern)) return base || undefined;
  const stem = /^part\b|=/.test(base) ? '' : base.replace(/(_chunk)?[\s._-]*$/, '');
  return stem || parts.findLast((part) => !part.includes('='))?.replace(/^\.+$/, '') || undefined;
}

/**
 * Gives the columns that folders such as `year=2024` stand for, from the pattern's first wildcard on. A value is
 * undefined if an export had to shorten it.
 */
export function folderValues(pattern: string, path: string): [name: string, value: string | null | undefined][] {
  const folders = path
    .slice(beforeWildcard(pattern).lastIndexOf('/') + 1)
    .split('/')
    .slice(0, -1);
  return folders.flatMap((folder): ReturnType<typeof folderValues> => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(folder) ?? [];
    if (name === undefined) return [];
    if (/^.{20}~[\da-f]{16}(~\d+)?$/u.test(value)) return [[name, undefined]];
    if (value === 'EMPTY') return [[name, '']];
    const decoded = value.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
    return [[name, value === '__HIVE_DEFAULT_PARTITION__' || value === 'NULL' ? null : decoded]];
  });
}
