import type { Rows } from '../codec/index.js';
import type { Digest } from '../digest/index.js';
import type { EncodedBatch, RowPathSpec } from './row-path.js';
import { type Finding, mergeFindings } from './verdicts.js';

/** An object on a worker thread, whose methods take and give plain data. */
export interface OnThread {
  call<T>(method: string, ...args: unknown[]): Promise<T>;
  close(): Promise<void>;
}

/**
 * One reader of the source, and all the work on its rows. It may be on a worker thread, so only plain data is passed.
 */
export interface Lane {
  prepare(spec: RowPathSpec): Promise<void>;
  /** Starts a chunk. `request` is whatever the source's reader takes, such as a SELECT. */
  start(request: unknown, chunkLabel: string): Promise<void>;
  /** Gives undefined at the end of the chunk. The bytes are valid until the next call. */
  next(): Promise<EncodedBatch | undefined>;
  /**
   * After a failure, tells whether the lane can start another chunk. With `mayDrain` it first reads the last to its
   * end.
   */
  recover(mayDrain: boolean): Promise<boolean>;
  findings(): Promise<Finding[]>;
  /** Gives the digest of all rows since `prepare`, whose spec must have asked for one. */
  digest(): Promise<Digest>;
  /**
   * A lane on a worker thread opens its writer there, so that the thread owns both sockets. Any other gives nothing.
   */
  openWriter?(setup: unknown, run: AbortController, onNote: (note: never) => void): Promise<OnThread> | undefined;
  close(): Promise<void>;
}

/** A lane on a SQL source, which can run queries in the same snapshot as it reads. */
export interface LaneInSnapshot extends Lane {
  query(sql: string): Promise<Rows>;
}

/** A lane on a SQL source, whose snapshot is for its owner to open. */
export interface SqlLane extends LaneInSnapshot {
  openSnapshot(token: string | undefined, selects: string[]): Promise<void>;
}

export async function findingsOf(lanes: Lane[]): Promise<Finding[]> {
  return mergeFindings((await Promise.all(lanes.map((lane) => lane.findings()))).flat());
}
