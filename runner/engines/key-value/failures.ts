import { addressOf, type Endpoint, Unavailable } from '../../connection/index.js';
import { Failure, messageOf, ServerRefusal, shorten, type Subject } from '../../errors.js';

export function lost(endpoint: Endpoint, cause: unknown): Failure {
  const said = messageOf(cause).replace(/\.$/, '');
  const where = `the target at ${addressOf(endpoint)}`;
  return new Failure(
    'CONNECTION_LOST',
    `Lost the connection to ${where}: ${said}. Check the server and the network.`,
    { side: 'target' },
    { cause },
  );
}

export function unavailable(endpoint: Endpoint, said: string, advice: string): Unavailable {
  const cause = shorten(said, 300).replace(/\.$/, '');
  return new Unavailable(`The target at ${addressOf(endpoint)} is not available: ${cause}. ${advice}`);
}

/** A server's message may quote a whole value, so it is cut short. */
export function refusal(said: string, code: string, advice = '', subject: Subject = {}): ServerRefusal {
  return new ServerRefusal(
    'SERVER_REFUSED',
    `The target reports: ${shorten(said, 300).replace(/\.$/, '')}. ${advice}`.trim(),
    code,
    { side: 'target', ...subject },
  );
}

export function stateChanged(): Failure {
  return new Failure(
    'TARGET_CHANGED',
    "The pipeline's state in the target is not as this run left it: the target was flushed or restored, or another " +
      'pipeline has the same name. Run again to go on from what it holds. If that is refused, run rowferry replicate ' +
      'drop and start afresh.',
    { side: 'target' },
  );
}
