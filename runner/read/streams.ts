import type { Chunk } from '../engines/api/index.js';
import { Failure } from '../errors.js';
import { failureFields, type Log } from '../log/index.js';
import { DegreeSearch } from './degree-search.js';
import type { Lane } from './lane.js';
import { degreeOf, type Readers } from './readers.js';

/** A lane, together with whatever takes its rows. */
export interface Stream {
  move(chunk: Chunk, number: number): Promise<void>;
  /**
   * Only a stream that has this method may lose its lane early. It must therefore collect the lane's findings and
   * digest after each chunk.
   */
  close?(): Promise<void>;
}

/** Makes a lane's stream. If it `isSpare`, a `Failure` to open it costs only this stream and not the run. */
export type OpenStream = (lane: Lane, isSpare: boolean) => Stream | Promise<Stream>;

/** The chunks that the streams share. */
export interface Work {
  readonly readers: Readers;
  readonly chunksLeft: number;
  take(): Iterable<[chunk: Chunk, number: number]>;
  rowsOf(chunk: Chunk): number;
  /** Makes a lane from the reserve ready for the chunks. */
  prepare(lane: Lane): Promise<void>;
}

/** Runs as many streams as the search wants and the servers admit, until every chunk has been moved. */
export class Streams {
  readonly #search: DegreeSearch;
  readonly #unused: Lane[];
  readonly #tasks: Promise<void>[] = [];
  readonly #failed: Promise<never>;
  #fail!: (error: unknown) => void;
  #hasFailed = false;
  #hasBeenRefused = false;
  /** The streams that are connecting, waiting for their turn, or running. */
  #streams = 0;
  readonly #waiting: (() => void)[] = [];
  #running = 0;

  constructor(
    private readonly work: Work,
    private readonly open: OpenStream,
    private readonly log: Log,
    private readonly stop: AbortSignal,
  ) {
    const first = degreeOf(work.readers);
    const most = Math.max(work.readers.reserve?.most ?? 0, first);
    // A trial takes a round of chunks, so there is nothing to find out if one round can take them all.
    this.#search = new DegreeSearch({ first: work.chunksLeft <= most ? most : first, most });
    this.#unused = [...work.readers.lanes];
    this.#failed = new Promise((_, reject) => (this.#fail = reject));
  }

  /** Rejects at the first failure, without waiting for the other streams. */
  async run(): Promise<void> {
    const { work } = this;
    if (this.#search.wanted > 1) this.#fill();
    for (let task; (task = this.#tasks.shift());) await Promise.race([this.#failed, task]);
    await work.readers.reserve?.close();
    // A lone stream cannot be done without, so whatever keeps it from opening is the run's failure.
    if (work.chunksLeft > 0) await this.#flow(await this.open(work.readers.lanes[0], false));
  }

  #spawn(task: Promise<void>): void {
    this.#tasks.push(
      task.catch((error: unknown) => {
        this.#hasFailed = true;
        this.#fail(error);
      }),
    );
  }

  #fill(): void {
    const { work } = this;
    const wanted = Math.min(this.#search.toConnect, this.#running + work.chunksLeft);
    for (let missing = wanted - this.#streams; missing > 0; missing--) this.#spawn(this.#add());
    if (this.#search.isAtTop) this.#closeReserve();
  }

  #closeReserve(): void {
    const { reserve } = this.work.readers;
    if (reserve) this.#spawn(reserve.close());
  }

  async #add(): Promise<void> {
    const { work } = this;
    let lane = this.#unused.shift();
    let stream: Stream | undefined;
    this.#streams++;
    try {
      if (!lane) {
        lane = await work.readers.reserve?.take();
        if (lane) await work.prepare(lane);
      }
      stream = lane && (await this.open(lane, true));
    } catch (error) {
      if (this.stop.aborted || !(error instanceof Failure)) throw error;
      if (!this.#hasBeenRefused) this.log.info(`Doing with fewer streams. ${error.message}`, failureFields(error));
      this.#hasBeenRefused = true;
    }
    if (lane && stream) return this.#join(lane, stream);
    this.#search.limitTo(--this.#streams);
    this.#closeReserve();
    this.#wake();
    if (lane) await this.#dismiss(lane);
  }

  async #join(lane: Lane, stream: Stream): Promise<void> {
    const { work } = this;
    if (!work.readers.lanes.includes(lane)) work.readers.lanes.push(lane);
    while (this.#running >= this.#search.wanted && !this.#search.isAtTop && work.chunksLeft > 0)
      await new Promise<void>((resolve) => this.#waiting.push(resolve));
    const isNeeded = await this.#flow(stream);
    this.#streams--;
    if (!isNeeded && stream.close) await this.#dismiss(lane);
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  /** Moves chunks until there are none left. Gives false if the stream became one too many before that. */
  async #flow(stream: Stream): Promise<boolean> {
    let isNeeded = true;
    this.#running++;
    for (const [chunk, number] of this.work.take()) {
      const [started, { wanted }] = [performance.now(), this.#search];
      await stream.move(chunk, number);
      if (this.#hasFailed) break;
      const lap = { rows: this.work.rowsOf(chunk), ms: performance.now() - started, wanted, running: this.#running };
      const rate = this.#search.record(lap);
      if (rate !== undefined && this.work.chunksLeft > 0) this.#follow(wanted, rate);
      isNeeded = this.#running <= this.#search.wanted;
      if (!isNeeded) break;
    }
    this.#running--;
    this.#wake();
    await stream.close?.();
    return isNeeded;
  }

  #follow(tried: number, rate: number): void {
    this.log.info(`Streams : ${this.#search.wanted} (${tried} moved ${Math.round(rate)} rows/s)`);
    this.#fill();
    this.#wake();
  }

  /** The first lane stays, since its owner asks it questions in the snapshot. */
  async #dismiss(lane: Lane): Promise<void> {
    const { lanes } = this.work.readers;
    if (lane === lanes[0]) return;
    if (lanes.includes(lane)) lanes.splice(lanes.indexOf(lane), 1);
    await lane.close();
  }
}
