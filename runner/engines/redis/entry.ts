import { fromVariables, harmless, SERVER_RULES, sets, SOCKET_RULE, TRUSTS } from '../../connection/index.js';
import type { RowSinkEntry } from '../api/index.js';
import { requiringTls } from '../key-value/tls.js';

export const entry: RowSinkEntry = {
  name: 'redis',
  title: 'Redis',
  defaultPort: 6379,
  spellings: ['redis', 'rediss'],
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
  complete: (endpoint) => (endpoint.spelling === 'rediss' ? requiringTls(endpoint) : endpoint),
  whyUnsupported(scheme) {
    const variant = /cluster|sentinel/.exec(scheme)?.[0];
    const title = variant === 'cluster' ? 'Redis Cluster' : 'Redis Sentinel';
    return variant && `${title} is not supported. Give a single primary as redis:// or rediss://.`;
  },
  loadRowSink: () => import('./sink.js'),
};
