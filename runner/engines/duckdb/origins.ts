import { realpath } from 'node:fs/promises';
import type { Origins } from '../api/origins.js';
import { IN_MEMORY } from './in-memory.js';

export const origins: Origins = {
  // A database in memory reads files by their paths from the working directory.
  server: (_, { location }) => realpath(location === IN_MEMORY ? '.' : location!),
  isLocal: true,
};
