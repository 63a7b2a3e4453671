import { type Endpoint, forHost, fromVariables } from '../../connection/index.js';
import { Failure } from '../../errors.js';
import type { EngineEntry } from '../api/index.js';
import { parameters } from './parameters.js';

const PLAIN_PORT = 8123;
const SECURE_PORT = 8443;

function asksForTls({ extras: { protocol, secure } }: Endpoint): boolean | undefined {
  if (protocol === 'http') return false;
  return secure === 'true' ? true : undefined;
}

/** HTTP and HTTPS have a port each, so the port and the TLS mode follow from one another. */
function complete(endpoint: Endpoint): Endpoint {
  if (endpoint.host.startsWith('/'))
    throw new Failure('CONFIGURATION', `ClickHouse has no sockets. Give the ${endpoint.side}'s host and HTTP port.`, {
      side: endpoint.side,
    });
  const asked = asksForTls(endpoint);
  let { mode } = endpoint.tls;
  if (asked === false) mode = 'off';
  else if (asked && (mode === 'off' || mode === 'offered')) mode = 'verify';
  const port = endpoint.portGiven ? endpoint.port : mode === 'off' || mode === 'offered' ? PLAIN_PORT : SECURE_PORT;
  return {
    ...endpoint,
    port,
    tls: { ...endpoint.tls, mode: mode === 'offered' && port === PLAIN_PORT ? 'off' : mode },
  };
}

export const entry: EngineEntry = {
  name: 'clickhouse',
  title: 'ClickHouse',
  defaultPort: PLAIN_PORT,
  spellings: ['clickhouse', 'clickhousebulk'],
  parameters,
  defaults: ({ host }) =>
    forHost(
      host,
      process.env.CLICKHOUSE_HOST,
      fromVariables({ CLICKHOUSE_USER: 'user', CLICKHOUSE_PASSWORD: 'password' }),
    ),
  complete,
  load: () => import('./index.js'),
};
