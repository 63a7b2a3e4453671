import type { ServerKind } from '../../connection/server-kind.js';
import type { Engine } from './engine.js';

/** An engine's line in the registry. It imports no driver, so that drivers load only when used. */
export interface EngineEntry extends ServerKind {
  load(): Promise<{ engine: Engine }>;
}
