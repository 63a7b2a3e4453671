import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { Failure, messageOf } from '../errors.js';

const MOST_BYTES = 1024 * 1024;

/** Reads a small text file that a user wrote, such as a query or a flow. */
export async function readTextFile(path: string, what: string): Promise<string> {
  const refuse = (problem: string, cause?: unknown): never => {
    throw new Failure('CONFIGURATION', `Cannot use ${what} ${path}: ${problem}`, {}, { cause });
  };
  const bytes = await buffer(createReadStream(path, { end: MOST_BYTES })).catch((error: unknown) =>
    refuse(`${messageOf(error).replace(/^E[A-Z]+: ([^,]*),.*/s, '$1')}. Check the path, and the file's rights.`, error),
  );
  if (bytes.length > MOST_BYTES) refuse('it is larger than the limit of 1 MB. Check the path.');
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (error) {
    return refuse('it is not UTF-8 text. Save it as UTF-8.', error);
  }
}
