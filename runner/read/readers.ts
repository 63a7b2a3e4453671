import { availableParallelism } from 'node:os';
import type { Chunk } from '../engines/api/index.js';
import type { Log, SnapshotGuarantee } from '../log/index.js';
import type { Lane } from './lane.js';

/** A thread takes about as long to start as this many rows take to convert. */
export const FEWEST_ROWS_FOR_THREADS = 300_000;

export const fillsThreads = (rows: number): boolean => availableParallelism() > 1 && rows >= FEWEST_ROWS_FOR_THREADS;

/** A source's lanes, which share one snapshot if that was possible. Their owner may read any number of chunks and tables. */
export interface Readers<L extends Lane = Lane> {
  lanes: L[];
  snapshot: SnapshotGuarantee;
  /** Fails if the chunks may not have held every row exactly once. Call it after the last chunk. */
  verify?(): Promise<void>;
}

/** A source that is ready to be read. */
export interface ChunkedSource<L extends Lane = Lane> {
  readers: Readers<L>;
  chunks: Chunk[];
}

export function reportChunks(log: Log, method: string, chunks: Chunk[], started: number): void {
  log.info(
    `${method} DataSegments Computation Completed in ${Math.round(performance.now() - started)} ms : ${chunks.length} chunks`,
  );
}
