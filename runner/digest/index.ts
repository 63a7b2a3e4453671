/* Hashes and statistics of rows, by which two sides are compared. */

export { compare, type ComparedColumns, type Comparison, countsDiffer, type DigestReader } from './compare.js';
export {
  type Buckets,
  type Digest,
  type DigestRequest,
  emptyBuckets,
  hashOf,
  isSameBucket,
  mergeDigests,
  requestedPart,
} from './digest.js';
export { Digester, RawDigester } from './digester.js';
export { digest, shortDigest } from './text-digest.js';
export { formOf, type ValueForm } from './values.js';
