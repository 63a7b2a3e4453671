import { mkdtemp, rm } from 'node:fs/promises';
import { availableParallelism, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import duckdb from '@duckdb/node-bindings';
import pLimit from 'p-limit';
import type { Rows } from '../../codec/payload.js';
import type { Endpoint } from '../../connection/endpoint.js';
import { Failure, messageOf } from '../../errors.js';
import { Locks } from './locks.js';
import { runWhole } from './results.js';

/** DuckDB's own limit is most of the machine, which it fills with cached blocks. */
const MEMORY_BYTES = 512 * 2 ** 20;
/** Each thread needs its share of that memory, and more of them could not be fed. */
const MOST_THREADS = 4;
const SHARE_OF_MACHINE = 0.8;

/** What a connection string may set, by the names that `Access.extras` gives them. */
const SETTINGS = { memorylimit: 'memory_limit', threads: 'threads', tempdirectory: 'temp_directory' };

/** One running DuckDB, with nothing in it but what is attached. It is never shared between threads. */
export class Instance {
  /** The name of the attached file, which each session must USE. */
  catalog: string | undefined;
  readonly tags = new Set<string>();
  readonly locks = new Locks();
  /** Commits take turns with whoever opens several snapshots of one moment. */
  readonly betweenCommits = pLimit(1);
  readonly #inTurn = pLimit(1);
  #memoryBytes = MEMORY_BYTES;

  private constructor(
    readonly database: duckdb.Database,
    readonly connection: duckdb.Connection,
    private readonly ownFolder: string | undefined,
    private readonly limitGiven: boolean,
  ) {}

  /** Without `spillTo`, what does not fit in memory goes to a private folder. */
  static async start({ extras, side }: Endpoint, spillTo?: string): Promise<Instance> {
    const ownFolder = spillTo || extras.tempdirectory ? undefined : await mkdtemp(join(tmpdir(), 'rowferry-duckdb-'));
    const settings: Record<string, string | undefined> = {
      autoinstall_known_extensions: 'false',
      // A file is read once, so a cache of it would only make memory grow with it.
      enable_external_file_cache: 'false',
      memory_limit: `${MEMORY_BYTES}B`,
      threads: String(Math.min(availableParallelism(), MOST_THREADS)),
      temp_directory: spillTo ?? ownFolder,
    };
    for (const [key, name] of Object.entries(SETTINGS)) settings[name] = extras[key] ?? settings[name];
    try {
      const config = duckdb.create_config();
      for (const [name, value] of Object.entries(settings)) duckdb.set_config(config, name, value!);
      const database = await duckdb.open(':memory:', config);
      return new Instance(database, await duckdb.connect(database), ownFolder, 'memorylimit' in extras);
    } catch (error) {
      if (ownFolder) await rm(ownFolder, { recursive: true, force: true });
      const names = Object.values(SETTINGS).join(', ');
      throw new Failure(
        'CONFIGURATION',
        `Cannot start DuckDB: ${messageOf(error)}. Check ${names} in --${side}connectstring.`,
      );
    }
  }

  /** Outside every session's transaction. */
  async query(sql: string): Promise<Rows> {
    return (await this.#inTurn(() => runWhole(this.connection, sql))).rows;
  }

  /**
   * DuckDB cannot spill an index that a transaction has changed, and copies it at the commit. So the limit grows with
   * the indexes in memory, and with the `expected` bytes of those that the next statement will load or build.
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
