/* Hashes and statistics of rows, by which two sides are compared. */

export { compare, type ComparedColumns, type Comparison, countsDiffer, type DigestReader } from './compare.js';
export { type Digest, type DigestRequest, hashOf, mergeDigests } from './digest.js';
export { Digester, RawDigester } from './digester.js';
export { digest, shortDigest } from './text-digest.js';
export { formOf } from './values.js';
