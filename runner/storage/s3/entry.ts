import type { StorageEntry } from '../entry.js';

export const entry: StorageEntry = {
  secretVariables: ['AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'],
  openReader: async (pattern, settings, run) =>
    new (await import('./reader.js')).S3Reader(pattern, settings, run.signal),
  openWriter: async (directory, settings, run) => new (await import('./writer.js')).S3Writer(directory, settings, run),
};
