import type { Endpoint, ServerKind } from '../../connection/index.js';
import type { Engine } from './engine.js';
import type { RowSource } from './row-source.js';

/** What an engine can do. It has at least one of these roles. */
export interface EngineRoles {
  /** The engine speaks SQL, and so can be a source and a target of any command. */
  engine?: Engine;
  /** The engine has no SQL, but `transfer` and `export` can read a table from it. */
  openRowSource?: (endpoint: Endpoint, run: AbortController) => Promise<RowSource>;
}

/** An engine's line in the registry. It imports no driver, so that drivers load only when used. */
export interface EngineEntry extends ServerKind {
  load(): Promise<EngineRoles>;
}
