/* Connection settings, TLS, and the session that wraps every driver. */

export { type Defaults, forHost, fromVariables, namesAnother, passOver, valueIn } from './client-defaults.js';
export { ConnectFailure, type ConnectProblem, missingLogin, wayToTls } from './connect-failure.js';
export { type Attempt, connect, type Connector, ConnectTimeout, connectTimeoutOf } from './connect.js';
export {
  doubtingAfterSecrets,
  parseConnectionString,
  parseQuery,
  type Settings,
  splitServer,
} from './connection-string.js';
export type { Connection } from './connection.js';
export { addressOf, type Endpoint } from './endpoint.js';
export { readIfPresent, readSections, sectionsIn } from './ini-file.js';
export {
  chooses,
  harmless,
  harmlessIf,
  holdingPairs,
  keeps,
  keyOf,
  LOGIN_RULES,
  OFF,
  readOnlyIf,
  readParameters,
  refuses,
  type Rule,
  ruleFor,
  SCHEMA_NAMES,
  SERVER_RULES,
  sets,
  SOCKET_RULE,
  SSL_ACCEPT_RULE,
  switches,
  TLS_RULES,
  TRUSTS,
  TUNING_RULES,
  unknownParameter,
  VERIFIES,
} from './parameters.js';
export { resolveAmong } from './resolve.js';
export { type Outcome, Rounds } from './rounds.js';
export type { ServerKind } from './server-kind.js';
export { SessionConnection } from './session-connection.js';
export { type Link, LOCK_ADVICE, ReportedRefusal, type Result, Session } from './session.js';
export { Spares } from './spares.js';
export { isLocal, type Tls, tlsOptions, verifies } from './tls.js';
export { askEach, isAftermath, together } from './together.js';
export { Unavailable } from './unavailable.js';
export { createSocket, isBorrowed, Wire } from './wire.js';
