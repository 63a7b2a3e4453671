import type { Access } from '../endpoint.js';
import type { Engine } from '../engine.js';
import { encoderOf } from './encoder.js';
import type { Connect, Product } from './product.js';
import { PlainReadBack } from './read-back.js';
import { PlainScriptRunner } from './script.js';
import { PlainSession } from './session.js';
import { PlainSource } from './source.js';
import { PlainTarget } from './target.js';

export function plainEngine(product: Product, connect: Connect): Engine {
  const open = (access: Access, run: AbortController): Promise<PlainSession> =>
    PlainSession.open(product, connect, access, run);
  return {
    dialect: product.dialect,
    encoder: (_, columns) => encoderOf(product, columns),
    fit: product.fit,
    openSource: async (access, run) => new PlainSource(await open(access, run)),
    openTarget: async (access, run) => new PlainTarget(await open(access, run)),
    openScript: async (access, run) => new PlainScriptRunner(await open(access, run)),
    openReadBack: async (access, run) => new PlainReadBack(await open(access, run)),
  };
}
