import type { Engine } from '../api/engine.js';
import { encoder, valueChecks } from './encoder.js';
import { comparisons, merging } from './merging.js';
import { origins } from './origins.js';
import { dialect } from './sql.js';

// The driver is loaded on demand, because a lane that only encodes rows for DuckDB does not need it.
const driven = (): Promise<typeof import('./open.js')> => import('./open.js');

export const engine: Engine = {
  dialect: { ...dialect, comparisons, merging, origins },
  encoder,
  valueChecks,
  schemas: async () => (await import('./schemas.js')).schemas,
  lockFiles: async (...args) => (await driven()).reserve(...args),
  openSource: async (...args) => (await driven()).openSource(...args),
  openTarget: async (...args) => (await driven()).openTarget(...args),
  openReadBack: async (...args) => (await driven()).openReadBack(...args),
  openScript: async (...args) => (await driven()).openScript(...args),
};
