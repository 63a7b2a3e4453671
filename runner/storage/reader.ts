/** One version of a file. It is plain data, so that it can be sent to a worker thread. */
export interface StoredFile {
  path: string;
  size: number;
  /** This changes whenever the file does. */
  version: string;
}

/** Reads files from one kind of storage. A file that has changed since it was listed causes a failure. */
export interface StorageReader {
  /** Gives the file with that name if there is one, and otherwise the files that match it as a pattern. */
  list(pattern: string): Promise<StoredFile[]>;
  /** Each piece is valid until the next is asked for. */
  bytes(file: StoredFile): AsyncIterable<Uint8Array>;
  /**
   * Fails if the file is no longer the listed version. Only a storage whose paths other code can open directly has
   * this method, since such code bypasses the check in `bytes`.
   */
  verify?(file: StoredFile): Promise<void>;
  close?(): void;
}
