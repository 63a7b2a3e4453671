import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { Failure, messageOf } from '../errors.js';

const MOST_BYTES = 1024 * 1024;

export async function readQueryFile(path: string): Promise<string> {
  const refuse = (problem: string): never => {
    throw new Failure(`Cannot use --fileinput ${path}: ${problem}`, 'configuration');
  };
  const bytes = await buffer(createReadStream(path, { end: MOST_BYTES })).catch((error: unknown) =>
    refuse(`${messageOf(error)}.`),
  );
  if (bytes.length > MOST_BYTES) refuse('it is larger than 1 MB. It should hold a query, not data.');
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return refuse('it is not UTF-8 text. Save it as UTF-8.');
  }
}
