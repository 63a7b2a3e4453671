import {
  harmless,
  harmlessIf,
  holdingPairs,
  refuses,
  type Rule,
  SERVER_RULES,
  sets,
  type Settings,
  SOCKET_RULE,
  SSL_ACCEPT_RULE,
  switches,
  TRUSTS,
  VERIFIES,
} from '../../connection/index.js';

const OWN_SESSION = 'rowferry sets up its sessions itself, in UTC. Remove it.';

function readTlsVersions(versions: string): Settings | string {
  if (/1\.?2/.test(versions)) return {};
  if (/1\.?3/.test(versions)) return { extras: { sslminprotocolversion: 'TLSv1.3' } };
  return 'allows neither TLS 1.2 nor TLS 1.3, which are the versions that rowferry uses. Remove it.';
}

/**
 * The connection parameters of the command-line client, of the drivers for Java, .NET, Go, Python and Node, and of
 * Prisma.
 */
export const parameters: Rule[] = [
  SOCKET_RULE,
  holdingPairs(sets('ca', 'serverSslCert')),
  switches('Encrypt', { tlsSwitch: 'on' }, {}),
  switches('ssl_disabled', { tlsSwitch: 'off' }, {}),
  switches('verifyServerCertificate, ssl-verify-server-cert, ssl_verify_cert', VERIFIES, TRUSTS),
  switches('ssl_verify_identity, ssl_check_hostname', VERIFIES, {}),
  SSL_ACCEPT_RULE,
  { names: 'TLS Version, tlsVersions, enabledTLSProtocols, enabledSslProtocolSuites', read: readTlsVersions },
  harmlessIf(/^(tcp|sockets?|unix(socket)?)$/i, 'protocol, Connection Protocol'),
  harmlessIf(/^'?(utc|[+ ]00:00)'?$/i, 'time_zone', OWN_SESSION),
  harmlessIf(/^false$/i, 'forceConnectionTimeZoneToSession', OWN_SESSION),
  holdingPairs(refuses('sessionVariables, init_command, initSql, sql_mode', OWN_SESSION)),
  // These say how a driver hands values to its program. rowferry reads each value as the server stores it.
  harmless(
    'charset, Character Set, characterEncoding, characterSetResults, useUnicode, collation, connectionCollation',
  ),
  harmless('serverTimezone, connectionTimeZone, timezone, loc, parseTime, useLegacyDatetimeCode, DateTime Kind'),
  harmless(
    'useJDBCCompliantTimezoneShift, dateStrings, zeroDateTimeBehavior, Convert Zero DateTime, Allow Zero DateTime',
  ),
  harmless('tinyInt1isBit, Treat Tiny As Boolean, Guid Format, Old Guids, supportBigNumbers, bigNumberStrings'),
  harmless('allowPublicKeyRetrieval, allowNativePasswords, Allow User Variables, Use Affected Rows, autocommit'),
  harmless('allowMultiQueries, multiStatements, multipleStatements, interpolateParams, rewriteBatchedStatements'),
  harmless(
    'useServerPrepStmts, cachePrepStmts, prepStmtCacheSize, prepStmtCacheSqlLimit, useCursorFetch, Ignore Prepare',
  ),
  harmless(
    'Allow Load Local Infile, allowLocalInfile, local_infile, maxAllowedPacket, Interactive Session, Pipelining',
  ),
  harmless('encoding, useTimezone, preserveInstants, yearIsDateType, decimalNumbers, useOldAliasMetadataBehavior'),
  harmless('nullCatalogMeansCurrent, nullDatabaseMeansCurrent, nullNamePatternMatchesAll, useInformationSchema'),
  harmless('failOverReadOnly, maxReconnects, initialTimeout, autoReconnectForPools, reconnectAtTxEnd, retriesAllDown'),
  harmless('waitForConnections, queueLimit, acquireTimeout, enableKeepAlive, keepAliveInitialDelay, tcpNoDelay'),
  harmless('AllowBatch, defaultFetchSize, useLocalSessionState, useLocalTransactionState, elideSetAutoCommits'),
  harmless('cacheResultSetMetadata, cacheServerConfiguration, cacheCallableStmts, maintainTimeStats, use_pure'),
  // The server chooses the login method, and a missing database fails the login, so neither can go unnoticed.
  harmless('auth_plugin, defaultAuthenticationPlugin, createDatabaseIfNotExist'),
  ...SERVER_RULES,
];
