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
import type { Tally } from './tally.js';
import { allowedIn } from './verdicts.js';

export interface FeedContext {
  readers: Readers;
  chunks: Chunk[];
  requestOf(chunk: Chunk): unknown;
  spec: RowPathSpec;
  log: Log;
  progress: Progress;
}

/** Hands out the chunks, each once, to whichever lane is free, and counts the rows that are read. */
export class ChunkFeed {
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

  /** Has a lane forget what it has found so far. */
  async restart(lane: Lane): Promise<void> {
    if (this.#used.delete(lane)) await lane.prepare(this.context.spec);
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

  async *read(lane: Lane, chunk: Chunk, number: number): AsyncIterable<EncodedBatch> {
    const { readers, spec, log, progress } = this.context;
    let rows = 0;
    this.#used.add(lane);
    const started = performance.now();
    const request = this.context.requestOf(chunk);
    log.debug(`Load Query ${number} : ${typeof request === 'string' ? request : JSON.stringify(request)}`);
    await lane.start(request, chunk === WHOLE ? '' : chunk.label);
    for (let payload = await lane.next(); payload; payload = await lane.next()) {
      rows += payload.rows + (payload.rejects?.length ?? 0);
      this.rows += payload.rows;
      progress.add(payload.rows);
      yield payload;
    }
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
  }

  /**
   * Yields all chunks as one stream. A lane reuses its buffer, so it is asked for more only once its last payload has
   * been used.
   */
  async *merged(): AsyncIterable<EncodedBatch> {
    const ready: { stream: AsyncIterator<EncodedBatch>; result: Promise<IteratorResult<EncodedBatch>> }[] = [];
    let wake = (): void => {};
    const pull = (stream: AsyncIterator<EncodedBatch>): void => {
      const result = stream.next();
      const arrived = (): void => {
        ready.push({ stream, result });
        wake();
      };
      result.then(arrived, arrived);
    };
    for (const lane of this.lanes) pull(this.#allFor(lane));
    for (let open = this.lanes.length; open > 0;) {
      if (ready.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      const [{ stream, result }] = ready.splice(0, 1);
      const next = await result;
      if (next.done) {
        open--;
      } else {
        yield next.value;
        pull(stream);
      }
    }
  }

  /** Reads all chunks and discards the rows, for a run that wants only the lanes' findings or digests. */
  async drain(): Promise<void> {
    const payloads = this.merged()[Symbol.asyncIterator]();
    while (!(await payloads.next()).done);
  }

  async *#allFor(lane: Lane): AsyncGenerator<EncodedBatch> {
    for (const [chunk, number] of this.take()) yield* this.read(lane, chunk, number);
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
    progress: await scope.own(
      startProgress(log, into.targetLabel, source.selection.where ? undefined : source.estimatedRows),
    ),
  });
}
