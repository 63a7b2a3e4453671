import { type Endpoint, SERVER_RULES, switches, TRUSTS } from '../../connection/index.js';
import { Failure } from '../../errors.js';
import type { RowSinkEntry } from '../api/index.js';
import { requiringTls } from '../key-value/tls.js';

/** An address has no path. A scheme that ends in `+https` requires TLS, and one that ends in `+http` turns it off. */
function complete(endpoint: Endpoint): Endpoint {
  const { database, spelling, tls, side } = endpoint;
  if (database !== undefined) {
    throw new Failure(
      'CONFIGURATION',
      "The target's URL has a path or a database, which OpenSearch does not have. Remove it. --targetschema starts the indexes' names.",
      { side },
    );
  }
  if (spelling.endsWith('+https')) return requiringTls(endpoint);
  if (!spelling.endsWith('+http')) return endpoint;
  if (tls.inString && tls.mode !== 'off' && tls.mode !== 'offered')
    throw new Failure(
      'CONFIGURATION',
      `The target's parameters ask for TLS, and ${spelling}:// turns it off. Keep one.`,
      { side },
    );
  return { ...endpoint, tls: { ...tls, mode: 'off' } };
}

export const entry: RowSinkEntry = {
  name: 'opensearch',
  title: 'OpenSearch',
  defaultPort: 9200,
  spellings: ['opensearch', 'elasticsearch'].flatMap((name) => [name, `${name}+http`, `${name}+https`]),
  parameters: [switches('verify_certs', {}, TRUSTS), ...SERVER_RULES],
  complete,
  loadRowSink: () => import('./sink.js'),
};
