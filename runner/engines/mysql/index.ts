import type { Engine } from '../api/index.js';
import { bucketing } from './bucketing.js';
import { encoder } from './encoder.js';
import { comparisons, merging } from './merging.js';
import { origins } from './origins.js';
import { MysqlReadBack } from './read-back.js';
import { MysqlScriptRunner } from './script.js';
import { DEADLOCK, MysqlSession } from './session.js';
import { MysqlSource } from './source.js';
import { dialect } from './sql.js';
import { MysqlTarget } from './target.js';

export const engine: Engine = {
  dialect: {
    ...dialect,
    bucketing,
    comparisons,
    merging,
    origins,
    passingCodes: [DEADLOCK],
    readOnlyCodes: ['1290', '1792', '1836'],
  },
  encoder,
  applying: async () => (await import('./applying.js')).applying,
  schemas: async () => (await import('./schemas.js')).schemas,
  openSource: async (endpoint, run, spares) => new MysqlSource(await MysqlSession.open(endpoint, run, spares), run),
  openTarget: async (endpoint, run, spares) => new MysqlTarget(await MysqlSession.open(endpoint, run, spares)),
  openScript: async (endpoint, run) => new MysqlScriptRunner(await MysqlSession.open(endpoint, run)),
  openReadBack: async (endpoint, run) => new MysqlReadBack(await MysqlSession.open(endpoint, run)),
  openLog: async (endpoint, pipeline, run) => (await import('./log/change-log.js')).openLog(endpoint, pipeline, run),
};
