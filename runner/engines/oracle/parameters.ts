import {
  harmless,
  harmlessIf,
  holdingPairs,
  keeps,
  OFF,
  refuses,
  type Rule,
  SCHEMA_NAMES,
  SERVER_RULES,
  sets,
  type Settings,
} from '../../connection/index.js';

const PROTOCOLS: Record<string, Settings | undefined> = {
  tcp: { tlsSwitch: 'off', extras: { protocol: 'tcp' } },
  tcps: { extras: { protocol: 'tcps' } },
};

/** The connection parameters of Easy Connect and ODP.NET. */
export const parameters: Rule[] = [
  { names: 'protocol', read: (value) => PROTOCOLS[value.toLowerCase()] ?? 'takes tcp or tcps.' },
  keeps('sid'),
  keeps('service_name'),
  keeps('instance_name'),
  keeps('server_type'),
  keeps('tns_admin, config_dir'),
  keeps('wallet_location, my_wallet_directory'),
  keeps('wallet_password'),
  holdingPairs(keeps('ssl_server_cert_dn')),
  keeps('ssl_server_dn_match', 'true, false, yes, no, on, off, 1, 0'),
  keeps('sdu'),
  keeps('https_proxy'),
  keeps('https_proxy_port'),
  sets('searchPath', SCHEMA_NAMES),
  refuses('DBA Privilege, internal_logon', 'Use an ordinary account.'),
  refuses('Proxy User Id, Proxy Password', 'Give the user as proxy[user].'),
  harmlessIf(/^(no|false)$/i, 'Integrated Security'),
  harmlessIf(OFF, 'source_route'),
  harmless('retry_count, retry_delay, transport_connect_timeout, expire_time, failover, load_balance, enable'),
  harmless(
    'recv_buf_size, send_buf_size, Incr Pool Size, Decr Pool Size, Validate Connection, HA Events, Load Balancing',
  ),
  harmless(
    'Statement Cache Size, Statement Cache Purge, Self Tuning, Metadata Pooling, Promotable Transaction, Unicode',
  ),
  ...SERVER_RULES,
];
