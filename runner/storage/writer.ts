/** A file that stays invisible until it is published. */
export interface PendingFile {
  /** Finishes with each piece before it asks for the next, and returns once the bytes are safely stored. */
  fill(pieces: AsyncIterable<Uint8Array> | Uint8Array[]): Promise<void>;
  /** Puts the whole file in place, and replaces any file of the same name. */
  publish(): Promise<void>;
}

/** Writes files into a directory, or under a prefix in a bucket. Names are relative to that place, and use slashes. */
export interface StorageWriter {
  /**
   * Waits for other exports with the same key, and removes the unfinished files of killed ones. A storage without
   * locks lacks this method.
   */
  lock?(key: string): Promise<void>;
  create(name: string): PendingFile;
  has(name: string): Promise<boolean>;
  /** Gives undefined if there is no such file. */
  readText(name: string): Promise<string | undefined>;
  /** Does nothing if there is no such file. */
  remove(name: string): Promise<void>;
  /** Gives the file's full path or URL. */
  locate(name: string): string;
  /** Gives each relative name that leads to a path, also through links. Such a name may lead outside the directory. */
  namesOf(path: string): Promise<string[]>;
  /** Drops the files that were not published. It never fails. */
  close(): Promise<void>;
}
