import './navigator-polyfill.js';
import type { ConnectionOptions, SecureVersion } from 'node:tls';
import pg from 'pg';
import { type Connector, createSocket, type Endpoint, tlsOptions, wayToTls } from '../../connection/index.js';
import { messageOf } from '../../errors.js';
import { isOpenToOthers, loginName, passwordFileOf } from './defaults.js';
import { failOnUnknownMessages, onLoginStep, socketOf } from './driver-hook.js';

export type Purpose = 'sql' | 'replication';

class PasswordWanted extends Error {}
class OddReply extends Error {}

/** The server was reached, but it does not offer what the address demands or what the driver can do. */
class Unsuitable extends Error {
  constructor(
    message: string,
    readonly advice: string,
  ) {
    super(message);
  }
}

function unsupportedLogin(method: string): Unsuitable {
  return new Unsuitable(
    `the server asks for ${method}, which rowferry does not support`,
    "Have this account admitted by scram-sha-256 or a client certificate in the server's pg_hba.conf, or use one that is.",
  );
}

/** The driver's messages for these errors hide the real cause, so each is replaced with a clearer one. */
const DRIVER_ERRORS: [RegExp, () => Error][] = [
  [/error establishing an SSL connection/, () => new OddReply("the reply is not in PostgreSQL's protocol")],
  [/authenticationOk message type [278]$/, () => unsupportedLogin('a Kerberos (GSSAPI) login')],
  [/authenticationOk message type 9$/, () => unsupportedLogin('a Windows (SSPI) login')],
  [/authenticationOk message type/, () => unsupportedLogin('an unknown kind of login')],
  [/SASL: Only mechanism/, () => unsupportedLogin('a SASL login other than SCRAM, such as OAuth')],
];

/**
 * Returns a function that checks the login so far against `require_auth` and `channel_binding`. That check must pass
 * before a password is sent.
 */
function loginChecker(client: pg.Client, { extras }: Endpoint, encrypted: boolean): (hasEnded: boolean) => void {
  let method = 'none';
  let isBound = false;
  let isProven = false;
  onLoginStep(client, 'CleartextPassword', () => (method = 'password'));
  onLoginStep(client, 'MD5Password', () => (method = 'md5'));
  onLoginStep(client, 'SASL', ({ mechanisms = [] }) => {
    method = 'scram-sha-256';
    isBound = encrypted && mechanisms.includes('SCRAM-SHA-256-PLUS');
  });
  // The driver fails the connection if this last step does not prove that the server knows the password.
  onLoginStep(client, 'SASLFinal', () => (isProven = true));
  return (hasEnded) => {
    const used = method === 'scram-sha-256' && hasEnded && !isProven ? 'none' : method;
    const listed = extras.requireauth?.split(',') ?? [used];
    if (listed[0].startsWith('!') ? listed.includes(`!${used}`) : !listed.includes(used)) {
      const advice = "Change the method in the server's pg_hba.conf, or require_auth.";
      throw new Unsuitable(`the server's login method is ${used}, which require_auth does not allow`, advice);
    }
    if (extras.channelbinding === 'require' && !(used === 'scram-sha-256' && isBound)) {
      const advice = 'It takes TLS and a login by scram-sha-256. Have the server offer both, or remove that setting.';
      throw new Unsuitable('channel_binding is required, and the server does not offer it', advice);
    }
  };
}

async function requireSessionKind(client: pg.Client, wanted = 'any'): Promise<void> {
  if (wanted === 'any' || wanted.startsWith('prefer')) return;
  const text = `SELECT CASE WHEN pg_is_in_recovery() THEN 'standby' ELSE 'primary' END,
    CASE current_setting('transaction_read_only') WHEN 'on' THEN 'read-only' ELSE 'read-write' END`;
  const [kinds] = (await client.query<string[]>({ text, rowMode: 'array' })).rows;
  if (kinds.includes(wanted)) return;
  throw new Unsuitable(
    `target_session_attrs or targetServerType asks for ${wanted}, and the server is a ${kinds[1]} ${kinds[0]}`,
    'Check the host, which may have changed its role in a failover.',
  );
}

function tlsOf({ tls, extras }: Endpoint): ConnectionOptions {
  const { sslminprotocolversion: least, sslmaxprotocolversion: most } = extras;
  return {
    ...tlsOptions(tls),
    ...(least === 'TLSv1.3' && { minVersion: least }),
    ...(most && { maxVersion: most as SecureVersion }),
  };
}

function loginAdvice(endpoint: Endpoint): string | undefined {
  const file = passwordFileOf(endpoint);
  if (endpoint.password !== undefined || !isOpenToOthers(file)) return undefined;
  return `${file} was not read, because other users have rights on it. Run chmod 600 on it.`;
}

export const connectorFor = (purpose: Purpose): Connector<pg.Client> => ({
  attempt(endpoint, mayEncrypt) {
    const { host, port, password, database, options, extras } = endpoint;
    const encrypted = mayEncrypt && !host.startsWith('/');
    const socketFile = /^(\/.*)\/\.s\.PGSQL\.(\d+)$/.exec(host);
    const client: pg.Client = new pg.Client({
      host: socketFile?.[1] ?? host,
      port: Number(socketFile?.[2] ?? port),
      user: loginName(endpoint),
      // Given a function, the driver does not look for a password of its own, which the log could not mask.
      password() {
        checkLogin(false);
        if (password === undefined) throw new PasswordWanted('the server asks for a password');
        return password;
      },
      database,
      options,
      ssl: encrypted && tlsOf(endpoint),
      ...{ sslnegotiation: encrypted && extras.sslnegotiation === 'direct' ? 'direct' : 'postgres' },
      stream: createSocket,
      ...(purpose === 'replication' && { replication: 'database' }),
      enableChannelBinding: extras.channelbinding !== 'disable',
      application_name: 'rowferry',
      pipeline: true,
      keepAlive: true,
      keepAliveInitialDelayMillis: 30_000,
      types: { getTypeParser: () => (text: string) => text },
    });
    client.on('error', () => {});
    failOnUnknownMessages(client);
    const checkLogin = loginChecker(client, endpoint, encrypted);
    const logIn = async (): Promise<pg.Client> => {
      await client.connect().catch((error: Error) => {
        throw DRIVER_ERRORS.find(([theirs]) => theirs.test(error.message))?.[1]() ?? error;
      });
      checkLogin(true);
      await requireSessionKind(client, extras.targetsessionattrs);
      return client;
    };
    return { connected: logIn(), cancel: () => socketOf(client).destroy() };
  },
  classify(error) {
    if (error instanceof Unsuitable) return 'refused';
    if (!(error instanceof pg.DatabaseError)) {
      const message = messageOf(error);
      if (error instanceof PasswordWanted || message.startsWith('SASL')) return 'login';
      return error instanceof OddReply ? 'stranger' : message.includes('does not support SSL') ? 'no-tls' : undefined;
    }
    // A server may offer TLS and yet admit this client only without it.
    if (error.code === '28000' && /pg_hba\.conf.*SSL (encryption|on)/.test(error.message)) return 'no-tls';
    if (error.code?.startsWith('28')) return error.message.includes('not permitted to log in') ? 'refused' : 'login';
    return error.code === '3D000' || error.code === '42501' ? 'database' : 'refused';
  },
  advise(error, endpoint) {
    if (error instanceof Unsuitable) return error.advice;
    if (error instanceof PasswordWanted) return loginAdvice(endpoint);
    if (messageOf(error).includes('client certificate')) return 'Add sslcert and sslkey to the URL.';
    if (!messageOf(error).includes('pg_hba.conf')) return undefined;
    const unlessTls =
      endpoint.tls.mode === 'off'
        ? ` If it admits only encrypted connections, use ${wayToTls(endpoint, 'verify')}.`
        : '';
    return `Have a line added to the server's pg_hba.conf for this account, database and machine.${unlessTls}`;
  },
});
