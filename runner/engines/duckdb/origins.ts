import { realpath } from 'node:fs/promises';
import { baseOrigins } from '../../sql/index.js';
import type { Origins } from '../api/index.js';
import { IN_MEMORY } from './in-memory.js';

export const origins: Origins = {
  ...baseOrigins,
  // An in-memory database resolves paths from the working directory, so that directory identifies it.
  server: (_, { location = IN_MEMORY }) => realpath(location === IN_MEMORY ? '.' : location),
  isLocal: true,
};
