import { isIP } from 'node:net';
import { checkServerIdentity, type TLSSocket } from 'node:tls';
import { Connection, type ConnectionAuthentication } from 'tedious';
import { type Connector, connectTimeoutOf, type Endpoint, missingLogin, verifies } from '../../connection/index.js';
import { Failure, messageOf, quoted } from '../../errors.js';
import { cancelLogin, failOnBadBytes, insistOnTls, TlsNotOffered } from './driver-hook.js';

/** The largest packet size that an encrypted connection accepts. */
const PACKET_BYTES = 16_383;
const AZURE_HOST = /\.(database\.windows\.net|database\.fabric\.microsoft\.com|sql\.azuresynapse\.net)$/i;
/** The public client id of Microsoft's own SQL drivers, which every tenant knows. */
const SQL_CLIENT_ID = '2fd908ad-0664-4344-b9be-cd3e8b574c38';

const isOn = (setting = ''): boolean => /^(true|yes|1|sspi)$/i.test(setting);

export function authenticationOf(endpoint: Endpoint): ConnectionAuthentication {
  const { side, host, user, password, trusted, extras } = endpoint;
  const refuse = (message: string): never => {
    throw new Failure('CONFIGURATION', `Cannot log in to the ${side}: ${message}`, { side });
  };
  const credentials = (): { userName: string; password: string } => {
    if (!user || password === undefined) throw missingLogin(endpoint);
    return { userName: user, password };
  };
  const { accesstoken: token, tenantid: tenantId, clientid: clientId, authentication = '' } = extras;
  if (token) return { type: 'azure-active-directory-access-token', options: { token } };

  const method = authentication
    .toLowerCase()
    .replace(/[\s_-]/g, '')
    .replace(/^activedirectory/, 'entra ');
  const integrated = trusted || isOn(extras.integratedsecurity);
  if (method === 'entra default' || (integrated && !method && AZURE_HOST.test(host))) {
    return {
      type: 'azure-active-directory-default',
      options: { clientId: clientId ?? (integrated ? undefined : user) },
    };
  }
  if (method === 'entra managedidentity' || method === 'entra msi') {
    return { type: 'azure-active-directory-msi-vm', options: { clientId: clientId ?? user } };
  }
  if (method === 'entra password') {
    const options = { ...credentials(), clientId: clientId ?? SQL_CLIENT_ID, tenantId: tenantId ?? 'organizations' };
    return { type: 'azure-active-directory-password', options };
  }
  if (method === 'entra serviceprincipal') {
    const { userName, password: clientSecret } = credentials();
    const [application, tenant = tenantId] = userName.split('@');
    if (!tenant) refuse('a service principal needs its tenant. Add Tenant Id=... to the connection string.');
    return {
      type: 'azure-active-directory-service-principal-secret',
      options: { clientId: application, clientSecret, tenantId: tenant },
    };
  }
  if (!['', 'sqlpassword', 'ntlm'].includes(method)) {
    const known = 'Sql Password, NTLM, or Active Directory Default, Password, Managed Identity or Service Principal';
    refuse(`the authentication ${quoted(authentication)} is not supported. Use ${known}.`);
  }
  const [, domain = extras.domain, name] = /^(?:([^\\]+)\\)?(.*)$/s.exec(user ?? '')!;
  if (domain) return { type: 'ntlm', options: { ...credentials(), userName: name, domain } };
  if (integrated || method === 'ntlm') {
    refuse(
      'the driver has no Kerberos or single sign-on. For a Windows account, give the user as DOMAIN\\name with its password. ' +
        'For Microsoft Entra, put Authentication=Active Directory Default in the connection string.',
    );
  }
  return { type: 'default', options: credentials() };
}

function verifyCertificate(socket: TLSSocket, host: string, { tls, extras }: Endpoint): void {
  if (!verifies(tls)) return;
  // The host name is checked only after the chain has been verified, so an error about the name means a good chain.
  const problem = String(socket.authorizationError);
  if (!socket.authorized && problem !== 'ERR_TLS_CERT_ALTNAME_INVALID')
    throw new Error(`its certificate is not trusted (${problem})`);
  const mismatch =
    tls.mode === 'verify' && checkServerIdentity(extras.hostnameincertificate ?? host, socket.getPeerCertificate());
  if (mismatch) throw mismatch;
}

export const connector: Connector<Connection> = {
  attempt(endpoint, encrypted) {
    const {
      host,
      port,
      portGiven,
      database,
      extras,
      tls: { first, ca, cert, key, passphrase },
    } = endpoint;
    const connection = new Connection({
      server: host,
      authentication: authenticationOf(endpoint),
      options: {
        ...(extras.instancename && !portGiven ? { instanceName: extras.instancename } : { port }),
        database,
        appName: 'rowferry',
        encrypt: first ? 'strict' : encrypted,
        cryptoCredentialsDetails: { ca, cert, key, passphrase },
        // `verifyCertificate` does the verifying, because the driver cannot check a chain without the name. The driver
        // would also send an IP address as the server name, which TLS does not allow.
        trustServerCertificate: !first,
        serverName: first ? extras.hostnameincertificate : isIP(host) ? 'localhost' : undefined,
        packetSize: PACKET_BYTES,
        // Our own timeout ends a slow login first. The driver's is only slightly longer, because its timer keeps the
        // process alive.
        connectTimeout: connectTimeoutOf(endpoint) + 100,
        maxRetriesOnTransientErrors: 3,
        readOnlyIntent: /^readonly$/i.test(extras.applicationintent ?? ''),
        multiSubnetFailover: isOn(extras.multisubnetfailover),
      },
    });
    if (encrypted && !first) insistOnTls(connection, (socket, reached) => verifyCertificate(socket, reached, endpoint));
    failOnBadBytes(connection);
    connection.on('error', () => {});
    // The driver keeps only the last message of a failed login, which is the least informative, so all are collected.
    const reasons: string[] = [];
    connection.on('errorMessage', ({ message }) => reasons.push(message));
    const connected = new Promise<Connection>((resolve, reject) =>
      connection.connect((error) => {
        if (error)
          reject(
            reasons.length > 0 ? Object.assign(new Error([...new Set(reasons)].join(' ')), { code: 'ELOGIN' }) : error,
          );
        else resolve(connection);
      }),
    );
    return { connected, cancel: () => cancelLogin(connection) };
  },
  classify(error) {
    const { code } = error as { code?: string };
    if (error instanceof TlsNotOffered || code === 'EENCRYPT') return 'no-tls';
    // An AggregateError comes from Microsoft Entra, when it gives no token.
    if (code !== 'ELOGIN' && !(error instanceof AggregateError)) return undefined;
    return /database/i.test(messageOf(error)) ? 'database' : 'login';
  },
};
