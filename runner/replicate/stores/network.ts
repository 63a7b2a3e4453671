import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { type Access, addressOf } from '../../engines/endpoint.js';
import { tlsOptions as nodeTlsOptions } from '../../engines/tls.js';
import { Unavailable } from '../../engines/unavailable.js';
import { Failure, ServerRefusal, messageOf, shorten } from '../../errors.js';

export function tlsOptions({ host, tls }: Access): ConnectionOptions {
  return { ...nodeTlsOptions(tls), servername: isIP(host) ? undefined : host };
}

export function lost(access: Access, cause: unknown): Failure {
  const said = messageOf(cause).replace(/\.$/, '');
  const where = `the target at ${addressOf(access)}`;
  return new Failure('CONNECTION_LOST', `Lost the connection to ${where}: ${said}. Check the server and the network.`);
}

export function unavailable(access: Access, said: string, advice: string): Unavailable {
  const cause = shorten(said, 300).replace(/\.$/, '');
  return new Unavailable(`The target at ${addressOf(access)} is not available: ${cause}. ${advice}`);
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
