import { realpath } from 'node:fs/promises';
import { baseOrigins } from '../../sql/base-dialect.js';
import type { Origins } from '../api/origins.js';
import { IN_MEMORY } from './in-memory.js';

export const origins: Origins = {
  ...baseOrigins,
  // A database in memory reads files by their paths from the working directory.
  server: (_, { location }) => realpath(location === IN_MEMORY ? '.' : location!),
  isLocal: true,
};
