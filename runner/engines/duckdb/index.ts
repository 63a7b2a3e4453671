import type { Engine } from '../api/index.js';
import { encoder, valueChecks } from './encoder.js';
import { comparisons, merging } from './merging.js';
import { origins } from './origins.js';
import { dialect } from './sql.js';

// The driver is loaded on demand, because a lane that only encodes rows for DuckDB does not need it.
const withDriver = (): Promise<typeof import('./open.js')> => import('./open.js');

export const engine: Engine = {
  dialect: { ...dialect, comparisons, merging, origins },
  encoder,
  valueChecks,
  schemas: async () => (await import('./schemas.js')).schemas,
  lockFiles: async (...args) => (await withDriver()).lockFiles(...args),
  openSource: async (endpoint, run) => (await withDriver()).openSource(endpoint, run),
  openTarget: async (endpoint, run) => (await withDriver()).openTarget(endpoint, run),
  openReadBack: async (...args) => (await withDriver()).openReadBack(...args),
  openScript: async (...args) => (await withDriver()).openScript(...args),
};
