import { createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Batch } from '../../batch/index.js';
import type { Endpoint } from '../../connection/index.js';
import { Failure, messageOf } from '../../errors.js';
import type { Column } from '../../types/index.js';
import type { Dialect, Source } from '../api/index.js';
import { engine as duckdb } from '../duckdb/index.js';

/** A DuckDB session in memory, and a private folder for the bytes that it is to parse. It runs one statement at a time. */
export class Parser {
  readonly dialect: Dialect = duckdb.dialect;
  #session: Promise<Source> | undefined;
  #folder: Promise<string> | undefined;
  #text: Column | undefined;
  #staged = 0;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly run: AbortController,
  ) {}

  session(): Promise<Source> {
    return (this.#session ??= duckdb.openSource(
      // One DuckDB thread parses faster than the rows are converted, so a second would only cost CPU time. Memory is
      // bounded by the size of a piece, so DuckDB's own limit is lifted: it could only refuse a long row.
      {
        ...this.endpoint,
        engine: 'duckdb',
        location: ':memory:',
        extras: { threads: '1', memorylimit: `${totalmem()}B`, importing: 'true' },
      },
      this.run,
    ));
  }

  /** Drops the session, which DuckDB leaves unusable after an internal error. The next statement opens another. */
  async restart(): Promise<void> {
    const session = await this.session();
    this.#session = undefined;
    await session.close();
  }

  async *read(select: string, columns: Column[], batch: Batch): AsyncGenerator<Batch> {
    const session = await this.session();
    const text = (this.#text ??= (await session.describeQuery("SELECT ''::VARCHAR"))[0]);
    const own = columns.map((column) => (column.engine === text.engine ? column : { ...text, name: column.name }));
    yield* session.read(select, own, batch);
  }

  /** DuckDB expands wildcards in a path, so they are escaped in its literal. */
  literalPath(path: string): string {
    return this.dialect.literal(path.replace(/[*?[]/g, '[$&]'));
  }

  /** Writes a temporary file, for the caller to remove. */
  async stage(bytes: Iterable<Uint8Array> | AsyncIterable<Uint8Array>): Promise<string> {
    const { signal } = this.run;
    signal.throwIfAborted();
    try {
      const path = join(await (this.#folder ??= mkdtemp(join(tmpdir(), 'rowferry-'))), String(this.#staged++));
      await pipeline(bytes, createWriteStream(path), { signal });
      return path;
    } catch (error) {
      if (error instanceof Failure) throw error;
      throw new Failure(
        'FILE_ACCESS',
        `Cannot write a temporary file in ${tmpdir()}: ${messageOf(error)}. Set TMPDIR to a folder with room.`,
        {},
        { cause: error },
      );
    }
  }

  /** Runs a SELECT over some bytes. `selectOf` is given the literal of their path. */
  async *parse(
    bytes: Buffer,
    selectOf: (path: string) => string,
    columns: Column[],
    batch: Batch,
  ): AsyncIterable<Batch> {
    const path = await this.stage([bytes]);
    const batches = this.read(selectOf(this.literalPath(path)), columns, batch);
    try {
      while (!(await batches.next()).done) yield batch;
    } finally {
      // DuckDB keeps the memory of an unfinished result until the session ends, so the result is read to its end.
      while (!(await batches.next().catch(() => ({ done: true }))).done);
      await rm(path, { force: true });
    }
  }

  async close(): Promise<void> {
    const [session, folder] = await Promise.all([this.#session?.catch(() => {}), this.#folder?.catch(() => {})]);
    await session?.close();
    if (folder) await rm(folder, { recursive: true, force: true, maxRetries: 2 }).catch(() => {});
  }
}
