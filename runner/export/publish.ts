import { randomUUID } from 'node:crypto';
import { Failure } from '../errors.js';
import type { Log } from '../log/index.js';
import { inTargetFile, type PendingFile, type StorageWriter } from '../storage/index.js';
import type { Coverage } from './coverage.js';
import { type PlannedFile, settleEarlier } from './earlier-parts.js';
import { readManifest, writeManifest } from './manifest.js';
import { type FileNames, folded } from './names.js';

const NAMES_LOGGED = 5;

export interface Output extends PlannedFile {
  file: PendingFile;
}

/** Puts the files in place, and then removes those that they make stale. Gives the names that it put in place. */
export async function publishFiles(
  storage: StorageWriter,
  names: FileNames,
  coverage: Coverage,
  outputs: Output[],
  log: Log,
): Promise<string[]> {
  const { hasManifest, written, kept, stale, origin } = await settleEarlier(storage, names, coverage, outputs);
  const parts = [...written, ...kept];
  const needsManifest = origin.split !== undefined || parts.some((name) => name !== names.template);
  // On a file system that ignores letter case, removing an old name after publishing could remove a new file.
  const taken = new Set(written.map(folded));
  const lookalikes = new Set(stale.filter((name) => taken.has(folded(name))));
  const publisher = randomUUID();

  if (needsManifest || hasManifest)
    await writeManifest(storage, names, { ...origin, publisher, parts: [...parts, ...stale] });
  for (const name of lookalikes) await storage.remove(name);
  for (const { name, file } of outputs) if (taken.has(folded(name))) await file.publish();
  for (const name of stale) if (!lookalikes.has(name)) await storage.remove(name);
  if (needsManifest) {
    // A storage such as S3 has no locks, so a concurrent run shows only by having overwritten the manifest.
    const current = await readManifest(storage, names);
    if (!current)
      log.warn(`The account may not read ${storage.locate(names.manifest)}, so any parts of an earlier run were left`);
    else if (current.publisher !== publisher)
      throw new Failure(
        'TARGET_CHANGED',
        `Another export published ${storage.locate(names.template)} at the same time, so the parts may be a mix of both. Let it finish, and run this one again.`,
        inTargetFile(storage.locate(names.template)),
      );
    await writeManifest(storage, names, { ...origin, parts });
  } else if (hasManifest) {
    await storage.remove(names.manifest);
  }

  for (const name of stale.slice(0, NAMES_LOGGED)) log.info(`Removed : ${storage.locate(name)}`);
  if (stale.length > NAMES_LOGGED) log.info(`Removed : ${stale.length - NAMES_LOGGED} more of the earlier parts`);
  if (kept.length > 0) log.info(`Kept : ${kept.length} of the earlier parts. --earlierparts remove would remove them`);
  return written;
}
