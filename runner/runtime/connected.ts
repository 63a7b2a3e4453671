import { addressOf, type Connection, type Endpoint, type Spares } from '../connection/index.js';
import type { Dialect, RowSource, Source, Target } from '../engines/api/index.js';
import { loadEngine, loadRoles } from '../engines/index.js';
import type { Log } from '../log/index.js';
import type { Scope } from './scope.js';

/* One connection for the life of a scope. Either side's database may be opened in either way. */

export async function openReadable(endpoint: Endpoint, scope: Scope, spares?: Spares): Promise<Connected<Source>> {
  const engine = await loadEngine(endpoint.engine, 'read');
  return {
    endpoint,
    dialect: engine.dialect,
    session: await scope.own(engine.openSource(endpoint, scope.run, spares)),
  };
}

/** A source without SQL. */
export interface ConnectedRowSource {
  endpoint: Endpoint;
  session: RowSource;
}

export type ConnectedSource = Connected<Source> | ConnectedRowSource;

export const speaksSql = (source: ConnectedSource): source is Connected<Source> => 'dialect' in source;

/** Opens a source of any kind, for a job that only reads one table's rows from it. */
export async function openAnySource(endpoint: Endpoint, scope: Scope, spares?: Spares): Promise<ConnectedSource> {
  const { openRowSource } = await loadRoles(endpoint.engine);
  if (!openRowSource) return openReadable(endpoint, scope, spares);
  return { endpoint, session: await scope.own(openRowSource(endpoint, scope.run)) };
}

export async function openWritable(endpoint: Endpoint, scope: Scope, spares?: Spares): Promise<Connected<Target>> {
  const engine = await loadEngine(endpoint.engine);
  return {
    endpoint,
    dialect: engine.dialect,
    session: await scope.own(engine.openTarget(endpoint, scope.run, spares)),
  };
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

export function reportConnection(
  log: Log,
  endpoint: Endpoint,
  { database, version }: Pick<Connection, 'database' | 'version'>,
): void {
  const side = endpoint.side === 'source' ? 'Source' : 'Target';
  log.info(
    `${side} Connection : ${endpoint.engine} ${addressOf(endpoint)}, database ${database}, user ${endpoint.user ?? '(default)'}`,
  );
  log.info(`${side} Database Version : ${version}`);
}
