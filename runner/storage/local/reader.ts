import { open, readdir, stat } from 'node:fs/promises';
import { Failure, messageOf } from '../../errors.js';
import type { StorageReader, StoredFile } from '../reader.js';
import { inSourceFile } from '../subjects.js';
import { folderFailure, hasWildcard, patternOf } from '../wildcards.js';

const READ_BYTES = 1024 * 1024;

function unreadable(path: string, error: unknown): Failure {
  return new Failure(
    'FILE_ACCESS',
    `Cannot read ${path}: ${messageOf(error)}. Check the path and its rights.`,
    inSourceFile(path),
    { cause: error },
  );
}

async function unlessMissing<T>(path: string, work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw unreadable(path, error);
  }
}

async function describe(path: string): Promise<StoredFile | 'folder' | undefined> {
  const facts = await unlessMissing(path, stat(path, { bigint: true }));
  if (!facts || facts.isDirectory()) return facts && 'folder';
  if (!facts.isFile())
    throw new Failure(
      'FILE_ACCESS',
      `${path} is a pipe or a device, which cannot be read twice. Save it to a file.`,
      inSourceFile(path),
    );
  return { path, size: Number(facts.size), version: `${facts.ino} ${facts.size} ${facts.mtimeNs}` };
}

/** Yields the paths under `folder` that match the parts of a pattern. `folder` is empty or ends in a slash. */
async function* walk(folder: string, [part, ...rest]: string[]): AsyncIterable<string> {
  const entries =
    hasWildcard(part) && ((await unlessMissing(folder, readdir(folder || '.', { withFileTypes: true }))) ?? []);
  const matcher = patternOf(part);
  const matches = entries ? entries.filter(({ name }) => matcher.test(name)) : [];
  if (part === '**' && rest.length > 0) {
    yield* walk(folder, rest);
    for (const entry of matches) if (entry.isDirectory()) yield* walk(`${folder}${entry.name}/`, [part, ...rest]);
    return;
  }
  for (const name of entries ? matches.map((entry) => entry.name) : [part]) {
    if (rest.length === 0) yield folder + name;
    else yield* walk(`${folder}${name}/`, rest);
  }
}

async function verify({ path, version }: StoredFile): Promise<void> {
  const now = await describe(path);
  if (typeof now === 'object' && now.version === version) return;
  throw new Failure(
    'SOURCE_CHANGED',
    `${path} changed while it was read. Wait until it is complete, and run again.`,
    inSourceFile(path),
  );
}

/**
 * Two buffers take turns, so that one is filled while the other is in use. New buffers would set off a full garbage
 * collection every few dozen megabytes.
 */
async function* piecesOf({ path, size }: StoredFile): AsyncIterable<Uint8Array> {
  // Some file systems report no size for a file that has content.
  const capacity = size > 0 ? Math.min(size, READ_BYTES) : READ_BYTES;
  const buffers = [Buffer.allocUnsafeSlow(capacity), Buffer.allocUnsafeSlow(capacity)];
  const handle = await open(path);
  try {
    let ahead = handle.read(buffers[0], 0, capacity);
    for (let turn = 1; ; turn ^= 1) {
      const { buffer, bytesRead } = await ahead;
      if (bytesRead === 0) return;
      (ahead = handle.read(buffers[turn], 0, capacity)).catch(() => {});
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    // Closing waits for a read that is under way.
    await handle.close();
  }
}

export const localReader: StorageReader = {
  async list(pattern) {
    const named = await describe(pattern);
    if (named === 'folder') throw folderFailure(pattern);
    if (named) return [named];
    const files = new Map<string, StoredFile>();
    for await (const path of walk('', pattern.split('/'))) {
      const file = await describe(path);
      if (typeof file === 'object') files.set(path, file);
    }
    return [...files.values()];
  },
  async *bytes(file) {
    await verify(file);
    try {
      yield* piecesOf(file);
    } catch (error) {
      throw unreadable(file.path, error);
    }
    await verify(file);
  },
  verify,
};
