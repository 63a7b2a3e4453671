import type { Rows } from '../codec/payload.js';
import type { Endpoint } from '../connection/endpoint.js';
import type { Digest } from '../digest/digest.js';
import type { ReadBack } from '../engines/api/read-back.js';
import type { Reader } from '../engines/api/source.js';
import { loadEngine } from '../engines/registry.js';
import { type EncodedBatch, rowPath, type RowPath, type RowPathSpec } from './row-path.js';
import { type Finding, mergeFindings } from './verdicts.js';

/** One source connection and all the work on its rows. It may live on another thread, so only data crosses. */
export interface Lane {
  openSnapshot(token: string | undefined, selects: string[]): Promise<void>;
  query(sql: string): Promise<Rows>;
  prepare(pipeline: RowPathSpec): Promise<void>;
  start(select: string, chunkLabel: string): Promise<void>;
  /** The bytes are valid until the next call. Undefined ends the chunk. */
  next(): Promise<EncodedBatch | undefined>;
  /** Whether it can start another chunk in its snapshot, after a failure. It `mayDrain` what is left of the last. */
  recover(mayDrain: boolean): Promise<boolean>;
  findings(): Promise<Finding[]>;
  /** Of all rows since `prepare`, whose pipeline has to ask for it. */
  digest(): Promise<Digest>;
  close(): Promise<void>;
}

export class LocalLane implements Lane {
  #path: RowPath | undefined;
  /** Present until the source has ended the chunk. */
  #reading: AsyncIterator<unknown> | undefined;
  #sourceFailed = false;
  #server: Promise<ReadBack> | undefined;

  constructor(
    private readonly reader: Reader,
    private readonly run: AbortController,
  ) {}

  openSnapshot(token: string | undefined, selects: string[]): Promise<void> {
    return this.reader.openSnapshot(token, selects);
  }

  readonly #fail = (error: unknown): never => {
    this.#sourceFailed = true;
    throw error;
  };

  query(sql: string): Promise<Rows> {
    return this.reader.query(sql).catch(this.#fail);
  }

  async prepare(pipeline: RowPathSpec): Promise<void> {
    const openServer = async (target: Endpoint): Promise<ReadBack> =>
      (await loadEngine(target.engine)).openReadBack!(target, this.run);
    this.#path = await rowPath(this.reader, pipeline, (target) => (this.#server ??= openServer(target)));
  }

  start(select: string, chunkLabel: string): Promise<void> {
    this.#reading = this.#path!.read(select, chunkLabel)[Symbol.asyncIterator]();
    return Promise.resolve();
  }

  async #read(): Promise<unknown> {
    const result = await this.#reading!.next().catch(this.#fail);
    if (result.done) this.#reading = undefined;
    return result.value;
  }

  async next(): Promise<EncodedBatch | undefined> {
    const rows = await this.#read();
    return this.#reading && this.#path!.payloadOf(rows);
  }

  async recover(mayDrain: boolean): Promise<boolean> {
    while (this.#reading && mayDrain && !this.#sourceFailed) await this.#read().catch(() => {});
    return !this.#reading && !this.#sourceFailed;
  }

  findings(): Promise<Finding[]> {
    return Promise.resolve(this.#path?.findings?.() ?? []);
  }

  digest(): Promise<Digest> {
    return Promise.resolve(this.#path!.digest!);
  }

  async close(): Promise<void> {
    this.#reading?.return?.().catch(() => {});
    const server = this.#server?.catch(() => undefined);
    await Promise.all([this.reader.close(), server?.then((opened) => opened?.close())]);
  }
}

export async function openLocalLane(source: Endpoint, run: AbortController): Promise<Lane> {
  return new LocalLane(await (await loadEngine(source.engine)).openSource(source, run), run);
}

export async function findingsOf(lanes: Lane[]): Promise<Finding[]> {
  return mergeFindings((await Promise.all(lanes.map((lane) => lane.findings()))).flat());
}
