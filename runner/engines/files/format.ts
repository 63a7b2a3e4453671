import type { Batch } from '../../batch/index.js';
import { Failure } from '../../errors.js';
import type { FileReading } from '../../job/index.js';
import { looseName, matchHeading } from '../../sql/index.js';
import { inSourceFile, type StorageReader, type StoredFile } from '../../storage/index.js';
import type { Column } from '../../types/index.js';
import type { Dialect } from '../api/index.js';
import type { Parser } from './parser.js';

/** DuckDB and each batch need memory for every column, so the columns are limited to as many as a spreadsheet has. */
export const MOST_COLUMNS = 16_384;

export interface Tools {
  storage: StorageReader;
  parser: Parser;
  reading: FileReading;
  /** A pass that only looks at the rows has no writer whose failure would end it. */
  signal: AbortSignal;
}

/** Describes how one file is read as part of the table. It is plain data, so that it can be sent to a worker thread. */
export interface Part {
  file: StoredFile;
  /** The columns that every file must have, and the file that they were taken from. */
  names: string[];
  model: string;
  /** Further columns, with the value that the file's folder gives them. */
  constants: [name: string, value: string | null][];
  /** The columns that the table calls by another name than the files do. */
  renamed?: [name: string, heading: string][];
  where?: string;
}

export interface Description {
  columns: Column[];
  /** The files give the columns their names. */
  named: boolean;
  /** For each column, the field of the row that was taken for the header. */
  header?: string[];
  rowBytes: number;
  /** What was found out about the first file, for the log. */
  layout: string;
  /** A doubt about the first file, which is still read as it is written. */
  warning?: string;
}

export interface OpenFile {
  /** Nothing in the file's layout suggests a decimal comma. */
  leansToPoint: boolean;
  batches: AsyncIterable<Batch>;
}

export interface FormatReader {
  /** The values have no types, and are read as the target's. */
  isText: boolean;
  /** Gives undefined if the files hold nothing, not even names. */
  describe(
    tools: Tools,
    files: StoredFile[],
    expected: string[] | undefined,
  ): Promise<(Description & { model: string }) | undefined>;
  /** `into` has the target of each column, if the targets are known yet. */
  open(tools: Tools, part: Part, columns: Column[], batch: Batch, into: Column[] | undefined): Promise<OpenFile>;
}

/** The job that wrote an empty file has most likely failed, and loading the file could empty the target. */
export function emptyFailure(path: string): Failure {
  return new Failure(
    'FILE_MALFORMED',
    `${path} is empty: it has no rows and no names of columns. Check what wrote it.`,
    inSourceFile(path),
  );
}

export function textColumn(name: string): Column {
  return {
    name,
    type: { kind: 'text', holdsNul: true, dumped: true },
    nullable: true,
    engine: 'files',
    native: 'text',
    codec: 'text',
  };
}

/** Gives the position of each of the table's columns among the names of one file. */
export function placesOf({ file, names, model }: Part, own: (string | undefined)[]): number[] {
  const present = own.filter((name) => name !== undefined);
  const alike = new Map<string, number[]>();
  own.forEach((name, i) => {
    if (name !== undefined && alike.get(looseName(name))?.push(i) === undefined) alike.set(looseName(name), [i]);
  });
  const places = names.map((name) => matchHeading(name, alike.get(looseName(name)) ?? [], (i) => own[i] ?? '') ?? -1);
  if (present.length === names.length && !places.includes(-1) && new Set(places).size === places.length) return places;
  throw new Failure(
    'COLUMN_MISMATCH',
    `${file.path} has the columns ${present.join(', ')}, but ${model} has ${names.join(', ')}. Import them apart.`,
    inSourceFile(file.path),
  );
}

/** Builds a SELECT that gives a file's fields the table's names. `fields` has the SQL for each of those names. */
export function selectOf(dialect: Dialect, part: Part, fields: string[], from: string, list: string[]): string {
  const named = [
    ...part.names.map((name, i) => `${fields[i]} AS ${dialect.quote(name)}`),
    ...part.constants.map(
      ([name, value]) => `${value === null ? 'NULL' : dialect.literal(value)}::VARCHAR AS ${dialect.quote(name)}`,
    ),
  ];
  return `SELECT ${list.join(', ')} FROM (SELECT ${named.join(', ')} FROM ${from}) q${part.where ? ` WHERE (${part.where}\n)` : ''}`;
}

/** Gives the columns under the names that the files have for them. */
export function asInFile({ renamed }: Part, columns: Column[]): Column[] {
  const headings = new Map(renamed);
  return columns.map((column) => ({ ...column, name: headings.get(column.name) ?? column.name }));
}
