import type { Change, Image } from '../engines/api/index.js';

/** The net change to the row with one key. */
export interface NetChange {
  /** Any image of the row, from which its key can be read. */
  keyed: Image;
  /** The row's new values, or absent if the row is deleted. A value that it lacks stays as it is in the target. */
  row?: Image;
  /** The target has no row with this key yet. */
  isNew: boolean;
}

export type Update = Extract<Change, { kind: 'update' }>;

/** An update for which the log gives the old row, as it always does when the key changes. */
export type UpdateWithBefore = Update & { before: Image };

function textOf(cell: Image[number]): string {
  if (typeof cell === 'string') return cell;
  if (cell instanceof Uint8Array) return Buffer.from(cell.buffer, cell.byteOffset, cell.length).toString('latin1');
  return Object.is(cell, -0) ? '-0' : String(cell);
}

/** Returns a text that two rows share only if they have the same values at these places. */
export function identityIn(row: Image, places: number[]): string {
  if (places.length === 1 && row[places[0]] !== null) return `=${textOf(row[places[0]])}`;
  return JSON.stringify(places.map((place) => (row[place] === null ? null : textOf(row[place]))));
}

export const differIn = (one: Image, other: Image, places: number[]): boolean =>
  places.length > 0 && identityIn(one, places) !== identityIn(other, places);

export const isWhole = (row: Image): boolean => !row.includes(undefined);

const filled = (row: Image, earlier: Image | undefined): Image =>
  earlier && !isWhole(row) ? row.map((cell, i) => (cell === undefined ? earlier[i] : cell)) : row;

/** The net effect of a run of changes on a table with a key. */
export class NetChanges {
  /** The table is emptied first. */
  truncated = false;
  readonly byKey = new Map<string, NetChange>();

  /** `key` holds the places of the key's columns in a row. */
  constructor(private readonly key: number[]) {}

  changesKey(change: Update): change is UpdateWithBefore {
    const { before, after } = change;
    return before !== undefined && identityIn(before, this.key) !== identityIn(after, this.key);
  }

  /** Returns false, and adds nothing, for an update that changes a key and omits values which only the target has. */
  add(change: Change): boolean {
    if (change.kind === 'truncate') {
      this.truncated = true;
      this.byKey.clear();
    } else if (change.kind === 'insert') {
      this.#put(change.after, true);
    } else if (change.kind === 'delete') {
      this.#remove(change.before);
    } else if (!this.changesKey(change)) {
      this.#put(change.after, false);
    } else {
      const row = filled(change.after, this.byKey.get(identityIn(change.before, this.key))?.row);
      if (!isWhole(row)) return false;
      this.#remove(change.before);
      this.#put(row, true);
    }
    return true;
  }

  /** Whether a truncation, or a change to the row with this key, is pending. */
  touches(row: Image): boolean {
    return this.truncated || this.byKey.has(identityIn(row, this.key));
  }

  /** Whether any row is to be inserted or updated. */
  hasRows(): boolean {
    for (const { row } of this.byKey.values()) if (row) return true;
    return false;
  }

  /** Returns the pending values if the row with this key is one that the target already has. */
  updateOf(row: Image): Image | undefined {
    const net = this.byKey.get(identityIn(row, this.key));
    return net?.isNew ? undefined : net?.row;
  }

  deletes(row: Image): boolean {
    const net = this.byKey.get(identityIn(row, this.key));
    return net !== undefined && !net.row;
  }

  /** Adds an update whose key change the target has already made, so that only the other values are left to set. */
  addMoved({ before, after }: UpdateWithBefore): void {
    const id = identityIn(before, this.key);
    const row = filled(after, this.byKey.get(id)?.row);
    this.byKey.delete(id);
    this.#put(row, false);
  }

  #put(row: Image, isNew: boolean): void {
    const id = identityIn(row, this.key);
    const net = this.byKey.get(id);
    if (net) net.keyed = net.row = filled(row, net.row);
    else this.byKey.set(id, { keyed: row, row, isNew });
  }

  #remove(keyed: Image): void {
    const id = identityIn(keyed, this.key);
    if (this.byKey.get(id)?.isNew) this.byKey.delete(id);
    else this.byKey.set(id, { keyed, isNew: false });
  }
}

/** The net effect of a run of changes on a table without a key, which may hold the same row many times. */
export class NetCopies {
  truncated = false;
  /** For each distinct row, the number of copies to add, or to remove if it is negative. */
  readonly byRow = new Map<string, { row: Image; count: number }>();

  constructor(private readonly places: number[]) {}

  add(change: Change): boolean {
    if (change.kind === 'truncate') {
      this.truncated = true;
      this.byRow.clear();
    }
    if (change.kind === 'delete' || change.kind === 'update') this.#count(change.before!, -1);
    if (change.kind === 'insert' || change.kind === 'update') this.#count(change.after, 1);
    return true;
  }

  #count(row: Image, step: number): void {
    const id = identityIn(row, this.places);
    this.byRow.set(id, { row, count: (this.byRow.get(id)?.count ?? 0) + step });
  }
}
