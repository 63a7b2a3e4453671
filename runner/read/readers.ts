import { availableParallelism } from 'node:os';
import type { Chunk } from '../engines/api/index.js';
import type { Log, SnapshotGuarantee } from '../log/index.js';
import type { Lane } from './lane.js';
import type { Reserve } from './reserve.js';

/** A thread takes about as long to start as this many rows take to convert. */
export const FEWEST_ROWS_FOR_THREADS = 300_000;

export const fillsThreads = (rows: number): boolean => availableParallelism() > 1 && rows >= FEWEST_ROWS_FOR_THREADS;

/**
 * A source's lanes, which share one snapshot if that was possible. Their owner may read any number of chunks and
 * tables.
 */
export interface Readers<L extends Lane = Lane> {
  /** A feed adds the lanes that it takes from the reserve, and removes those that it closes. The first always stays. */
  lanes: L[];
  /** Present if the number of lanes is to be found while the rows flow. */
  reserve?: Reserve<L>;
  snapshot: SnapshotGuarantee;
  /** Fails if the chunks may not have held every row exactly once. Call it after the last chunk. */
  verify?(): Promise<void>;
}

/** The number of streams that a feed starts with. */
export const degreeOf = ({ lanes, reserve }: Readers): number => Math.max(lanes.length, reserve?.first ?? 0);

export async function closeLanes({ lanes, reserve }: Readers): Promise<void> {
  await Promise.all([...lanes.map((lane) => lane.close()), reserve?.close()]);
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
