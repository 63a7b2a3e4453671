import type { Engine } from '../api/index.js';
import { encoder } from './encoder.js';
import { origins } from './origins.js';
import { OracleReadBack } from './read-back.js';
import { OracleScriptRunner } from './script.js';
import { OracleSession } from './session.js';
import { OracleSource } from './source.js';
import { dialect } from './sql.js';
import { partitions, rowid } from './storage.js';
import { OracleTarget } from './target.js';
import { valueChecks } from './value-checks.js';

export const engine: Engine = {
  dialect: {
    ...dialect,
    physical: rowid,
    partitions,
    origins,
    passingCodes: ['ORA-00060'],
    readOnlyCodes: ['ORA-16000'],
  },
  encoder,
  valueChecks,
  schemas: async () => (await import('./schemas.js')).schemas,
  openSource: async (endpoint, run) => new OracleSource(await OracleSession.open(endpoint, run)),
  openTarget: async (endpoint, run) => new OracleTarget(await OracleSession.open(endpoint, run)),
  openScript: async (endpoint, run) => new OracleScriptRunner(await OracleSession.open(endpoint, run)),
  openReadBack: async (endpoint, run) => new OracleReadBack(await OracleSession.open(endpoint, run)),
};
