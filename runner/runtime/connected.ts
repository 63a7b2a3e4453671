import type { Connection } from '../connection/connection.js';
import { addressOf, type Endpoint } from '../connection/endpoint.js';
import type { Dialect } from '../engines/api/dialect.js';
import type { Source } from '../engines/api/source.js';
import type { Target } from '../engines/api/target.js';
import { loadEngine } from '../engines/registry.js';
import type { Log } from '../log/log.js';
import type { Scope } from './scope.js';

/* One connection for the life of a scope. Either side's database may be opened in either way. */

export async function openReadable(endpoint: Endpoint, scope: Scope): Promise<Connected<Source>> {
  const engine = await loadEngine(endpoint.engine);
  return { endpoint, dialect: engine.dialect, session: await scope.own(engine.openSource(endpoint, scope.run)) };
}

export async function openWritable(endpoint: Endpoint, scope: Scope): Promise<Connected<Target>> {
  const engine = await loadEngine(endpoint.engine);
  return { endpoint, dialect: engine.dialect, session: await scope.own(engine.openTarget(endpoint, scope.run)) };
}

export interface Endpoints {
  source: Endpoint;
  target: Endpoint;
}

export async function connectEnds(
  ends: Endpoints,
  scope: Scope,
): Promise<{ source: Connected<Source>; target: Connected<Target> }> {
  const [source, target] = await Promise.all([openReadable(ends.source, scope), openWritable(ends.target, scope)]);
  return { source, target };
}

export interface Connected<Session> {
  endpoint: Endpoint;
  dialect: Dialect;
  session: Session;
}

export function reportConnection(log: Log, endpoint: Endpoint, { database, version }: Connection): void {
  const side = endpoint.side === 'source' ? 'Source' : 'Target';
  log.info(
    `${side} Connection : ${endpoint.engine} ${addressOf(endpoint)}, database ${database}, user ${endpoint.user ?? '(default)'}`,
  );
  log.info(`${side} Database Version : ${version}`);
}
