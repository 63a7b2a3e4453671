import { userInfo } from 'node:os';
import mysql from 'mysql2';
import { type Connector, verifies, wayToTls } from '../../connection/index.js';
import { openSocket } from './driver-hook.js';
import { textOf } from './pipeline.js';

export function serverCode(error: unknown): number | undefined {
  const { errno } = error as { errno?: unknown };
  return typeof errno === 'number' && errno > 0 ? errno : undefined;
}

class UnsupportedLogin extends Error {}

/** For an unsupported login plugin, the driver's message gives advice to programmers, so it is replaced. */
function rewordLoginError(error: Error): Error {
  const plugin = /authentication using (?:unknown plugin )?(\w+)/.exec(error.message)?.[1];
  return plugin
    ? new UnsupportedLogin(`the server asks for a login by ${plugin}, which rowferry does not support`)
    : error;
}

export const connector: Connector<mysql.Connection> = {
  attempt({ host, port, user = userInfo().username, password, database, runsScripts, tls, extras }, encrypted) {
    const { mode, ca, cert, key, passphrase } = tls;
    const ssl = {
      ca,
      cert,
      key,
      passphrase,
      rejectUnauthorized: verifies(tls),
      verifyIdentity: mode === 'verify',
      minVersion: extras.sslminprotocolversion,
    };
    const socket = openSocket(host, port);
    const connection = mysql.createConnection({
      stream: socket,
      ...(host.startsWith('/') ? { socketPath: host } : { host, port }),
      user,
      password,
      database,
      ssl: encrypted && !host.startsWith('/') ? ssl : undefined,
      charset: 'utf8mb4',
      // The first two capabilities would change the format of the packets that rowferry builds and reads itself.
      flags: [
        '-CLIENT_QUERY_ATTRIBUTES',
        '-SESSION_TRACK',
        '-IGNORE_SPACE',
        '-FOUND_ROWS',
        ...(runsScripts ? ['-LOCAL_FILES'] : []),
      ],
      multipleStatements: runsScripts,
      connectTimeout: 0,
      connectAttributes: { program_name: 'rowferry' },
      rowsAsArray: true,
      disableEval: true,
      typeCast: (field) => textOf(field.buffer()),
    });
    const connected = new Promise<mysql.Connection>((resolve, reject) => {
      connection
        .on('error', (error: Error) => reject(rewordLoginError(error)))
        .on('connect', () => resolve(connection));
    });
    return { connected, cancel: () => socket.destroy() };
  },
  classify(error) {
    if ((error as { code?: string }).code === 'HANDSHAKE_NO_SSL_SUPPORT') return 'no-tls';
    if (error instanceof UnsupportedLogin) return 'refused';
    const code = serverCode(error);
    if (code === undefined) return undefined;
    return code === 1045 || code === 1698 ? 'login' : code === 1044 || code === 1049 ? 'database' : 'refused';
  },
  advise(error, endpoint) {
    if (error instanceof UnsupportedLogin)
      return 'Use an account with caching_sha2_password, mysql_native_password or a socket login.';
    const code = serverCode(error);
    if (code === 1130) return "Have an account made for this machine's address, as in CREATE USER 'name'@'%'.";
    return code === 3159
      ? `The server takes only encrypted connections. Use ${wayToTls(endpoint, 'verify')}.`
      : undefined;
  },
};
