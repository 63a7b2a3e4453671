import type { Engine } from '../api/index.js';
import { bucketing } from './bucketing.js';
import { encoder } from './encoder.js';
import { comparisons, merging } from './merging.js';
import { origins } from './origins.js';
import { PostgresReadBack } from './read-back.js';
import { PostgresScriptRunner } from './script.js';
import { PostgresSession } from './session.js';
import { PostgresSource } from './source.js';
import { dialect } from './sql.js';
import { ctid, partitions } from './storage.js';
import { PostgresTarget } from './target.js';

export const engine: Engine = {
  dialect: {
    ...dialect,
    physical: ctid,
    partitions,
    bucketing,
    comparisons,
    merging,
    origins,
    passingCodes: ['40001', '40P01'],
    readOnlyCodes: ['25006'],
  },
  encoder,
  applying: async () => (await import('./applying.js')).applying,
  schemas: async () => (await import('./schemas.js')).schemas,
  openLog: async (endpoint, pipeline, run) => (await import('./log/change-log.js')).openLog(endpoint, pipeline, run),
  openSource: async (endpoint, run, spares) => new PostgresSource(await PostgresSession.open(endpoint, run, spares)),
  openTarget: async (endpoint, run, spares) => new PostgresTarget(await PostgresSession.open(endpoint, run, spares)),
  openScript: async (endpoint, run) => new PostgresScriptRunner(await PostgresSession.open(endpoint, run)),
  openReadBack: async (endpoint, run) => new PostgresReadBack(await PostgresSession.open(endpoint, run)),
};
