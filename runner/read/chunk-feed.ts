import { randomUUID } from 'node:crypto';
import { mergeDigests } from '../digest/index.js';
import { type Chunk, WHOLE } from '../engines/api/index.js';
import { Failure } from '../errors.js';
import { type Log, type Progress, startProgress } from '../log/index.js';
import type { Scope } from '../runtime/index.js';
import { findingsOf, type Lane } from './lane.js';
import type { ChunkedSource, Readers } from './readers.js';
import type { EncodedBatch, RowPathSpec } from './row-path.js';
import { requestFor, type SourcePlan } from './source-plan.js';
import { type OpenStream, Streams, type Work } from './streams.js';
import type { Tally } from './tally.js';
import { allowedIn } from './verdicts.js';

export interface FeedContext {
  readers: Readers;
  chunks: Chunk[];
  requestOf(chunk: Chunk): unknown;
  spec: RowPathSpec;
  log: Log;
  progress: Progress;
  stop: AbortSignal;
}

/** What a lane needs in order to read a chunk. `end` takes the rows that the chunk had, rejected ones included. */
interface ChunkReading {
  request: unknown;
  label: string;
  end: (rows: number) => void;
}

/** Hands out the chunks, each once, to whichever lane is free, and counts the rows that are read. */
export class ChunkFeed implements Work {
  rows = 0;
  #taken = 0;
  readonly #moment = randomUUID();
  readonly #counts = new Map<Chunk, number>();
  readonly #used = new Set<Lane>();

  constructor(private readonly context: FeedContext) {}

  get readers(): Readers {
    return this.context.readers;
  }

  get sourceLabel(): string {
    return this.context.spec.sourceLabel;
  }

  get lanes(): Lane[] {
    return this.readers.lanes;
  }

  get chunksLeft(): number {
    return this.context.chunks.length - this.#taken;
  }

  /** Yields the chunks that no lane has taken yet. Any number of lanes may iterate over it at once. */
  *take(): Iterable<[chunk: Chunk, number: number]> {
    const { chunks } = this.context;
    while (this.#taken < chunks.length) {
      const at = this.#taken++;
      yield [chunks[at], chunks[at].number ?? at];
    }
  }

  /** Gives the number of rows in a chunk that has been read. */
  rowsOf(chunk: Chunk): number {
    return this.#counts.get(chunk) ?? 0;
  }

  prepare(lane: Lane): Promise<void> {
    return lane.prepare(this.context.spec);
  }

  /** Has a lane forget what it has found so far. */
  async restart(lane: Lane): Promise<void> {
    if (this.#used.delete(lane)) await this.prepare(lane);
  }

  /** Sums up what the lanes have found in `rows` rows, since they were last started. */
  async tallyOf(lanes: Lane[], rows: number): Promise<Tally> {
    const digests = this.context.spec.digest && (await Promise.all(lanes.map((lane) => lane.digest())));
    const allowed = allowedIn(await findingsOf(lanes));
    return {
      rows,
      allowed,
      sums: digests && mergeDigests(digests).sums,
      moments: { [this.#moment]: this.readers.snapshot },
    };
  }

  count(rows: number): void {
    this.rows += rows;
    this.context.progress.add(rows);
  }

  /** For a caller that drives the lane itself, and calls `count` as the rows go by. */
  begin(lane: Lane, chunk: Chunk, number: number): ChunkReading {
    const { readers, spec, log } = this.context;
    this.#used.add(lane);
    const started = performance.now();
    const request = this.context.requestOf(chunk);
    log.debug(`Load Query ${number} : ${typeof request === 'string' ? request : JSON.stringify(request)}`);
    const end = (rows: number): void => {
      if (chunk.rows !== undefined && chunk.rows !== rows && ['single', 'shared'].includes(readers.snapshot)) {
        throw new Failure(
          'SOURCE_CHANGED',
          `The chunk ${chunk.label} has ${chunk.rows} rows, but ${rows} were read. Split on another key.`,
          { side: 'source', table: spec.sourceLabel },
        );
      }
      this.#counts.set(chunk, rows);
      const elapsed = Math.round(performance.now() - started);
      log.info(
        `Completed Load Query ${number} for ${chunk.label} : ${rows} rows x ${spec.pairs.length} columns in ${elapsed}ms`,
        { chunk: chunk.label, totalRows: rows, totalColumns: spec.pairs.length, transferMs: elapsed },
      );
    };
    return { request, label: chunk === WHOLE ? '' : chunk.label, end };
  }

  async *read(lane: Lane, chunk: Chunk, number: number): AsyncIterable<EncodedBatch> {
    const { request, label, end } = this.begin(lane, chunk, number);
    let rows = 0;
    await lane.start(request, label);
    for (let payload = await lane.next(); payload; payload = await lane.next()) {
      rows += payload.rows + (payload.rejects?.length ?? 0);
      this.count(payload.rows);
      yield payload;
    }
    end(rows);
  }

  /** Moves all chunks, with one stream for each lane. If the readers have a reserve, it finds how many streams pay. */
  runStreams(open: OpenStream): Promise<void> {
    return new Streams(this, open, this.context.log, this.context.stop).run();
  }

  /**
   * Yields all chunks as one stream. A lane reuses its buffer, so it is asked for more only once its last payload has
   * been used.
   */
  async *merged(): AsyncIterable<EncodedBatch> {
    const ready: { payload: EncodedBatch; used: () => void }[] = [];
    let wake = (): void => {};
    let hasEnded = false;
    const offer = (payload: EncodedBatch): Promise<void> =>
      new Promise((used) => {
        ready.push({ payload, used });
        wake();
      });
    const running = this.runStreams((lane) => ({
      move: async (chunk, number) => {
        for await (const payload of this.read(lane, chunk, number)) await offer(payload);
      },
    }));
    const onEnd = (): void => {
      hasEnded = true;
      wake();
    };
    running.then(onEnd, onEnd);
    while (!hasEnded) {
      const next = ready.shift();
      if (next) yield next.payload;
      else await new Promise<void>((resolve) => (wake = resolve));
      next?.used();
    }
    await running;
  }

  /** Reads all chunks and discards the rows, for a run that wants only the lanes' findings or digests. */
  async drain(): Promise<void> {
    const payloads = this.merged()[Symbol.asyncIterator]();
    while (!(await payloads.next()).done);
  }
}

/** Has each lane prepare to turn the source's rows into the sink's bytes. */
export async function startFeed(
  { scope, log }: { scope: Scope; log: Log },
  source: SourcePlan,
  { readers, chunks }: ChunkedSource,
  into: Omit<RowPathSpec, 'sourceLabel' | 'primaryKey'>,
): Promise<ChunkFeed> {
  const spec = {
    ...into,
    sourceLabel: source.label,
    primaryKey: source.primaryKey,
  };
  await Promise.all(readers.lanes.map((lane) => lane.prepare(spec)));
  return new ChunkFeed({
    readers,
    chunks,
    requestOf: (chunk) => requestFor(source, chunk),
    spec,
    log,
    stop: scope.run.signal,
    progress: await scope.own(
      startProgress(log, into.targetLabel, source.selection.where ? undefined : source.estimatedRows),
    ),
  });
}
