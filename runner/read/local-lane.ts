import type { Rows } from '../codec/index.js';
import type { Endpoint } from '../connection/index.js';
import type { Digest } from '../digest/index.js';
import type { ReadBack, Reader, RowReader } from '../engines/api/index.js';
import { loadEngine, loadRoles } from '../engines/index.js';
import { Failure } from '../errors.js';
import type { Lane, SqlLane } from './lane.js';
import { passThrough } from './pass-through.js';
import { type EncodedBatch, rowPath, type RowPath, type RowPathSpec } from './row-path.js';
import type { Finding } from './verdicts.js';

/** A lane on the current thread. */
export class LocalLane implements Lane {
  #path: RowPath | undefined;
  /** This is present until the source has ended the chunk. */
  #reading: AsyncIterator<unknown> | undefined;
  #sourceFailed = false;
  #readBack: Promise<ReadBack> | undefined;

  constructor(
    private readonly reader: RowReader,
    private readonly run: AbortController,
  ) {}

  protected readonly fail = (error: unknown): never => {
    this.#sourceFailed = true;
    throw error;
  };

  protected openPath(spec: RowPathSpec): Promise<RowPath> {
    const open = async (target: Endpoint): Promise<ReadBack> =>
      (await loadEngine(target.engine)).openReadBack(target, this.run);
    return rowPath(this.reader, spec, (target) => (this.#readBack ??= open(target)));
  }

  async prepare(spec: RowPathSpec): Promise<void> {
    this.#path = await this.openPath(spec);
  }

  get #prepared(): RowPath {
    if (this.#path) return this.#path;
    throw new Failure('INTERNAL_ERROR', 'A lane was used before it was prepared.');
  }

  start(request: unknown, chunkLabel: string): Promise<void> {
    this.#reading = this.#prepared.read(request, chunkLabel)[Symbol.asyncIterator]();
    return Promise.resolve();
  }

  async #read(): Promise<unknown> {
    const result = await this.#reading?.next().catch(this.fail);
    if (result?.done) this.#reading = undefined;
    return result?.value;
  }

  async next(): Promise<EncodedBatch | undefined> {
    const rows = await this.#read();
    return this.#reading && this.#prepared.payloadOf(rows);
  }

  async recover(mayDrain: boolean): Promise<boolean> {
    while (this.#reading && mayDrain && !this.#sourceFailed) await this.#read().catch(() => {});
    return !this.#reading && !this.#sourceFailed;
  }

  findings(): Promise<Finding[]> {
    return Promise.resolve(this.#path?.findings?.() ?? []);
  }

  digest(): Promise<Digest> {
    const { digest } = this.#prepared;
    if (digest) return Promise.resolve(digest);
    return Promise.reject(new Failure('INTERNAL_ERROR', 'A lane was asked for a digest that it was not prepared for.'));
  }

  async close(): Promise<void> {
    this.#reading?.return?.().catch(() => {});
    const readBack = this.#readBack?.catch(() => undefined);
    await Promise.all([this.reader.close(), readBack?.then((opened) => opened?.close())]);
  }
}

export class LocalSqlLane extends LocalLane implements SqlLane {
  constructor(
    private readonly session: Reader,
    run: AbortController,
  ) {
    super(session, run);
  }

  protected override async openPath(spec: RowPathSpec): Promise<RowPath> {
    return passThrough(this.session, spec) ?? super.openPath(spec);
  }

  async openSnapshot(token: string | undefined, selects: string[]): Promise<void> {
    await this.session.openSnapshot?.(token, selects);
  }

  query(sql: string): Promise<Rows> {
    return this.session.query(sql).catch(this.fail);
  }
}

export async function openSqlLane(source: Endpoint, run: AbortController): Promise<SqlLane> {
  return new LocalSqlLane(await (await loadEngine(source.engine, 'read')).openSource(source, run), run);
}

/** Opens a lane on any kind of source. */
export async function openLocalLane(source: Endpoint, run: AbortController): Promise<Lane> {
  const { openRowSource } = await loadRoles(source.engine);
  return openRowSource ? new LocalLane(await openRowSource(source, run), run) : openSqlLane(source, run);
}
