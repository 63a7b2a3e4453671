import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { type Endpoint, tlsOptions as nodeTlsOptions } from '../../connection/index.js';

export function tlsOptions({ host, tls }: Endpoint): ConnectionOptions {
  return { ...nodeTlsOptions(tls), servername: isIP(host) ? undefined : host };
}

/** For a URL whose scheme asks for TLS. A mode that would allow plain text becomes `verify`. */
export function requiringTls(endpoint: Endpoint): Endpoint {
  const { tls } = endpoint;
  return tls.mode === 'off' || tls.mode === 'offered' ? { ...endpoint, tls: { ...tls, mode: 'verify' } } : endpoint;
}
