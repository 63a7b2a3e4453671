import { fromVariables } from '../../connection/client-defaults.js';
import type { Endpoint } from '../../connection/endpoint.js';
import { harmless, SERVER_RULES, sets, SOCKET_RULE, switches, TRUSTS } from '../../connection/parameters.js';
import type { EngineEntry } from '../../engines/api/entry.js';
import { Failure } from '../../errors.js';

type Addressing = Pick<EngineEntry, 'parameters' | 'defaults' | 'complete'>;

export const REDIS_ADDRESSES: Addressing = {
  parameters: [
    SOCKET_RULE,
    sets('ca', 'ssl_ca_certs'),
    {
      names: 'ssl_cert_reqs',
      read: (value) => (/^(cert_)?none$/i.test(value) ? TRUSTS : { tlsSwitch: 'verify' }),
    },
    harmless('protocol, family, abortConnect, socket_connect_timeout, health_check_interval, decode_responses'),
    ...SERVER_RULES,
  ],
  defaults: () => fromVariables({ REDISCLI_AUTH: 'password' }),
};

function requirePlainAddress(endpoint: Endpoint): Endpoint {
  const { database, spelling, tls } = endpoint;
  if (database !== undefined) {
    throw new Failure(
      'CONFIGURATION',
      "The target's URL has a path or a database, which OpenSearch does not have. Remove it. --targetschema starts the indexes' names.",
    );
  }
  if (spelling.endsWith('+http') && tls.inString && tls.mode !== 'off' && tls.mode !== 'offered')
    throw new Failure(
      'CONFIGURATION',
      `The target's parameters ask for TLS, and ${spelling}:// turns it off. Keep one.`,
    );
  return endpoint;
}

export const OPENSEARCH_ADDRESSES: Addressing = {
  parameters: [switches('verify_certs', {}, TRUSTS), ...SERVER_RULES],
  complete: requirePlainAddress,
};
