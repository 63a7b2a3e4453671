import { resolveAmong } from '../../connection/resolve.js';
import { storeScheme } from '../../engines/resolve-endpoint.js';
import { Failure } from '../../errors.js';
import type { Sink, SinkContext } from '../sink.js';
import { OPENSEARCH_ADDRESSES, REDIS_ADDRESSES } from './parameters.js';
import { StoreSink } from './sink.js';

const STORES = [
  {
    name: 'redis',
    title: 'Redis',
    defaultPort: 6379,
    spellings: ['redis', 'rediss'],
    ...REDIS_ADDRESSES,
    load: () => import('./redis.js'),
  },
  {
    name: 'opensearch',
    title: 'OpenSearch',
    defaultPort: 9200,
    spellings: ['opensearch', 'elasticsearch'].flatMap((name) => [name, `${name}+http`, `${name}+https`]),
    ...OPENSEARCH_ADDRESSES,
    load: () => import('./opensearch.js'),
  },
];

export async function openStoreSink(context: SinkContext): Promise<Sink> {
  const { job, scope, log } = context;
  const unsupported = /cluster|sentinel/.exec(storeScheme(job.target)!)?.[0];
  if (unsupported) {
    const title = unsupported === 'cluster' ? 'Redis Cluster' : 'Redis Sentinel';
    throw new Failure('USAGE', `${title} is not supported. Give a single primary as redis:// or rediss://.`);
  }
  const endpoint = await resolveAmong(STORES, job, 'target', log.redactor);
  const { spelling, tls, user, password } = endpoint;
  // HTTP encodes the two together.
  if (user && password) log.redactor.add(`${user}:${password}`);
  if (spelling.endsWith('+http')) tls.mode = 'off';
  else if (/^rediss$|\+https$/.test(spelling) && (tls.mode === 'off' || tls.mode === 'offered')) tls.mode = 'verify';
  const { openStore } = await STORES.find(({ name }) => name === endpoint.engine)!.load();
  return new StoreSink(context, await scope.own(openStore(endpoint, job.name, scope.run.signal)));
}
