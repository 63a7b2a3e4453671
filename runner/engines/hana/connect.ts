import { isIP } from 'node:net';
import {
  type Attempt,
  connect,
  type ConnectProblem,
  type Endpoint,
  missingLogin,
  tlsOptions,
} from '../../connection/index.js';
import { messageOf } from '../../errors.js';
import { type Client, loadDriver, promised } from './driver-hook.js';
import { HanaDriver, isServerError } from './driver.js';

/** Lower data format levels send a decimal with at most 34 digits, and a boolean as a number. */
const DATA_FORMAT = 8;
/** Apart from its large objects, a row must fit into one packet. */
const LARGEST_PACKET = 64 * 1024 * 1024;
const LOGIN_REFUSED = [10, 414, 415, 416, 663];
const NO_HANDSHAKE = /before secure TLS|wrong version number|packet length too long|ECONNRESET|EPROTO/;

function tlsSettings({ host, tls }: Endpoint): object {
  return {
    useTLS: true,
    ...tlsOptions(tls),
    // By default the driver adds its own certificate authorities to those that the user gave.
    ...(tls.ca && { sslHanaCloudCertificates: false }),
    ...(isIP(host) && { servername: '' }),
  };
}

function classify(error: unknown): ConnectProblem | undefined {
  if (isServerError(error)) return LOGIN_REFUSED.includes(error.code) ? 'login' : 'refused';
  return NO_HANDSHAKE.test(messageOf(error)) ? 'no-tls' : undefined;
}

export async function openDriver(endpoint: Endpoint, signal: AbortSignal): Promise<HanaDriver> {
  const createClient = loadDriver();
  const { host, port, user, password, database } = endpoint;
  if (!user || !password) throw missingLogin(endpoint);
  const attempt = (_: Endpoint, encrypted: boolean): Attempt<Client> => {
    const cancelled = new AbortController();
    const client = createClient({
      host,
      port,
      user,
      password,
      databaseName: database,
      ...(encrypted && tlsSettings(endpoint)),
      // The driver passes its settings to each socket that it opens, so this signal cancels the connection attempt.
      signal: cancelled.signal,
      tcpKeepAliveIdle: 30,
      dataFormatSupport: DATA_FORMAT,
      packetSizeLimit: LARGEST_PACKET,
      rowsAsArray: true,
      'SESSIONVARIABLE:APPLICATION': 'rowferry',
    });
    client.on('error', () => {});
    const connected = promised<void>((done) => client.connect(done)).then(() => client);
    return { connected, cancel: () => cancelled.abort() };
  };
  return new HanaDriver(await connect({ attempt, classify }, endpoint, signal));
}
