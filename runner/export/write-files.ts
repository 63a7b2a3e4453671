import { pipeline, Readable } from 'node:stream';
import { createGzip } from 'node:zlib';
import type { Payload } from '../codec/index.js';
import type { ChunkFeed, Lane } from '../read/index.js';
import type { StorageWriter } from '../storage/index.js';
import type { PlannedFile } from './earlier-parts.js';
import type { Output } from './publish.js';

async function* gzipped(pieces: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  async function* copies(): AsyncIterable<Buffer> {
    for await (const bytes of pieces) yield Buffer.from(bytes);
  }
  // The callback is empty, since the pipeline also passes any error to the reader of its result.
  yield* pipeline(Readable.from(copies(), { objectMode: false }), createGzip({ chunkSize: 256 * 1024 }), () => {});
}

/** Each lane writes a file for each chunk that it reads. */
async function writeParts(
  feed: ChunkFeed,
  run: AbortController,
  write: (number: number, payloads: AsyncIterable<Payload>) => Promise<Output>,
): Promise<Output[]> {
  const outputs: Output[] = [];
  const writeAll = async (lane: Lane): Promise<void> => {
    for (const [chunk, number] of feed.take()) {
      const output = await write(number, feed.read(lane, chunk, number));
      // A nullable key always gets a chunk for NULL. If that chunk is empty, its file is not published.
      if (feed.rowsOf(chunk) > 0 || chunk.value !== null) outputs[number] = output;
    }
  };
  // Every lane must have stopped writing before the unpublished files are dropped, so a failure waits for all of them.
  await Promise.all(feed.lanes.map((lane) => writeAll(lane).catch((error: unknown) => run.abort(error))));
  run.signal.throwIfAborted();
  return outputs.filter(Boolean);
}

export interface FileWriting {
  storage: StorageWriter;
  /** Turns the encoded rows of one file into its bytes. */
  bytesOf(payloads: AsyncIterable<Payload>): AsyncIterable<Uint8Array>;
  /** There is one file for each chunk, or a single one if the chunks are merged. */
  files: PlannedFile[];
  merges: boolean;
}

/** Writes all rows into pending files, which stay invisible until they are published. */
export async function writeFiles(feed: ChunkFeed, writing: FileWriting, run: AbortController): Promise<Output[]> {
  const write = async (number: number, payloads: AsyncIterable<Payload>): Promise<Output> => {
    const planned = writing.files[number];
    const file = writing.storage.create(planned.name);
    const pieces = writing.bytesOf(payloads);
    await file.fill(/\.gz$/i.test(planned.name) ? gzipped(pieces) : pieces);
    return { ...planned, file };
  };
  return writing.merges ? [await write(0, feed.merged())] : writeParts(feed, run, write);
}
