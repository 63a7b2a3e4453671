import type { ConnectionFlags, Side } from '../job/index.js';
import type { Defaults } from './client-defaults.js';
import type { Settings } from './connection-string.js';
import type { Endpoint } from './endpoint.js';
import type { Rule } from './parameters.js';

/** How users name one kind of server, and how its addresses are read. */
export interface ServerKind {
  name: string;
  title: string;
  defaultPort: number;
  /** URL schemes and FastTransfer's connection types. Messages suggest the first. */
  spellings: string[];
  /** Takes apart an address that has more forms than `host:port`. */
  readServer?: (server: string, side: Side) => Settings;
  /**
   * For a server whose addresses are not a host and a port. This sees the flags before they are parsed. If they name
   * this kind of server, it returns settings with a `scheme` and a `location`.
   */
  claim?: (flags: ConnectionFlags, side: Side) => Settings | undefined;
  /** The parameters that its addresses may have. Any other is refused. */
  parameters?: Rule[];
  /** What its own clients would take from variables and files, given what the address and the flags say. */
  defaults?: (typed: Settings) => Defaults[];
  /** Settles what depends on several settings at once, such as a port that follows from the TLS mode. */
  complete?: (endpoint: Endpoint) => Endpoint;
}
