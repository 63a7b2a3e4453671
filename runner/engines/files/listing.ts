import { Failure } from '../../errors.js';
import { type FileReading, idleFlag } from '../../job/index.js';
import { hasWildcard, inSourceFile, type StoredFile } from '../../storage/index.js';
import type { Tools } from './format.js';
import { type Format, formatOf } from './pattern.js';

function refuseUnfitFlags(reading: FileReading, format: Format): void {
  const idle = idleFlag(reading, format);
  if (idle) throw new Failure('USAGE', `${idle} does not apply to ${format} files. Leave it out.`);
  const { noQuotes, quotedFields, escape } = reading;
  if (noQuotes && (quotedFields || escape))
    throw new Failure('USAGE', `--noquotes contradicts ${escape ? '--escape' : '--quotedfields'}. Give one of them.`);
}

/** Lists the files that match a pattern, in the order of their paths. It fails unless there are some, all of one format. */
export async function listFiles({ storage, reading }: Tools, pattern: string): Promise<StoredFile[]> {
  const files = (await storage.list(pattern)).sort((a, b) => (a.path < b.path ? -1 : 1));
  if (files.length === 0) {
    const problem = hasWildcard(pattern) ? `No file matches ${pattern}` : `${pattern} does not exist`;
    throw new Failure('NOT_FOUND', `${problem}. Check --source.`, inSourceFile(pattern));
  }
  const format = formatOf(files[0].path, reading);
  const other = files.find(({ path }) => formatOf(path, reading) !== format);
  if (other)
    throw new Failure(
      'FILE_AMBIGUOUS',
      `${files[0].path} and ${other.path} have different formats. Narrow the pattern.`,
      inSourceFile(other.path),
    );
  refuseUnfitFlags(reading, format);
  return files;
}
