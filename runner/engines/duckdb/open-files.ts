import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { Failure, messageOf } from '../../errors.js';
import type { Use } from '../api/index.js';
import { attachFile, createFile } from './attach.js';
import { startHeartbeat } from './heartbeat.js';
import { IN_MEMORY } from './in-memory.js';
import { Instance } from './instance.js';
import { quote } from './sql.js';
import { registerTableFunction } from './table-function.js';

/*
 * The operating system's lock on a file belongs to the process, and is released when any descriptor of the file is
 * closed. All sessions on one file therefore share one instance on the main thread, and no other code may open the
 * file.
 */

export interface InstanceLease {
  instance: Instance;
  close(): Promise<void>;
}

interface OpenFile {
  path: string;
  opened: Promise<InstanceLease>;
  users: number;
  closed?: Promise<void>;
}

type Log = (message: string) => void;

const STRENGTH = { read: 0, write: 1, create: 2 };
const openFiles = new Set<OpenFile>();

function cannotOpen({ endpoint: { side, location } }: Use, reason: string, options?: ErrorOptions): Failure {
  return new Failure('CONNECTION_FAILED', `Cannot open the ${side} ${location}: ${reason}`, { side }, options);
}

function pathOf(use: Use): string {
  const path = resolve(use.endpoint.location!);
  if (existsSync(path)) return realpathSync(path);
  if (existsSync(dirname(path))) return join(realpathSync(dirname(path)), basename(path));
  throw cannotOpen(use, 'its folder does not exist. Check the path.');
}

function isSameFile(a: string, b: string): boolean {
  const [first, second] = [a, b].map((path) => statSync(path, { bigint: true, throwIfNoEntry: false }));
  return a === b || (first !== undefined && first.ino !== 0n && first.ino === second?.ino && first.dev === second.dev);
}

function requireFile(use: Use, path: string): void {
  const { endpoint, intent } = use;
  if (existsSync(path) || intent === 'create' || (endpoint.side === 'target' && intent === 'read')) return;
  const advice = endpoint.side === 'target' ? ', or use --loadmode Create' : '';
  throw cannotOpen(use, `there is no such file. Check the path${advice}.`);
}

async function open(use: Use, path: string, signal: AbortSignal, log: Log): Promise<InstanceLease> {
  const writes = use.intent !== 'read';
  // Only a writer spills to disk beside the file. Concurrent readers would use the same names for their spilled blocks,
  // and may lack the right to write to that folder.
  const instance = await Instance.start(use.endpoint, writes ? `${path}.tmp` : undefined);
  try {
    if (writes) registerTableFunction(instance.connection);
    if (writes && !existsSync(path)) await createFile(instance, path);
    // A run that only plans does not create its target, so it sees an empty database if the file does not exist.
    if (existsSync(path)) await attachFile(instance, path, use, signal, log);
  } catch (error) {
    await instance.close();
    if (error instanceof Failure) throw error;
    const said = messageOf(error).split('\n')[0].replace(/[.!]$/, '');
    throw cannotOpen(
      use,
      `${said}. Check that it is a DuckDB database, and that you may ${writes ? 'write' : 'read'} it.`,
      { cause: error },
    );
  }
  const stopHeartbeat = startHeartbeat(path);
  return {
    instance,
    async close() {
      // DETACH checkpoints the write-ahead log into the file. If that fails, the log stays for the next writer.
      if (instance.catalog) await instance.query(`DETACH ${quote(instance.catalog)}`).catch(() => {});
      await instance.close();
      stopHeartbeat();
    },
  };
}

/**
 * Returns this process's instance for a file. The first user decides whether the instance can write, which is why a run
 * calls `lockFiles` before it opens any session.
 */
export async function leaseFile(use: Use, signal: AbortSignal, log: Log = () => {}): Promise<InstanceLease> {
  const path = pathOf(use);
  const found = [...openFiles].find((held) => isSameFile(held.path, path));
  if (found?.closed) return found.closed.then(() => leaseFile(use, signal, log));
  if (!found) requireFile(use, path);
  const file = found ?? { path, opened: open(use, path, signal, log), users: 0 };
  openFiles.add(file);
  file.users++;
  const close = async (): Promise<void> => {
    if (--file.users > 0) return;
    file.closed = file.opened
      .then((lease) => lease.close())
      .catch(() => {})
      .finally(() => openFiles.delete(file));
    await file.closed;
  };
  try {
    return { instance: (await file.opened).instance, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Locks files in the order of their paths, so that two runs in opposite directions cannot deadlock. */
export async function lockFiles(uses: Use[], signal: AbortSignal, log: Log): Promise<{ close(): Promise<void> }> {
  const wanted = uses
    .filter(({ endpoint }) => endpoint.location !== IN_MEMORY)
    .map((use) => ({ use, path: pathOf(use) }));
  for (const { use, path } of wanted) requireFile(use, path);
  const files = wanted
    .sort((a, b) => STRENGTH[b.use.intent] - STRENGTH[a.use.intent])
    .filter(({ path }, i, all) => all.findIndex((other) => isSameFile(other.path, path)) === i)
    .sort((a, b) => (a.path < b.path ? -1 : 1));
  const leases: InstanceLease[] = [];
  const close = async (): Promise<void> => void (await Promise.all(leases.map((lease) => lease.close())));
  try {
    for (const { use } of files) leases.push(await leaseFile(use, signal, log));
    return { close };
  } catch (error) {
    await close();
    throw error;
  }
}
