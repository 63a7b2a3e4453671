import type { Access } from '../engines/endpoint.js';
import type { Source, Target } from '../engines/engine.js';
import { loadEngine } from '../engines/registry.js';
import type { End } from './plan.js';
import type { Scope } from './scope.js';

/* One connection for the life of a scope. Either side's database may be opened in either way. */

export async function openReadable(access: Access, scope: Scope): Promise<End<Source>> {
  const engine = await loadEngine(access.engine);
  return { access, dialect: engine.dialect, session: await scope.own(engine.openSource(access, scope.run)) };
}

export async function openWritable(access: Access, scope: Scope): Promise<End<Target>> {
  const engine = await loadEngine(access.engine);
  return { access, dialect: engine.dialect, session: await scope.own(engine.openTarget(access, scope.run)) };
}

export interface Ends {
  source: Access;
  target: Access;
}

export async function connectEnds(ends: Ends, scope: Scope): Promise<{ source: End<Source>; target: End<Target> }> {
  const [source, target] = await Promise.all([openReadable(ends.source, scope), openWritable(ends.target, scope)]);
  return { source, target };
}
