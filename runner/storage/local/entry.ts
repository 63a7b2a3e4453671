import type { StorageEntry } from '../entry.js';

export const entry: StorageEntry = {
  secretVariables: [],
  openReader: async () => (await import('./reader.js')).localReader,
  openWriter: async (directory, { lockMs }, run) =>
    new (await import('./writer.js')).LocalWriter(directory, lockMs, run),
};
