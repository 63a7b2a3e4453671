import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { Failure, messageOf } from '../../runner/errors.js';
import type { Log } from '../../runner/log/index.js';
import type { Flow } from '../flow/model.js';
import { isUnderWay, type RunRecord } from '../run/run-record.js';
import { readRun } from './stored-run.js';

/** A record's name is its start and its id, so the names sort by time. A process that is killed as it writes leaves a suffix. */
const RECORD = /^\d{8}T\d{9}Z-[\w-]+\.json/;
/** No name that was read from a file may lead out of the history's folder. */
const FOLDER = /^\w[\w.-]*~\w[\w.-]*$/;

/** A flow with thousands of tasks or tables has large records. */
const MOST_BYTES = 100_000_000;

const isMissing = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === 'ENOENT';

function stateFolder(): string {
  const given = process.env.XDG_STATE_HOME ?? '';
  // The XDG specification says to ignore a relative path.
  const folder = isAbsolute(given) ? given : join(homedir(), '.local', 'state');
  if (!isAbsolute(folder)) throw new Error('there is no home folder');
  return join(folder, 'rowferry');
}

/** This file names the flow that last ran from a path, for the time when the flow at that path cannot be read. */
function noteFor(file: string): string {
  return join(stateFolder(), 'flow-files', createHash('sha256').update(resolve(file)).digest('hex'));
}

async function writePrivately(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFileAtomic(path, text, { mode: 0o600 });
}

/** The stored runs of one flow. As in Kestra, a flow is known by its namespace and its id, wherever its file is. */
export class FlowHistory {
  private constructor(private readonly key: string) {}

  static of({ namespace, id }: Flow): FlowHistory {
    return new FlowHistory(`${namespace}~${id}`);
  }

  /** The history of the flow that last ran from this file, if any has. */
  static async lastAt(file: string): Promise<FlowHistory | undefined> {
    try {
      const key = await readFile(noteFor(file), 'utf8');
      return FOLDER.test(key) ? new FlowHistory(key) : undefined;
    } catch {
      return undefined;
    }
  }

  get flow(): string {
    return this.key.replace('~', '.');
  }

  get folder(): string {
    return join(stateFolder(), 'runs', this.key);
  }

  async noteFile(file: string): Promise<void> {
    await writePrivately(noteFor(file), this.key);
  }

  /** Each run has a file of its own, which only its process writes, so runs need no lock. */
  save(id: string, createdAt: number, text: string): Promise<void> {
    const stamp = new Date(createdAt).toISOString().replace(/\W/g, '');
    return writePrivately(join(this.folder, `${stamp}-${id}.json`), text);
  }

  /** Removes all runs but the newest, except those that are still under way. */
  async prune(kept: number): Promise<void> {
    const names = await this.#names();
    const records = names.filter((name) => name.endsWith('.json'));
    let bytes = 0;
    for (const [i, record] of records.entries()) {
      // Another run may be pruning too.
      bytes += (await stat(join(this.folder, record)).catch(() => undefined))?.size ?? 0;
      if (i === 0 || (i < kept && bytes <= MOST_BYTES)) continue;
      const run = await readRun(join(this.folder, record)).catch(() => undefined);
      if (run && isUnderWay(run)) continue;
      for (const name of names.filter((one) => one.startsWith(record)))
        await rm(join(this.folder, name), { force: true });
    }
  }

  /** Gives the runs, the newest first. A record that cannot be read gets a warning. */
  async runs(log: Log): Promise<RunRecord[]> {
    const runs: RunRecord[] = [];
    for (const name of (await this.#names()).filter((one) => one.endsWith('.json'))) {
      const path = join(this.folder, name);
      try {
        runs.push(await readRun(path));
      } catch (error) {
        // Another run may have pruned it.
        if (!isMissing(error)) log.warn(`The record ${path} is left out. ${messageOf(error)}`);
      }
    }
    return runs.sort((a, b) => b.startedAt - a.startedAt);
  }

  async #names(): Promise<string[]> {
    try {
      return (await readdir(this.folder))
        .filter((name) => RECORD.test(name))
        .sort()
        .reverse();
    } catch (error) {
      if (isMissing(error)) return [];
      const advice = 'Check XDG_STATE_HOME, and the rights to that folder.';
      throw new Failure('FILE_ACCESS', `Cannot read the history: ${messageOf(error)}. ${advice}`, {}, { cause: error });
    }
  }
}
