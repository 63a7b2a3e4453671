import { type StorageScheme, storageSchemeOf } from '../job/index.js';
import type { StorageEntry } from './entry.js';
import { entry as local } from './local/entry.js';
import { entry as s3 } from './s3/entry.js';

/** Each kind of storage, under the scheme of its addresses. An address without one of these schemes is a local path. */
const STORAGES: Record<StorageScheme | 'local', StorageEntry> = { local, s3 };

export const storageFor = (address: string): StorageEntry => STORAGES[storageSchemeOf(address) ?? 'local'];

/** Gives the storage credentials that the environment holds, so that the log can mask them. */
export function storageSecrets(): string[] {
  return Object.values(STORAGES).flatMap(({ secretVariables }) =>
    secretVariables.flatMap((name) => process.env[name] ?? []),
  );
}
