import type { Defaults } from '../../connection/client-defaults.js';
import type { Settings } from '../../connection/connection-string.js';
import type { Endpoint } from '../../connection/endpoint.js';
import type { Rule } from '../../connection/parameters.js';
import type { ConnectionFlags, Side } from '../../job/common.js';
import type { Engine } from './engine.js';

export interface EngineEntry {
  name: string;
  title: string;
  defaultPort: number;
  /** URL schemes and FastTransfer's connection types. */
  spellings: string[];
  /** Takes apart an address that has more forms than `host:port`. */
  readServer?: (server: string, side: Side) => Settings;
  /**
   * For an engine whose addresses are not a host and a port. It sees the flags before anything else does, and gives
   * settings with a `scheme` and a `location` if they are its own.
   */
  claim?: (flags: ConnectionFlags, side: Side) => Settings | undefined;
  /** The parameters that its addresses may have. Any other is refused. */
  parameters?: Rule[];
  /** What its own clients would take from variables and files, given what the address and the flags say. */
  defaults?: (typed: Settings) => Defaults[];
  /** Settles what depends on several settings at once, such as a port on the TLS mode. */
  complete?: (endpoint: Endpoint) => Endpoint;
  /** Drivers load only when used. */
  load(): Promise<{ engine: Engine }>;
}
