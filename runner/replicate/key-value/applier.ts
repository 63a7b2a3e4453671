import { Readable } from 'node:stream';
import { Batch } from '../../batch/index.js';
import { toBatches } from '../../codec/index.js';
import type { Change, ChangeLog, Image, RowSink, RowWrite, TextRow } from '../../engines/api/index.js';
import { Failure, quoted } from '../../errors.js';
import { listAt } from '../list-at.js';
import type { Checkpoint } from '../pipeline.js';
import type { Applier } from '../sink.js';
import { type Ahead, type Journal, stateFields } from './state.js';
import { type CollectionTable, sizeOf } from './table.js';

/*
 * The log may omit a value that an update left alone. That value is read from the target, so the update cannot be
 * replayed once later changes have been written. Each flush therefore records how many of each table's changes the
 * target holds beyond the checkpoint, and a replay skips them. A target that is not atomic first saves such a flush in
 * its state, as a journal. Other flushes can simply be repeated.
 */

const PENDING_BYTES = 4 * 2 ** 20;
/** In an atomic target, a group of changes is split only if the rows that were read back make it this large. */
const MOST_PENDING_BYTES = 32 * 2 ** 20;
const MOST_READ_AT_ONCE = 200;

interface TableBuffer {
  table: CollectionTable;
  /** `seen` counts the changes since the last commit, and `ahead` those after it that an earlier run has written. */
  seen: number;
  ahead: number;
  pending: Map<string, TextRow | null>;
  /** The rows that were read from the target, because coming changes omit some of their values. */
  fetched: Map<string, TextRow | undefined>;
  largestRow: number;
}

/** A change that deletes the row with the id `from`, and writes the row with the id `to`. */
interface RowChange {
  buffer: TableBuffer;
  from?: string;
  to?: string;
  values: (string | null | undefined)[];
}

export class KeyValueApplier implements Applier {
  readonly #buffers: TableBuffer[];
  #pendingBytes = 0;
  #hasRead = false;

  constructor(
    private readonly target: RowSink,
    private readonly changes: ChangeLog,
    tables: CollectionTable[],
    ahead: Ahead,
  ) {
    const counts = new Map(ahead);
    this.#buffers = tables.map((table) => ({
      table,
      seen: 0,
      ahead: counts.get(table.name) ?? 0,
      pending: new Map(),
      fetched: new Map(),
      largestRow: 0,
    }));
  }

  async apply(changes: Change[]): Promise<void> {
    const rowChanges = await this.#rowChangesOf(changes);
    for (const [i, { buffer, from, to, values }] of rowChanges.entries()) {
      if (buffer.seen < buffer.ahead) {
        buffer.seen++;
        continue;
      }
      if (changes[i].kind === 'truncate') {
        await this.#flush();
        await this.target.truncate(buffer.table.name);
      } else {
        const omits = values.includes(undefined);
        const most = i === 0 || !this.target.isAtomic ? PENDING_BYTES : omits ? MOST_PENDING_BYTES : Infinity;
        if (this.#pendingBytes > most) await this.#flush();
        const earlier = omits && from !== undefined ? await this.#earlierRow(rowChanges, i, from) : [];
        if (from !== undefined && from !== to) this.#add(buffer, from, null);
        const row = values.map((value, column) => (value === undefined ? earlier[column] : value));
        if (to !== undefined) this.#add(buffer, to, row);
      }
      buffer.seen++;
    }
  }

  async commit(checkpoint: Checkpoint): Promise<void> {
    for (const buffer of this.#buffers) [buffer.ahead, buffer.seen] = [Math.max(buffer.ahead - buffer.seen, 0), 0];
    await this.#flush(checkpoint);
  }

  async #rowChangesOf(changes: Change[]): Promise<RowChange[]> {
    const images = new Map<number, Image[]>();
    for (const change of changes) {
      const list = listAt(images, change.table);
      if ('before' in change && change.before) list.push(change.before);
      if ('after' in change) list.push(change.after);
    }
    const printed = new Map<Image | undefined, TextRow>();
    for (const [place, list] of images) {
      const { table } = this.#buffers[place];
      const { columns } = table.source;
      const cells = Readable.from([list.map((image) => columns.map((_, column) => image[column] ?? null))]);
      const parsers = columns.map((column) => this.changes.parserFor(column));
      let next = 0;
      for await (const batch of toBatches(cells, columns, new Batch(columns.length, list.length), parsers))
        for (const row of table.print(batch)) printed.set(list[next++], row);
    }
    return changes.map((change) => {
      const buffer = this.#buffers[change.table];
      const before = 'before' in change ? printed.get(change.before) : undefined;
      const from = before && buffer.table.idOf(before);
      if (!('after' in change)) return { buffer, from, values: [] };
      // The log never omits a NULL, so a NULL in the old row means that it lacks the value too.
      const values = printed
        .get(change.after)!
        .map((value, column) => (change.after[column] === undefined ? (before?.[column] ?? undefined) : value));
      const to = buffer.table.idOf(values);
      return { buffer, from: from ?? to, to, values };
    });
  }

  /**
   * Returns the row as it is before the change at `at`. A read also fetches the rows that the next changes will need.
   */
  async #earlierRow(rowChanges: RowChange[], at: number, id: string): Promise<TextRow> {
    const { buffer } = rowChanges[at];
    const { table, pending, fetched } = buffer;
    if (!pending.has(id) && !fetched.has(id)) {
      const most = buffer.largestRow === 0 ? 1 : Math.ceil(PENDING_BYTES / buffer.largestRow);
      const needy = rowChanges
        .slice(at, at + MOST_READ_AT_ONCE)
        .filter((change) => change.buffer === buffer && change.values.includes(undefined));
      const ids = [...new Set(needy.flatMap(({ from }) => from ?? []))].slice(0, most);
      fetched.clear();
      for (const [i, row = null] of (await this.target.read(table, ids)).entries()) {
        fetched.set(ids[i], row ?? undefined);
        buffer.largestRow = Math.max(buffer.largestRow, sizeOf({ id, row }));
      }
      this.#hasRead = true;
    }
    const row = pending.has(id) ? pending.get(id) : fetched.get(id);
    if (row) return row;
    throw new Failure(
      'TARGET_CHANGED',
      `The target has lost the row of ${table.label} with the key ${quoted(id)}, and the log holds only part of it. ` +
        'Copy the table again with --recopy.',
      { side: 'target', table: table.label, row: id },
    );
  }

  #add(buffer: TableBuffer, id: string, row: TextRow | null): void {
    buffer.pending.set(id, row);
    this.#pendingBytes += sizeOf({ id, row });
  }

  async #flush(checkpoint?: Checkpoint): Promise<void> {
    const buffers = this.#buffers;
    const writes = buffers.flatMap(({ table, pending }) =>
      [...pending].map(([id, row]): RowWrite => ({ collection: table, id, row })),
    );
    const ahead: Ahead = buffers.map(({ table, seen, ahead }) => [table.name, Math.max(seen, ahead)]);
    const state = { checkpoint, ahead: ahead.filter(([, changes]) => changes > 0) };
    if (this.#hasRead && !this.target.isAtomic) {
      const journal: Journal = writes.map(({ collection, id, row }) => [collection.name, id, row]);
      await this.target.write([], stateFields({ ...state, journal }));
      await this.target.write(writes, stateFields({ journal: [] }));
    } else await this.target.write(writes, stateFields(state));
    for (const { pending, fetched } of buffers) for (const rows of [pending, fetched]) rows.clear();
    this.#pendingBytes = 0;
    this.#hasRead = false;
  }
}
