import type { Engine } from '../api/index.js';
import { comparisons, merging } from './merging.js';
import { origins } from './origins.js';
import { MssqlReadBack } from './read-back.js';
import { MssqlScriptRunner } from './script.js';
import { MssqlSession } from './session.js';
import { MssqlSource } from './source.js';
import { dialect } from './sql.js';
import { partitions, physloc } from './storage.js';
import { MssqlTarget } from './target.js';
import { rowEncoder } from './tds/encoder.js';
import { wireTypeOf } from './types.js';
import { valueChecks } from './value-checks.js';

export const engine: Engine = {
  dialect: {
    ...dialect,
    comparisons,
    physical: physloc,
    partitions,
    merging,
    origins,
    passingCodes: ['1205'],
    readOnlyCodes: ['3906'],
  },
  valueChecks,
  schemas: async () => (await import('./schemas.js')).schemas,
  encoder: (_, columns) => rowEncoder(columns.map(wireTypeOf)),
  openSource: async (endpoint, run) => new MssqlSource(await MssqlSession.open(endpoint, run)),
  openTarget: async (endpoint, run) => new MssqlTarget(await MssqlSession.open(endpoint, run)),
  openScript: async (endpoint, run) => new MssqlScriptRunner(await MssqlSession.open(endpoint, run)),
  openReadBack: async (endpoint, run) => new MssqlReadBack(await MssqlSession.open(endpoint, run)),
};
