import {
  chooses,
  harmless,
  harmlessIf,
  holdingPairs,
  keeps,
  OFF,
  refuses,
  type Rule,
  SERVER_RULES,
  sets,
  type Settings,
  SOCKET_RULE,
  SSL_ACCEPT_RULE,
} from '../../connection/index.js';

const NO_KERBEROS = 'rowferry has no Kerberos. Use TLS and a password.';
const LOGIN_METHODS = /^(!?(password|md5|gss|sspi|scram-sha-256|oauth|none)(,|$))+$/;

const sessionOn = (targetsessionattrs: string): Settings => ({ extras: { targetsessionattrs } });

/** The connection parameters of libpq, Npgsql and the JDBC driver, and those that Prisma and hosted services add. */
export const parameters: Rule[] = [
  SOCKET_RULE,
  SSL_ACCEPT_RULE,
  keeps('hostaddr'),
  keeps('service'),
  keeps('passfile'),
  sets('searchPath', 'currentSchema, search_path'),
  // Prisma's parameter is one name in its exact letter case.
  { names: 'schema', read: (name) => ({ searchPath: `"${name.replaceAll('"', '""')}"` }) },
  holdingPairs(sets('options', 'options')),
  keeps('timezone'),
  keeps('datestyle'),
  keeps('client_encoding, encoding, charset'),
  keeps('channel_binding', 'disable, prefer, require'),
  keeps(
    'target_session_attrs, Target Session Attributes',
    'any, read-write, read-only, primary, standby, prefer-primary, prefer-standby',
  ),
  {
    names: 'require_auth',
    read: (methods) =>
      LOGIN_METHODS.test(methods) ? { extras: { requireauth: methods } } : 'takes methods such as scram-sha-256.',
  },
  keeps('sslnegotiation', 'postgres, direct'),
  keeps('ssl_min_protocol_version', 'TLSv1, TLSv1.1, TLSv1.2, TLSv1.3'),
  keeps('ssl_max_protocol_version', 'TLSv1.2, TLSv1.3'),
  holdingPairs(sets('crl', 'sslcrl')),
  { names: 'sslfactory', read: (name) => (name.endsWith('.NonValidatingFactory') ? { trustCertificate: 'true' } : {}) },
  harmlessIf(/^(disable|prefer)$/i, 'gssencmode, GSS Encryption Mode', NO_KERBEROS),
  harmlessIf(/^allow$/, 'sslcertmode'),
  harmlessIf(/^(disable|false)$/i, 'load_balance_hosts', 'Give one host.'),
  chooses('targetServerType', {
    any: {},
    primary: sessionOn('primary'),
    master: sessionOn('primary'),
    secondary: sessionOn('standby'),
    slave: sessionOn('standby'),
    // There is only one host to prefer.
    preferPrimary: {},
    preferSecondary: {},
    preferSlave: {},
  }),
  harmlessIf(OFF, 'replication, Check Certificate Revocation'),
  refuses('sslcrldir', 'Put the revocation lists into one file, and name it with sslcrl.'),
  refuses('requirepeer'),
  harmless('krbsrvname, Kerberos Service Name, gsslib, gssdelegation, Include Realm, Integrated Security'),
  harmless('sslsni, sslcompression, uselibpqcompat, min_protocol_version, max_protocol_version'),
  harmless('pgbouncer, supa, pool_mode, pool_max_conns, statement_cache_size, prepareThreshold, reWriteBatchedInserts'),
  harmless('statement_timeout, idle_in_transaction_session_timeout, defaultRowFetchSize, stringtype'),
  harmless('Include Error Detail, Log Parameters, No Reset On Close, Max Auto Prepare, Auto Prepare Min Usages'),
  harmless('Multiplexing, Server Compatibility Mode, Internal Command Timeout, Convert Infinity DateTime'),
  harmless('Socket Receive Buffer Size, Socket Send Buffer Size, Load Table Composites, Array Nullability Mode'),
  harmless('workaround, lock_timeout, useUnicode, assumeMinServerVersion, hostRecheckSeconds, cancelSignalTimeout'),
  harmless('pool_min_conns, pool_max_conn_lifetime, pool_max_conn_idle_time, pool_health_check_period'),
  // These choose how a driver sends statements and fetches rows, and what it logs.
  harmless('preferQueryMode, default_query_exec_mode, binary_parameters, prepared_statements, prepare'),
  harmless('binaryTransfer, binaryTransferEnable, binaryTransferDisable, disable_prepared_binary_result'),
  harmless('preparedStatementCacheQueries, preparedStatementCacheSizeMiB, statement_cache_capacity'),
  harmless('adaptiveFetch, adaptiveFetchMinimum, adaptiveFetchMaximum, maxResultBuffer, autosave, cleanupSavepoints'),
  harmless('databaseMetadataCacheFields, databaseMetadataCacheFieldsMiB, disableColumnSanitiser, allowEncodingChanges'),
  harmless('loggerLevel, loggerFile, logUnclosedConnections, logServerErrorDetail'),
  harmless('tcpNoDelay, sendBufferSize, receiveBufferSize, sslResponseTimeout'),
  ...SERVER_RULES,
];
