import { Redis } from 'ioredis';
import { type Connector, ConnectTimeout } from '../../connection/index.js';
import { messageOf } from '../../errors.js';
import { tlsOptions } from '../key-value/tls.js';

export const isReply = (error: unknown): error is Error => error instanceof Error && error.name === 'ReplyError';

export const connector: Connector<Redis> = {
  attempt(endpoint, first) {
    const { host, port, user, password, database, tls, stallMs } = endpoint;
    // A plain port never answers a TLS greeting, while a TLS port hangs up on plain text at once. Where TLS is
    // optional, plain text is therefore tried first.
    const encrypted = tls.mode === 'offered' ? !first : first;
    const client = new Redis({
      ...(host.startsWith('/') ? { path: host } : { host, port }),
      tls: encrypted ? tlsOptions(endpoint) : undefined,
      protocol: 2,
      lazyConnect: true,
      connectTimeout: 0,
      socketTimeout: stallMs,
      // A command that is sent again on a new connection would run outside its WATCH, so the driver must not reconnect.
      retryStrategy: null,
      enableReadyCheck: false,
      disableClientInfo: true,
    });
    let cause: unknown;
    client.on('error', (error) => (cause ??= error));
    const hasLogin = Boolean(user) || password !== undefined;
    const logIn = async (): Promise<Redis> => {
      await client.connect();
      // No password is sent until the port has answered as Redis. Any reply will do, so the account needs no right to
      // PING.
      await client.ping().catch((error: unknown) => {
        if (!isReply(error) || (!hasLogin && !error.message.startsWith('NOPERM'))) throw error;
      });
      if (hasLogin) await client.call('auth', ...(user ? [user] : []), password ?? '');
      // A connection starts in database 0, so the account needs no right to SELECT that one.
      if (database && Number(database) !== 0) await client.select(database);
      return client;
    };
    return {
      connected: logIn().catch((error: unknown) => Promise.reject((cause ?? error) as Error)),
      cancel: () => hangUp(client),
    };
  },
  classify(error) {
    if (isReply(error))
      return /DB index|^NOPERM/.test(error.message)
        ? 'database'
        : /AUTH|PASS/.test(error.message)
          ? 'login'
          : 'refused';
    return error instanceof ConnectTimeout || /ECONNRESET|Connection is closed/.test(messageOf(error))
      ? 'no-tls'
      : undefined;
  },
  advise(error) {
    if (!isReply(error) || !error.message.startsWith('NOPERM')) return undefined;
    return 'A database other than 0 needs that right. Have it granted with ACL SETUSER name +select.';
  },
};

/** The driver's `disconnect` waits for a peer that may be dead, so the socket is destroyed instead. */
export function hangUp(client: Redis): void {
  client.stream?.destroy();
}
