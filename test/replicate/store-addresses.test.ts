import { expect, test } from 'vitest';
import { resolveRowSink, storeScheme } from '../../runner/engines/resolve-endpoint.js';
import { parseReplicateJob } from '../../runner/job/replicate.js';

/* These only read addresses, and connect to nothing. */

function resolve(target: string) {
  const job = parseReplicateJob({ name: 'p', source: 'postgres://localhost/a', target });
  return resolveRowSink(job, storeScheme(target)!, new Set());
}

test.for([
  ['redis://localhost', 'redis', 'offered'],
  ['REDISS://localhost', 'redis', 'verify'],
  ['opensearch://localhost', 'opensearch', 'offered'],
  ['elasticsearch+https://localhost', 'opensearch', 'verify'],
  ['opensearch+http://localhost', 'opensearch', 'off'],
])('%s is %s with TLS %s', async ([url, name, mode]) => {
  const { entry, endpoint } = await resolve(url);
  expect([entry.name, endpoint.tls.mode]).toEqual([name, mode]);
});

test.for([
  ['redis+cluster://localhost:1,localhost:2', /^Redis Cluster is not supported/],
  ['redis-sentinel://localhost', /^Redis Sentinel is not supported/],
  ['redis+other://localhost', /is not supported\..*Use one of redis, opensearch\.$/],
] as const)('%s is refused', async ([url, message]) => {
  await expect(resolve(url)).rejects.toMatchObject({ code: 'USAGE', message: expect.stringMatching(message) });
});

test("a database's scheme is not a store's", () => {
  expect(['postgres://localhost/redis', 'redis.csv', undefined].map(storeScheme)).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});
