import { Failure } from '../../errors.js';
import { forHost, fromVariables } from '../client-defaults.js';
import type { Access } from '../endpoint.js';
import type { EngineEntry } from '../registry.js';
import { parameters } from './parameters.js';

const PLAIN_PORT = 8123;
const SECURE_PORT = 8443;

function asksForTls({ extras: { protocol, secure } }: Access): boolean | undefined {
  if (protocol === 'http') return false;
  return secure === 'true' ? true : undefined;
}

/** HTTP and HTTPS have a port each, so the port and the TLS mode follow from one another. */
function complete(access: Access): Access {
  if (access.host.startsWith('/'))
    throw new Failure('CONFIGURATION', `ClickHouse has no sockets. Give the ${access.side}'s host and HTTP port.`);
  const asked = asksForTls(access);
  let { mode } = access.tls;
  if (asked === false) mode = 'off';
  else if (asked && (mode === 'off' || mode === 'offered')) mode = 'verify';
  const port = access.portGiven ? access.port : mode === 'off' || mode === 'offered' ? PLAIN_PORT : SECURE_PORT;
  return { ...access, port, tls: { ...access.tls, mode: mode === 'offered' && port === PLAIN_PORT ? 'off' : mode } };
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
