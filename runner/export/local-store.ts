import type { Stats } from 'node:fs';
import {
  type FileHandle,
  lstat,
  mkdir,
  open,
  readFile,
  readdir,
  readlink,
  realpath,
  rename,
  rm,
  rmdir,
} from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import lockfile from 'proper-lockfile';
import { Failure, messageOf } from '../errors.js';
import { isS3 } from '../job/export.js';
import type { PendingFile, Store } from './store.js';

/** A killed run's lock is taken over once it has gone this long without a sign of life. */
const STALE_MS = 5000;
const RETRY_MS = 250;
/** The disk is kept this close behind, so that little is left to wait for at the end. */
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

/** Files are written under a hidden name in the same directory, and renamed. */
export class LocalStore implements Store {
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
    if (isS3(path)) return [];
    const real = (other: string): Promise<string> => realpath(other).catch(() => other);
    return [relative(this.#directory, path), relative(await real(this.#directory), await real(path))];
  }

  /** Replacing or removing a link would leave the file behind it stale. */
  async #existing(name: string): Promise<Stats | undefined> {
    const path = this.locate(name);
    const facts = await unlessAbsent(lstat(path));
    if (!facts?.isSymbolicLink()) return facts;
    throw new Failure(
      'FILE_ACCESS',
      `${path} is a link to ${await readlink(path)}. Export to the file itself, or remove the link.`,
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
      );
    }
  }

  claim(key: string): Promise<void> {
    return this.#explaining('', async () => {
      await mkdir(this.#directory, { recursive: true });
      const prefix = `.rowferry-${key}`;
      const options = {
        realpath: false,
        stale: STALE_MS,
        onCompromised: () =>
          this.run.abort(new Failure('TARGET_CHANGED', "Another export took over this one's files. Run it again.")),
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
          // A name that cannot be had fails here, before any file is in place.
          const older = await this.#existing(name);
          if (older && !older.isFile())
            throw new Failure('FILE_ACCESS', `${path} is not a file. Choose another --fileoutput.`);
          // A file that was kept private stays so.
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
      // The folders of a split value go with its last file.
      for (let folder = dirname(name); folder !== '.'; folder = dirname(folder))
        await rmdir(this.locate(folder)).catch(() => {});
    });
  }

  async close(): Promise<void> {
    if (this.#prefix) await this.#dropPending(this.#prefix).catch(() => {});
    await this.#release?.().catch(() => {});
  }
}
