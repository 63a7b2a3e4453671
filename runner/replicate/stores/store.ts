import type { Column } from '../../types/column.js';

/* What the sink needs of a store that keeps rows by their keys. */

/** Names the place of the pipelines' state, which no table may take. */
export const STATE_HOME = 'rowferry';

/** Each value in the text form of its neutral type. */
export type Row = (string | null)[];

/** Where a table's rows are kept. */
export interface Shelf {
  home: string;
  /** With the names that they have in the store. */
  columns: Column[];
}

/** Replaces a row, or removes it. Doing so twice is the same as once. */
export interface Write {
  shelf: Shelf;
  id: string;
  row: Row | null;
}

export type State = Partial<
  Record<'format' | 'pipeline' | 'progress' | 'homes' | 'ahead' | 'journal' | 'indexes', string>
>;

/** One pipeline's connection to a store. */
export interface Store {
  /** A `write` happens as a whole or not at all. */
  readonly isAtomic: boolean;
  /** As it was last read or written. */
  readonly state: State;
  /** A schema, if any, and a table. */
  homeOf(parts: string[]): string;
  fieldOf(column: string): string;
  /** Names a home in a message. */
  describe(home: string): string;
  describeState(pipeline: string): string;

  /** Empty if there is none. It comes before any `write`. */
  readState(): Promise<State>;
  /** That of every pipeline. */
  allStates(): Promise<Map<string, State>>;
  dropState(homes: () => string[]): Promise<void>;

  /** Fails if the store would not keep the rows of these homes, which have been filled. */
  check(homes: string[]): Promise<void>;
  isTaken(home: string): Promise<boolean>;
  /** Makes an empty place for the rows, in place of any that is there. */
  make(shelf: Shelf): Promise<void>;
  empty(home: string): Promise<void>;
  /** Takes back what `make` has made. */
  remove(home: string): Promise<void>;
  /** No id comes twice. Sets those parts of the state last, and fails if something else has changed the state. */
  write(writes: Write[], state?: State): Promise<void>;
  read(shelf: Shelf, ids: string[]): Promise<(Row | undefined)[]>;
  count(home: string): Promise<number>;
  close(): Promise<void>;
}

/** About the memory that a write takes. */
export function sizeOf({ id, row }: Pick<Write, 'id' | 'row'>): number {
  return (row ?? []).reduce((size, value) => size + 16 + (value?.length ?? 0), 64 + id.length);
}

export function percentEncoded(text: string, marks: RegExp): string {
  return text.replace(marks, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}
