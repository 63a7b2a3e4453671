import { AsyncLocalStorage } from 'node:async_hooks';
import { generateKeyPairSync, X509Certificate } from 'node:crypto';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { connect as connectTls, type DetailedPeerCertificate, rootCertificates } from 'node:tls';
import oracledb from 'oracledb';
import {
  connect,
  type Connector,
  type ConnectProblem,
  connectTimeoutOf,
  type Endpoint,
  missingLogin,
  readIfPresent,
  type Tls,
} from '../../connection/index.js';
import { Failure, messageOf, quoted } from '../../errors.js';

/** The largest packet size that the protocol allows. The server uses the smaller of this and its own limit. */
const PACKET_BYTES = 2 * 1024 * 1024;
const KEEPALIVE_MINUTES = 1;
const NEW_SOCKETS = 'net.client.socket';

const PROBLEMS: [RegExp, ConnectProblem][] = [
  [/^(ORA-(01017|01005|28001)|NJS-116)/, 'login'],
  [/^NJS-51[89]/, 'database'],
  [/^(ORA-|NJS-(511|533))/, 'refused'],
];

/** Returns the driver's message on one line, without its help link and its connection id. */
export function driverMessage(error: unknown): string {
  return messageOf(error)
    .replace(/\nHelp: \S+| ?\(CONNECTION_ID=[^)]*\)/g, '')
    .trim()
    .replace(/\s*\n\s*/g, ' ');
}

function describeAddress({ side, host, port, database, extras }: Endpoint, protocol: string): string {
  const entry = (key: string, value: string | undefined): string => {
    if (value === undefined) return '';
    if (/^[\w.:$#%-]+$/.test(value)) return `(${key}=${value})`;
    throw new Failure(
      'CONFIGURATION',
      `The ${side}'s ${key} holds characters that Oracle Net does not take. Check it.`,
      { side },
    );
  };
  const service = extras.servicename ?? database;
  if (!service && !extras.sid) {
    throw new Failure(
      'CONFIGURATION',
      `${quoted(host)} is not an alias in tnsnames.ora, and no service is named. Write host:port/service, add ` +
        `--${side}database, or set TNS_ADMIN to the folder that defines the alias.`,
      { side },
    );
  }
  const address = entry('PROTOCOL', protocol) + entry('HOST', host) + entry('PORT', String(port));
  const data = [
    extras.sid ? entry('SID', extras.sid) : entry('SERVICE_NAME', service),
    entry('SERVER', extras.servertype),
    entry('INSTANCE_NAME', extras.instancename),
  ];
  return `(DESCRIPTION=(ADDRESS=${address})(CONNECT_DATA=${data.join('')}))`;
}

async function isAlias({ side, host, portGiven, extras }: Endpoint, folder: string | undefined): Promise<boolean> {
  if (portGiven || extras.protocol || !folder) return false;
  const aliases = await oracledb.getNetworkServiceNames(folder).catch((error: unknown) => {
    if (messageOf(error).startsWith('NJS-520')) return [];
    throw new Failure(
      'CONFIGURATION',
      `Cannot read tnsnames.ora in ${quoted(folder)}: ${driverMessage(error)}.`,
      { side },
      { cause: error },
    );
  });
  return aliases.some((alias) => alias.toUpperCase() === host.toUpperCase());
}

/**
 * An alias decides the protocol, so the address's request for TLS would be ignored. The run is refused if no alias in
 * tnsnames.ora can use TLS.
 */
function requireTlsInAliases({ side, tls }: Endpoint, folder: string): void {
  const asks = tls.inString && (tls.mode === 'verify' || tls.mode === 'verify-ca');
  if (!asks || /tcps|ifile/i.test(readIfPresent(join(folder, 'tnsnames.ora')))) return;
  throw new Failure(
    'CONFIGURATION',
    `The ${side}'s address asks for TLS, but its alias in tnsnames.ora has no PROTOCOL=TCPS. Change one of them.`,
    { side },
  );
}

/**
 * The driver takes its certificate, its key and its trusted authorities as one PEM text, and fails without a key. If
 * the user gave none, a key is generated of a type that matches no authority's certificate, so no client certificate is
 * offered.
 */
function walletOf({ ca, cert, key }: Tls): string | undefined {
  if (!ca && !cert) return undefined;
  const anyKey = key ?? generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
  return [cert ?? [], ca ?? rootCertificates, anyKey].flat().join('\n');
}

/**
 * The driver always verifies the server. To trust any server, its certificates are fetched first and then given to the
 * driver as authorities.
 */
function shownCertificates(
  { host, port, tls: { cert, key, passphrase } }: Endpoint,
  signal: AbortSignal,
): Promise<string[]> {
  return new Promise((resolve, reject) => {
    const socket = connectTls({ host, port, cert, key, passphrase, rejectUnauthorized: false }, () => {
      const chain = new Set<DetailedPeerCertificate>();
      for (let link = socket.getPeerCertificate(true); link?.raw && !chain.has(link); link = link.issuerCertificate)
        chain.add(link);
      resolve([...chain].map(({ raw }) => new X509Certificate(raw).toString()));
      socket.destroy();
    });
    socket.on('error', reject);
    signal.addEventListener('abort', () => socket.destroy());
  });
}

interface NetAddress {
  connectString: string;
  configDir?: string;
  /** Absent if a descriptor or an alias decides the protocol. */
  protocol?: string;
}

async function netAddressOf(endpoint: Endpoint): Promise<NetAddress> {
  const { extras, tls } = endpoint;
  const configDir = extras.tnsadmin ?? process.env.TNS_ADMIN;
  if (extras.descriptor) return { connectString: extras.descriptor };
  if (await isAlias(endpoint, configDir)) {
    requireTlsInAliases(endpoint, configDir);
    return { connectString: endpoint.host, configDir };
  }
  // A listener's port either uses TLS or does not. TLS cannot be negotiated, so `offered` means TCP unless there is a
  // wallet.
  const plain = tls.mode === 'off' || (tls.mode === 'offered' && !extras.walletlocation);
  const protocol = extras.protocol?.toUpperCase() ?? (plain ? 'TCP' : 'TCPS');
  return { connectString: describeAddress(endpoint, protocol), protocol };
}

async function attributesOf(
  endpoint: Endpoint,
  netAddress: NetAddress,
  signal: AbortSignal,
): Promise<oracledb.ConnectionAttributes> {
  const { extras, tls, trusted, user, password } = endpoint;
  const takesShown = tls.mode === 'trust' && netAddress.protocol === 'TCPS' && !extras.walletlocation;
  const matchesName = extras.sslserverdnmatch
    ? /^(true|yes|on|1)$/i.test(extras.sslserverdnmatch)
    : tls.mode !== 'trust' && tls.mode !== 'verify-ca';
  const wallet = takesShown ? { ...tls, ca: await shownCertificates(endpoint, signal) } : tls;
  return {
    connectString: netAddress.connectString,
    configDir: netAddress.configDir,
    ...(trusted ? { externalAuth: true } : { user, password }),
    walletLocation: extras.walletlocation,
    walletContent: extras.walletlocation ? undefined : walletOf(wallet),
    walletPassword: extras.walletpassword ?? tls.passphrase,
    // A connect descriptor overrides each of the following settings.
    sslServerDNMatch: matchesName,
    sslServerCertDN: extras.sslservercertdn,
    httpsProxy: extras.httpsproxy,
    httpsProxyPort: extras.httpsproxyport ? Number(extras.httpsproxyport) : undefined,
    sdu: Number(extras.sdu ?? PACKET_BYTES),
    expireTime: KEEPALIVE_MINUTES,
    // The driver's default timer would keep the process alive after our own timeout has passed.
    connectTimeout: Math.ceil(connectTimeoutOf(endpoint) / 1000),
    program: 'rowferry',
  };
}

/**
 * The driver cannot cancel a connection attempt. Node announces each socket that the driver opens, so the attempt is
 * cancelled by destroying those sockets.
 */
async function connectUnlessCancelled(
  attributes: oracledb.ConnectionAttributes,
  signal: AbortSignal,
): Promise<oracledb.Connection> {
  const ours = new AsyncLocalStorage<true>();
  const watch = (message: unknown): void => {
    if (!ours.getStore()) return;
    const { socket } = message as { socket: Socket };
    const end = (): void => void socket.on('error', () => {}).destroy(new Error('cancelled'));
    if (signal.aborted) setImmediate(end);
    else signal.addEventListener('abort', end);
  };
  subscribe(NEW_SOCKETS, watch);
  try {
    return await ours.run(true, () => oracledb.getConnection(attributes));
  } finally {
    unsubscribe(NEW_SOCKETS, watch);
    // An enabled AsyncLocalStorage slows down every promise in the process.
    ours.disable();
  }
}

function advise(said: string, { side }: Endpoint, { protocol }: NetAddress): string | undefined {
  if (said.includes('NJS-533'))
    return 'Use a TCPS listener, or have the server accept native encryption without requiring it.';
  if (said.includes('NJS-116')) return 'This password has only a 10G verifier: set it again on the server.';
  if (!protocol || /^(ORA-|NJS-(51[189]|530))|certificate|ECONNREFUSED/i.test(said)) return undefined;
  const tls =
    protocol === 'TCP'
      ? 'If that port speaks TLS, add protocol=tcps.'
      : `Oracle serves TLS on a port of its own, often 2484. For a port without it, add --${side}tls off.`;
  return `Check the host and port, and that an Oracle listener is running there and reachable from here. ${tls}`;
}

function connectorFor(netAddress: NetAddress): Connector<oracledb.Connection> {
  return {
    attempt(endpoint) {
      const cancelled = new AbortController();
      const connected = attributesOf(endpoint, netAddress, cancelled.signal)
        .then((attributes) => connectUnlessCancelled(attributes, cancelled.signal))
        .catch((error: unknown) => Promise.reject(new Error(driverMessage(error))));
      return { connected, cancel: () => cancelled.abort() };
    },
    classify: (error) => PROBLEMS.find(([code]) => code.test(messageOf(error)))?.[1],
    advise: (error, endpoint) => advise(messageOf(error), endpoint, netAddress),
  };
}

function requireCredentials(endpoint: Endpoint, { protocol }: NetAddress): void {
  const { side, trusted, user, password, tls, extras } = endpoint;
  if (!trusted && (!user || password === undefined)) throw missingLogin(endpoint);
  if (trusted && protocol && !tls.cert && !extras.walletlocation) {
    throw new Failure(
      'CONFIGURATION',
      `The Oracle driver cannot log in as the operating system's user. With --${side}trusted, give a wallet that holds ` +
        `a client certificate (wallet_location); or use --${side}user with a password.`,
      { side },
    );
  }
}

export async function openConnection(endpoint: Endpoint, signal: AbortSignal): Promise<oracledb.Connection> {
  const netAddress = await netAddressOf(endpoint);
  requireCredentials(endpoint, netAddress);
  return connect(connectorFor(netAddress), endpoint, signal);
}
