import type { FileReading, Side } from '../job/index.js';
import type { Tls } from './tls.js';

export interface KnownServer {
  name: string;
  title: string;
  defaultPort: number;
  scheme: string;
}

/** Everything needed to open a session. */
export interface Endpoint {
  side: Side;
  engine: string;
  /** The connection type or the scheme that the user wrote, in lower case. */
  spelling: string;
  /** The kinds of server that the user could have named, for advice when the port or the scheme looks wrong. */
  knownServers?: KnownServer[];
  /** A name, an address, or the path of a socket. */
  host: string;
  port: number;
  /** A path or an ODBC data source, for an engine that has no host and port. Messages show it in their place. */
  location?: string;
  /** The user gave the port, which is otherwise the engine's usual one. */
  portGiven: boolean;
  /** Log in as the operating system's user. */
  trusted: boolean;
  /** The settings that only this engine knows, by their names in lower case without spaces. */
  extras: Record<string, string>;
  /** The variables and files that supplied something which the address and the flags left open. */
  defaultsFrom?: string[];
  /** The variables and files that were left out, wholly or in part, because they belong to another host. */
  passedOver?: string[];
  /** Names from the address that a password may have run into. A failure to connect does not show them. */
  doubtfulNames?: string[];
  user?: string;
  password?: string;
  database?: string;
  searchPath?: string;
  /** Server options for the start of the session, in the engine's own syntax. */
  options?: string;
  tls: Tls;
  lockMs: number;
  stallMs: number;
  /** Read the rows that row security leaves visible, instead of failing. */
  visibleRowsOnly?: boolean;
  /** The user's own SQL for this source may call functions. */
  callsFunctions?: boolean;
  /** How to read a source that is files. */
  reading?: FileReading;
  /** The session runs users' own statements, several at once. */
  runsScripts?: boolean;
}

export function addressOf({ host, port, location, portGiven, extras }: Endpoint): string {
  if (location !== undefined) return location;
  if (extras.instancename && !portGiven) return `${host}\\${extras.instancename}`;
  return host.startsWith('/') ? host : host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}
