import type { Stats } from 'node:fs';
import {
  type FileHandle,
  lstat,
  mkdir,
  open,
  readdir,
  readFile,
  readlink,
  realpath,
  rename,
  rm,
  rmdir,
} from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import lockfile from 'proper-lockfile';
import { Failure, messageOf } from '../../errors.js';
import { isStorageUrl } from '../../job/index.js';
import { inTargetFile } from '../subjects.js';
import type { PendingFile, StorageWriter } from '../writer.js';

/**
 * A running export keeps refreshing its lock file. A lock that is older than this was left by a killed run, and is
 * taken over.
 */
const STALE_MS = 5000;
const RETRY_MS = 250;
/** The file is synced in the background after this many bytes, so that the final sync has little to wait for. */
const SYNC_BYTES = 32 * 1024 * 1024;

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

function unlessAbsent<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: Error) => (codeOf(error) === 'ENOENT' ? undefined : Promise.reject(error)));
}

async function writeAll(file: FileHandle, pieces: AsyncIterable<Uint8Array> | Uint8Array[]): Promise<void> {
  let syncing = Promise.resolve();
  let unsynced = 0;
  for await (const bytes of pieces) {
    await file.appendFile(bytes);
    if ((unsynced += bytes.length) < SYNC_BYTES) continue;
    unsynced = 0;
    syncing = syncing.then(() => file.datasync());
    syncing.catch(() => {});
  }
  await syncing;
  await file.datasync();
}

/**
 * A rename within one file system is atomic, so each file is written under a hidden name in the directory and then
 * renamed.
 */
export class LocalWriter implements StorageWriter {
  readonly #directory: string;
  #prefix = '';
  #created = 0;
  #release: (() => Promise<void>) | undefined;

  constructor(
    directory: string,
    private readonly lockMs: number,
    private readonly run: AbortController,
  ) {
    this.#directory = resolve(directory);
  }

  locate(name: string): string {
    return join(this.#directory, name);
  }

  async namesOf(path: string): Promise<string[]> {
    if (isStorageUrl(path)) return [];
    const real = (other: string): Promise<string> => realpath(other).catch(() => other);
    return [relative(this.#directory, path), relative(await real(this.#directory), await real(path))];
  }

  /** Refuses a symbolic link, since replacing or removing the link would leave the file behind it stale. */
  async #existing(name: string): Promise<Stats | undefined> {
    const path = this.locate(name);
    const facts = await unlessAbsent(lstat(path));
    if (!facts?.isSymbolicLink()) return facts;
    throw new Failure(
      'FILE_ACCESS',
      `${path} is a link to ${await readlink(path)}. Export to the file itself, or remove the link.`,
      inTargetFile(path),
    );
  }

  async #explaining<T>(name: string, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof Failure || !(error as NodeJS.ErrnoException).syscall) throw error;
      throw new Failure(
        'FILE_ACCESS',
        `Cannot write ${this.locate(name)}: ${messageOf(error)}. Check the path, its rights and the free space.`,
        inTargetFile(this.locate(name)),
        { cause: error },
      );
    }
  }

  lock(key: string): Promise<void> {
    return this.#explaining('', async () => {
      await mkdir(this.#directory, { recursive: true });
      const prefix = `.rowferry-${key}`;
      const options = {
        realpath: false,
        stale: STALE_MS,
        onCompromised: () =>
          this.run.abort(
            new Failure(
              'TARGET_CHANGED',
              "Another export took over this one's files. Run it again.",
              inTargetFile(this.#directory),
            ),
          ),
      };
      const deadline = performance.now() + this.lockMs;
      while (
        !(this.#release = await lockfile
          .lock(this.locate(prefix), options)
          .catch((error: Error) => (codeOf(error) === 'ELOCKED' ? undefined : Promise.reject(error))))
      ) {
        if (performance.now() > deadline)
          throw new Failure(
            'LOCK_TIMEOUT',
            `Another export is writing these files in ${this.#directory}. Let it finish, or raise --locktimeout.`,
            inTargetFile(this.#directory),
          );
        await sleep(RETRY_MS);
        this.run.signal.throwIfAborted();
      }
      await this.#dropPending(`${prefix}-`);
      this.#prefix = `${prefix}-${crypto.randomUUID()}-`;
    });
  }

  async #dropPending(prefix: string): Promise<void> {
    for (const name of await readdir(this.#directory))
      if (name.startsWith(prefix)) await rm(this.locate(name), { force: true });
  }

  create(name: string): PendingFile {
    const hidden = this.locate(`${this.#prefix}${this.#created++}.tmp`);
    const path = this.locate(name);
    return {
      fill: (pieces) =>
        this.#explaining(name, async () => {
          // If the name cannot be used, the export fails here, before any file is in place.
          const older = await this.#existing(name);
          if (older && !older.isFile())
            throw new Failure('FILE_ACCESS', `${path} is not a file. Choose another --fileoutput.`, inTargetFile(path));
          // The new file gets the mode of the one that it replaces, so a private file stays private.
          const file = await open(hidden, 'wx', older?.mode);
          await writeAll(file, pieces).finally(() => file.close());
        }),
      publish: () =>
        this.#explaining(name, async () => {
          await mkdir(dirname(path), { recursive: true });
          await rename(hidden, path);
        }),
    };
  }

  has(name: string): Promise<boolean> {
    return this.#explaining(name, async () => (await this.#existing(name))?.isFile() === true);
  }

  readText(name: string): Promise<string | undefined> {
    return this.#explaining(name, () => unlessAbsent(readFile(this.locate(name), 'utf8')));
  }

  remove(name: string): Promise<void> {
    return this.#explaining(name, async () => {
      await rm(this.locate(name), { force: true });
      // A folder that is named after a split value is removed along with its last file.
      for (let folder = dirname(name); folder !== '.'; folder = dirname(folder))
        await rmdir(this.locate(folder)).catch(() => {});
    });
  }

  async close(): Promise<void> {
    if (this.#prefix) await this.#dropPending(this.#prefix).catch(() => {});
    await this.#release?.().catch(() => {});
  }
}
