import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import type { Change, Image } from '../engines/api/index.js';
import { Failure, messageOf } from '../errors.js';
import type { ReplicateJob } from '../job/index.js';

/** An estimate of the memory that a change, and each of its values, takes beyond the bytes of its data. */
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

/** The file is unlinked as soon as it is open, so that no crash leaves it behind. */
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
      {},
      { cause: error },
    );
  }
}

/** Where a group of `count` changes is in the spill file. */
interface SpilledGroup {
  descriptor: number;
  offset: number;
  size: number;
  count: number;
}

/** Buffers the changes of one source transaction until it commits. A large one spills to disk. */
export class Transaction {
  /** The changes that are in memory. They come after the spilled ones. */
  recent: Change[] = [];
  /** The size of the changes that are in memory. */
  bytes = 0;
  readonly #spilled: SpilledGroup[] = [];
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
      this.#spilled.push({ descriptor: file.descriptor, offset: file.size, size: bytes.length, count: group.length });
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

  #read({ descriptor, offset, size }: SpilledGroup): Change[] {
    const bytes = Buffer.allocUnsafeSlow(size);
    onDisk(this.limits.spillDir, () => readSync(descriptor, bytes, 0, size, offset));
    return deserialize(bytes) as Change[];
  }

  /** Keeps the first `keep` changes, and discards the rest. */
  rollBack(keep: number): void {
    let spilled = this.#spilled.reduce((sum, { count }) => sum + count, 0);
    while (spilled > keep) {
      const [last] = this.#spilled.splice(-1);
      this.recent = this.#read(last);
      spilled -= this.recent.length;
    }
    this.recent = this.recent.slice(0, keep - spilled);
    this.bytes = this.recent.reduce((sum, change) => sum + sizeOf(change), 0);
  }

  /** Yields all the changes in their order, in groups of a bounded size. */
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
