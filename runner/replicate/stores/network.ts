import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { addressOf, type Endpoint } from '../../connection/endpoint.js';
import { tlsOptions as nodeTlsOptions } from '../../connection/tls.js';
import { Unavailable } from '../../connection/unavailable.js';
import { Failure, messageOf, ServerRefusal, shorten } from '../../errors.js';

export function tlsOptions({ host, tls }: Endpoint): ConnectionOptions {
  return { ...nodeTlsOptions(tls), servername: isIP(host) ? undefined : host };
}

export function lost(endpoint: Endpoint, cause: unknown): Failure {
  const said = messageOf(cause).replace(/\.$/, '');
  const where = `the target at ${addressOf(endpoint)}`;
  return new Failure('CONNECTION_LOST', `Lost the connection to ${where}: ${said}. Check the server and the network.`);
}

export function unavailable(endpoint: Endpoint, said: string, advice: string): Unavailable {
  const cause = shorten(said, 300).replace(/\.$/, '');
  return new Unavailable(`The target at ${addressOf(endpoint)} is not available: ${cause}. ${advice}`);
}

/** A server's message may quote a whole value. */
export function refusal(said: string, code: string, advice = ''): ServerRefusal {
  return new ServerRefusal(
    'SERVER_REFUSED',
    `The target reports: ${shorten(said, 300).replace(/\.$/, '')}. ${advice}`.trim(),
    code,
  );
}

export function stateChanged(): Failure {
  return new Failure(
    'TARGET_CHANGED',
    "The pipeline's state in the target is not as this run left it: the target was flushed or restored, or another " +
      'pipeline has the same name. Run again to go on from what it holds. If that is refused, run rowferry replicate ' +
      'drop and start afresh.',
  );
}
