import type { Endpoint } from '../../connection/index.js';
import type { Engine } from '../api/index.js';
import type { Connect } from './driver.js';
import { encoderOf } from './encoder.js';
import type { Product } from './product.js';
import { GenericReadBack } from './read-back.js';
import { GenericScriptRunner } from './script.js';
import { GenericSession } from './session.js';
import { GenericSource } from './source.js';
import { GenericTarget } from './target.js';

export function genericEngine(product: Product, connect: Connect): Engine {
  const open = (endpoint: Endpoint, run: AbortController): Promise<GenericSession> =>
    GenericSession.open(product, connect, endpoint, run);
  return {
    dialect: product.dialect,
    encoder: (_, columns) => encoderOf(product, columns),
    valueChecks: product.valueChecks,
    openSource: async (endpoint, run) => new GenericSource(await open(endpoint, run)),
    openTarget: async (endpoint, run) => new GenericTarget(await open(endpoint, run)),
    openScript: async (endpoint, run) => new GenericScriptRunner(await open(endpoint, run)),
    openReadBack: async (endpoint, run) => new GenericReadBack(await open(endpoint, run)),
  };
}
