import type { Engine } from '../api/index.js';
import { encoder, valueChecks } from './encoder.js';
import { ClickhouseReadBack } from './read-back.js';
import { ClickhouseScriptRunner } from './script.js';
import { ClickhouseSession } from './session.js';
import { ClickhouseSource } from './source.js';
import { dialect } from './sql.js';
import { ClickhouseTarget } from './target.js';

export const engine: Engine = {
  dialect,
  encoder,
  valueChecks,
  openSource: async (endpoint, run) => new ClickhouseSource(await ClickhouseSession.open(endpoint, run, 'read')),
  openTarget: async (endpoint, run) => new ClickhouseTarget(await ClickhouseSession.open(endpoint, run, 'write')),
  openReadBack: async (endpoint, run) => new ClickhouseReadBack(await ClickhouseSession.open(endpoint, run, 'read')),
  openScript: async (endpoint, run) =>
    new ClickhouseScriptRunner(await ClickhouseSession.open(endpoint, run, 'script')),
};
