import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import type { Change, Image } from '../engines/api/changes.js';
import { Failure, messageOf } from '../errors.js';
import type { ReplicateJob } from '../job/replicate.js';

/** About what a change, and each value of it, take in memory beyond their bytes. */
const OVERHEAD = { change: 120, value: 32 };
const GROUP_BYTES = 4 * 2 ** 20;

function weightOf(image: Image | undefined): number {
  let bytes = 0;
  for (const cell of image ?? [])
    bytes += OVERHEAD.value + (typeof cell === 'string' || cell instanceof Uint8Array ? cell.length : 0);
  return bytes;
}

function sizeOf(change: Change): number {
  const { before, after } = change as { before?: Image; after?: Image };
  return OVERHEAD.change + weightOf(before) + weightOf(after);
}

/** The file has no name once it is open, so no crash leaves it behind. */
export function openSpillFile(directory = tmpdir()): number {
  const path = join(directory, `rowferry-spill-${randomUUID()}`);
  return onDisk(directory, () => {
    const descriptor = openSync(path, 'wx+', 0o600);
    unlinkSync(path);
    return descriptor;
  });
}

function onDisk<T>(directory: string | undefined, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new Failure(
      'CONFIGURATION',
      `Cannot keep a large transaction in ${directory ?? tmpdir()}: ${messageOf(error)}. Make room, or name another directory with --spilldir.`,
    );
  }
}

/** The changes of one source transaction, until it commits. */
export class Transaction {
  /** Those after the spilled ones. */
  recent: Change[] = [];
  /** Of the recent ones. */
  bytes = 0;
  readonly #spilled: { offset: number; size: number; count: number }[] = [];
  #file: { descriptor: number; size: number } | undefined;

  constructor(private readonly limits: Pick<ReplicateJob, 'maxTxnMemoryBytes' | 'spillDir'>) {}

  get hasSpilled(): boolean {
    return this.#file !== undefined;
  }

  get isEmpty(): boolean {
    return this.recent.length === 0 && !this.hasSpilled;
  }

  add(change: Change): void {
    const limit = this.limits.maxTxnMemoryBytes;
    this.recent.push(change);
    this.bytes += sizeOf(change);
    if (this.bytes > (this.#file ? Math.min(limit, GROUP_BYTES) : limit)) this.#spill();
  }

  #spill(): void {
    const { spillDir } = this.limits;
    const file = (this.#file ??= { descriptor: openSpillFile(spillDir), size: 0 });
    for (const group of this.#takeRecent()) {
      const bytes = serialize(group);
      onDisk(spillDir, () => writeFileSync(file.descriptor, bytes));
      this.#spilled.push({ offset: file.size, size: bytes.length, count: group.length });
      file.size += bytes.length;
    }
  }

  *#takeRecent(): Iterable<Change[]> {
    const all = this.recent;
    [this.recent, this.bytes] = [[], 0];
    for (let end = 0; end < all.length;) {
      const start = end;
      for (let bytes = 0; end < all.length && bytes <= GROUP_BYTES;) bytes += sizeOf(all[end++]);
      yield all.slice(start, end);
    }
  }

  #read({ offset, size }: { offset: number; size: number }): Change[] {
    const bytes = Buffer.allocUnsafeSlow(size);
    onDisk(this.limits.spillDir, () => readSync(this.#file!.descriptor, bytes, 0, size, offset));
    return deserialize(bytes) as Change[];
  }

  /** Keeps so many of the first changes. */
  rollBack(keep: number): void {
    let spilled = this.#spilled.reduce((sum, { count }) => sum + count, 0);
    while (spilled > keep) {
      this.recent = this.#read(this.#spilled.pop()!);
      spilled -= this.recent.length;
    }
    this.recent = this.recent.slice(0, keep - spilled);
    this.bytes = this.recent.reduce((sum, change) => sum + sizeOf(change), 0);
  }

  /** All changes in their order, a bounded number at a time. */
  *groups(): Iterable<Change[]> {
    for (const place of this.#spilled) yield this.#read(place);
    yield* this.#takeRecent();
  }

  clear(): void {
    if (this.#file) closeSync(this.#file.descriptor);
    this.#file = undefined;
    this.recent = [];
    this.bytes = this.#spilled.length = 0;
  }
}
