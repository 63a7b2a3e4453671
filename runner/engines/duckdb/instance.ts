import { mkdtemp, rm } from 'node:fs/promises';
import { availableParallelism, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import duckdb from '@duckdb/node-bindings';
import pLimit from 'p-limit';
import type { Rows } from '../../codec/index.js';
import type { Endpoint } from '../../connection/index.js';
import { Failure, messageOf } from '../../errors.js';
import { Locks } from './locks.js';
import { runWhole } from './results.js';

/** DuckDB's default limit is most of the machine's memory, which it fills with cached blocks, so a lower one is set. */
const MEMORY_BYTES = 512 * 2 ** 20;
/** Each thread needs a share of that memory, and rows do not arrive fast enough to keep more threads busy. */
const MOST_THREADS = 4;
const SHARE_OF_MACHINE = 0.8;

/** The settings that a connection string may give, by their keys in `Endpoint.extras`. */
const SETTINGS = { memorylimit: 'memory_limit', threads: 'threads', tempdirectory: 'temp_directory' };

/** A running DuckDB that holds nothing except the attached file. It is never shared between threads. */
export class Instance {
  /** The name of the attached file, which each session must USE. */
  catalog: string | undefined;
  readonly tags = new Set<string>();
  readonly locks = new Locks();
  /** Runs commits one at a time, and holds them back while several snapshots of the same moment are being opened. */
  readonly betweenCommits = pLimit(1);
  readonly #oneAtATime = pLimit(1);
  #memoryBytes = MEMORY_BYTES;

  private constructor(
    readonly database: duckdb.Database,
    readonly connection: duckdb.Connection,
    private readonly ownFolder: string | undefined,
    private readonly limitGiven: boolean,
  ) {}

  /** Without `spillTo`, DuckDB spills to a private temporary folder when it runs out of memory. */
  static async start({ extras, side }: Endpoint, spillTo?: string): Promise<Instance> {
    const ownFolder = spillTo || extras.tempdirectory ? undefined : await mkdtemp(join(tmpdir(), 'rowferry-duckdb-'));
    const settings: Record<string, string | undefined> = {
      autoinstall_known_extensions: 'false',
      // Each file is read only once, so caching it would only make memory grow with the file's size.
      enable_external_file_cache: 'false',
      memory_limit: `${MEMORY_BYTES}B`,
      threads: String(Math.min(availableParallelism(), MOST_THREADS)),
      temp_directory: spillTo ?? ownFolder,
    };
    for (const [key, name] of Object.entries(SETTINGS)) settings[name] = extras[key] ?? settings[name];
    try {
      const config = duckdb.create_config();
      for (const [name, value] of Object.entries(settings))
        if (value !== undefined) duckdb.set_config(config, name, value);
      const database = await duckdb.open(':memory:', config);
      return new Instance(database, await duckdb.connect(database), ownFolder, 'memorylimit' in extras);
    } catch (error) {
      if (ownFolder) await rm(ownFolder, { recursive: true, force: true });
      const names = Object.values(SETTINGS).join(', ');
      throw new Failure(
        'CONFIGURATION',
        `Cannot start DuckDB: ${messageOf(error)}. Check ${names} in --${side}connectstring.`,
        { side },
        { cause: error },
      );
    }
  }

  /** Runs SQL on the instance's own connection, outside every session's transaction. */
  async query(sql: string): Promise<Rows> {
    return (await this.#oneAtATime(() => runWhole(this.connection, sql))).rows;
  }

  /**
   * DuckDB cannot spill an index that a transaction has changed, and copies it at the commit. The memory limit is
   * therefore raised to cover the indexes in memory, plus the `expected` bytes that the next statement will load or
   * build.
   */
  async makeRoomForIndexes(expected: number): Promise<void> {
    if (this.limitGiven) return;
    const [[used]] = await this.query("SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'ART_INDEX'");
    const machine = Math.min(totalmem(), process.constrainedMemory() || Infinity) * SHARE_OF_MACHINE;
    const wanted = Math.round(Math.min(MEMORY_BYTES + 3 * Number(used) + expected, machine));
    if (wanted > this.#memoryBytes) await this.query(`SET memory_limit = '${(this.#memoryBytes = wanted)}B'`);
  }

  async close(): Promise<void> {
    duckdb.disconnect_sync(this.connection);
    duckdb.close_sync(this.database);
    if (this.ownFolder) await rm(this.ownFolder, { recursive: true, force: true });
  }
}
