import { Readable } from 'node:stream';
import { Batch } from '../../batch/batch.js';
import { toBatches } from '../../codec/text-rows.js';
import type { Change, ChangeLog, Image } from '../../engines/api/changes.js';
import { Failure, quoted } from '../../errors.js';
import type { Progress } from '../pipeline.js';
import type { Applier } from '../sink.js';
import { type Ahead, type Journal, stateFields } from './state.js';
import { type Row, sizeOf, type Store, type Write } from './store.js';
import type { StoredTable } from './table.js';

/*
 * An update that omits a value takes it from the store, so it cannot be replayed over what later changes wrote. Each
 * write therefore records how many of each table's changes the store holds past its position, and a replay skips them.
 * A store that is not atomic first puts such a write into its state as a journal. Other writes can simply be repeated.
 */

const HELD_BYTES = 4 * 2 ** 20;
/** Where it is atomic, a write ends inside a group of changes only if rows from the store make it this large. */
const MOST_HELD_BYTES = 32 * 2 ** 20;
const MOST_READ_AT_ONCE = 200;

interface Lane {
  table: StoredTable;
  /** Changes since the last commit, and how many after that commit an earlier run has written. */
  seen: number;
  ahead: number;
  held: Map<string, Row | null>;
  /** Rows of the store that changes will need. */
  fetched: Map<string, Row | undefined>;
  largestRow: number;
}

/** Removes the row `from`, and writes the row `to`. */
interface Step {
  lane: Lane;
  from?: string;
  to?: string;
  values: (string | null | undefined)[];
}

export class StoreApplier implements Applier {
  readonly #lanes: Lane[];
  #heldBytes = 0;
  #hasRead = false;

  constructor(
    private readonly store: Store,
    private readonly changes: ChangeLog,
    tables: StoredTable[],
    ahead: Ahead,
  ) {
    const counts = new Map(ahead);
    this.#lanes = tables.map((table) => ({
      table,
      seen: 0,
      ahead: counts.get(table.home) ?? 0,
      held: new Map(),
      fetched: new Map(),
      largestRow: 0,
    }));
  }

  async apply(changes: Change[]): Promise<void> {
    const steps = await this.#stepsOf(changes);
    for (const [i, { lane, from, to, values }] of steps.entries()) {
      if (lane.seen < lane.ahead) {
        lane.seen++;
        continue;
      }
      if (changes[i].kind === 'truncate') {
        await this.#flush();
        await this.store.empty(lane.table.home);
      } else {
        const omits = values.includes(undefined);
        const most = i === 0 || !this.store.isAtomic ? HELD_BYTES : omits ? MOST_HELD_BYTES : Infinity;
        if (this.#heldBytes > most) await this.#flush();
        const earlier = omits ? await this.#earlierRow(steps, i) : [];
        if (from !== undefined && from !== to) this.#hold(lane, from, null);
        const row = values.map((value, column) => (value === undefined ? earlier[column] : value));
        if (to !== undefined) this.#hold(lane, to, row);
      }
      lane.seen++;
    }
  }

  async commit(progress: Progress): Promise<void> {
    for (const lane of this.#lanes) [lane.ahead, lane.seen] = [Math.max(lane.ahead - lane.seen, 0), 0];
    await this.#flush(progress);
  }

  allowed(): [] {
    return [];
  }

  async #stepsOf(changes: Change[]): Promise<Step[]> {
    const images = new Map<number, Image[]>();
    for (const change of changes) {
      const list = images.get(change.table) ?? images.set(change.table, []).get(change.table)!;
      if ('before' in change && change.before) list.push(change.before);
      if ('after' in change) list.push(change.after);
    }
    const printed = new Map<Image | undefined, Row>();
    for (const [place, list] of images) {
      const { table } = this.#lanes[place];
      const { columns } = table.source;
      const cells = Readable.from([list.map((image) => columns.map((_, column) => image[column] ?? null))]);
      const parsers = columns.map((column) => this.changes.parserFor(column));
      let next = 0;
      for await (const batch of toBatches(cells, columns, new Batch(columns.length, list.length), parsers))
        for (const row of table.print(batch)) printed.set(list[next++], row);
    }
    return changes.map((change) => {
      const lane = this.#lanes[change.table];
      const before = 'before' in change ? printed.get(change.before) : undefined;
      const from = before && lane.table.idOf(before);
      if (!('after' in change)) return { lane, from, values: [] };
      // What the log omits is never NULL.
      const values = printed
        .get(change.after)!
        .map((value, column) => (change.after[column] === undefined ? (before?.[column] ?? undefined) : value));
      const to = lane.table.idOf(values);
      return { lane, from: from ?? to, to, values };
    });
  }

  /** The row as it is before that step. A read brings along what the next steps will need. */
  async #earlierRow(steps: Step[], at: number): Promise<Row> {
    const { lane } = steps[at];
    const { table, held, fetched } = lane;
    const id = steps[at].from!;
    if (!held.has(id) && !fetched.has(id)) {
      const most = lane.largestRow === 0 ? 1 : Math.ceil(HELD_BYTES / lane.largestRow);
      const needy = steps
        .slice(at, at + MOST_READ_AT_ONCE)
        .filter((step) => step.lane === lane && step.values.includes(undefined));
      const ids = [...new Set(needy.map(({ from }) => from!))].slice(0, most);
      fetched.clear();
      for (const [i, row = null] of (await this.store.read(table, ids)).entries()) {
        fetched.set(ids[i], row ?? undefined);
        lane.largestRow = Math.max(lane.largestRow, sizeOf({ id, row }));
      }
      this.#hasRead = true;
    }
    const row = held.has(id) ? held.get(id) : fetched.get(id);
    if (row) return row;
    throw new Failure(
      'TARGET_CHANGED',
      `The target has lost the row of ${table.label} with the key ${quoted(id)}, and the log holds only part of it. ` +
        'Copy the table again with --recopy.',
    );
  }

  #hold(lane: Lane, id: string, row: Row | null): void {
    lane.held.set(id, row);
    this.#heldBytes += sizeOf({ id, row });
  }

  async #flush(checkpoint?: Progress): Promise<void> {
    const lanes = this.#lanes;
    const writes = lanes.flatMap(({ table, held }) => [...held].map(([id, row]): Write => ({ shelf: table, id, row })));
    const ahead: Ahead = lanes.map(({ table, seen, ahead }) => [table.home, Math.max(seen, ahead)]);
    const state = { checkpoint, ahead: ahead.filter(([, changes]) => changes > 0) };
    if (this.#hasRead && !this.store.isAtomic) {
      const journal: Journal = writes.map(({ shelf, id, row }) => [shelf.home, id, row]);
      await this.store.write([], stateFields({ ...state, journal }));
      await this.store.write(writes, stateFields({ journal: [] }));
    } else await this.store.write(writes, stateFields(state));
    for (const { held, fetched } of lanes) for (const rows of [held, fetched]) rows.clear();
    this.#heldBytes = 0;
    this.#hasRead = false;
  }
}
