import type { Endpoint } from '../../connection/endpoint.js';
import type { Engine } from '../api/engine.js';
import { encoderOf } from './encoder.js';
import type { Connect, Product } from './product.js';
import { PlainReadBack } from './read-back.js';
import { PlainScriptRunner } from './script.js';
import { PlainSession } from './session.js';
import { PlainSource } from './source.js';
import { PlainTarget } from './target.js';

export function plainEngine(product: Product, connect: Connect): Engine {
  const open = (endpoint: Endpoint, run: AbortController): Promise<PlainSession> =>
    PlainSession.open(product, connect, endpoint, run);
  return {
    dialect: product.dialect,
    encoder: (_, columns) => encoderOf(product, columns),
    valueChecks: product.fit,
    openSource: async (endpoint, run) => new PlainSource(await open(endpoint, run)),
    openTarget: async (endpoint, run) => new PlainTarget(await open(endpoint, run)),
    openScript: async (endpoint, run) => new PlainScriptRunner(await open(endpoint, run)),
    openReadBack: async (endpoint, run) => new PlainReadBack(await open(endpoint, run)),
  };
}
