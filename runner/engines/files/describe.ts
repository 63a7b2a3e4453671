import { Failure, quoted } from '../../errors.js';
import { looseName } from '../../sql/index.js';
import { inSourceFile, type StoredFile } from '../../storage/index.js';
import type { RowsWanted } from '../api/index.js';
import { readerOf } from './format-readers.js';
import { type Description, emptyFailure, type Part, textColumn, type Tools } from './format.js';
import { jsonLines } from './json-lines.js';
import { listFiles } from './listing.js';
import { folderValues } from './pattern.js';

/** A rough ratio of compression. It serves only the estimate that decides whether to use threads. */
const GZIP_RATIO = 4;

/** The table that some files make together. */
export interface FileTable extends Omit<Description, 'rowBytes'> {
  /** The columns whose names differ from their headings in the files. */
  renamed: { heading: string; name: string; repeated: boolean }[];
  /** There is one part for each file. */
  parts: Part[];
  estimatedRows: number;
  /** The paths of the files that have no bytes. */
  empty: string[];
}

const isAmong = (list: string[], name: string): boolean => list.some((other) => looseName(other) === looseName(name));

function constantsOf(
  file: StoredFile,
  names: string[],
  values: Map<string, string | null | undefined>,
): Part['constants'] {
  const cut = names.find((name) => values.has(name) && values.get(name) === undefined);
  if (cut)
    throw new Failure(
      'FILE_MALFORMED',
      `The folder of ${file.path} has only the start of a long value of ${quoted(cut)}. Export again, with that column in the files.`,
      { ...inSourceFile(file.path), column: cut },
    );
  return names.map((name) => [name, values.get(name) ?? null]);
}

/** Finds the columns of the files that match a pattern, including those that folders such as `year=2024` stand for. */
export async function describeFiles(
  tools: Tools,
  pattern: string,
  { expected, fitNames }: Pick<RowsWanted, 'expected' | 'fitNames'>,
): Promise<FileTable> {
  const files = await listFiles(tools, pattern);
  const reader = readerOf(files[0], tools.reading);
  const empty = files.filter(({ size }) => size === 0).map(({ path }) => path);
  // An export writes a part without rows as an empty file, but only in a format that has no header.
  if (empty.length > 0 && reader !== jsonLines && !tools.reading.noHeader) throw emptyFailure(empty[0]);
  const found = await reader.describe(tools, files, expected);
  if (!found) throw emptyFailure(pattern);

  const { columns, named, header, model, rowBytes, layout, warning } = found;
  const names = columns.map(({ name }) => name);
  const inFolders = files.map(({ path }) => new Map(folderValues(pattern, path)));
  const further = [...new Set(inFolders.flatMap((values) => [...values.keys()]))].filter(
    (name) => named && !isAmong(names, name) && (!expected || isAmong(expected, name)),
  );
  const all = [...columns, ...further.map(textColumn)];
  const fitted = fitNames?.([...names, ...further]) ?? [...names, ...further];
  const renamed = all.flatMap(({ name }, i): NonNullable<Part['renamed']> =>
    name === fitted[i] ? [] : [[fitted[i], name]],
  );
  const parts = files.map((file, i) => {
    const constants = constantsOf(file, further, inFolders[i]);
    return { file, names, model, constants, ...(renamed.length > 0 && { renamed }) };
  });
  const bytes = files.reduce((sum, { path, size }) => sum + size * (/\.gz$/i.test(path) ? GZIP_RATIO : 1), 0);
  return {
    columns: all.map((column, i) => ({ ...column, name: fitted[i] })),
    named,
    header,
    renamed: all.flatMap(({ name }, i) => {
      const heading = header?.[i] || name;
      return heading === fitted[i] ? [] : { heading, name: fitted[i], repeated: heading !== name };
    }),
    parts,
    estimatedRows: Math.round(bytes / rowBytes),
    layout,
    warning,
    empty,
  };
}
