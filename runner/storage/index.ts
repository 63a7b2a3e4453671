/* The places that hold files, for reading and for writing. */

export type { StorageReader, StoredFile } from './reader.js';
export { storageFor, storageSecrets } from './registry.js';
export { inSourceFile, inTargetFile } from './subjects.js';
export { beforeWildcard, hasWildcard } from './wildcards.js';
export type { PendingFile, StorageWriter } from './writer.js';
