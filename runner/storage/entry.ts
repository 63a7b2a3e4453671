import type { StorageFlags } from '../job/index.js';
import type { StorageReader } from './reader.js';
import type { StorageWriter } from './writer.js';

export interface StorageSettings {
  flags: StorageFlags;
  stallMs: number;
  lockMs: number;
}

/** One kind of storage. An entry imports its reader and its writer on demand, so that an SDK loads only when used. */
export interface StorageEntry {
  /** The environment variables whose values the log must mask. */
  secretVariables: string[];
  /** Opens the storage that holds `pattern`. It fails if the address holds credentials, which the log would show. */
  openReader(pattern: string, settings: StorageSettings, run: AbortController): Promise<StorageReader>;
  openWriter(directory: string, settings: StorageSettings, run: AbortController): Promise<StorageWriter>;
}
