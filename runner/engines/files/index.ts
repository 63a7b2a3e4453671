import type { Endpoint } from '../../connection/index.js';
import { Failure } from '../../errors.js';
import { storageFor } from '../../storage/index.js';
import type { RowSource } from '../api/index.js';
import { Parser } from './parser.js';
import { FileSource } from './source.js';

export async function openRowSource(endpoint: Endpoint, run: AbortController): Promise<RowSource> {
  const { location, reading, stallMs, lockMs } = endpoint;
  if (location === undefined || !reading)
    throw new Failure('USAGE', "Give the file's path as --source.", { side: 'source' });
  const storage = await storageFor(location).openReader(location, { flags: reading, stallMs, lockMs }, run);
  const tools = { storage, reading, parser: new Parser(endpoint, run), signal: run.signal };
  return new FileSource(location, tools, new Parser(endpoint, run));
}
