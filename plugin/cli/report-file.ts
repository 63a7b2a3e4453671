import { appendFile, writeFile } from 'node:fs/promises';
import { Failure, messageOf } from '../../runner/errors.js';

export interface ReportFile {
  write(page: string): Promise<void>;
}

function cannotWrite(error: unknown): never {
  const message = `Cannot write --report: ${messageOf(error)}. Check the path and its rights.`;
  throw new Failure('CONFIGURATION', message, {}, { cause: error });
}

/** Checks at once that the file can be written, so that a wrong path is reported before the work and not after it. */
export async function openReport(path: string | undefined): Promise<ReportFile | undefined> {
  if (path === undefined) return undefined;
  await appendFile(path, '').catch(cannotWrite);
  return { write: (page) => writeFile(path, page) };
}
