import type { Endpoint, ServerKind } from '../../connection/index.js';
import type { Column } from '../../types/index.js';

/* The role of an engine that has no SQL and keeps each row under an id. Such an engine can be a pipeline's target. */

/** The name of the collection that holds the pipelines' state. No table may take it. */
export const STATE_COLLECTION = 'rowferry';

/** A row's values, each in the text form of its neutral type. */
export type TextRow = (string | null)[];

/** The place where one table's rows are kept, such as a prefix of keys or an index. */
export interface Collection {
  name: string;
  /** The columns have the names of their fields in the target. */
  columns: Column[];
}

/** Replaces a row, or deletes it if `row` is null. Applying a write twice has the same effect as applying it once. */
export interface RowWrite {
  collection: Collection;
  id: string;
  row: TextRow | null;
}

/** A pipeline's state, as named texts. A sink stores them without reading them, and may add fields of its own. */
export type StateFields = Partial<Record<string, string>>;

/** One pipeline's connection to the target. */
export interface RowSink {
  /** Whether one call of `write` takes effect completely or not at all. */
  readonly isAtomic: boolean;
  /** The pipeline's state as it was last read or written. */
  readonly state: StateFields;

  /** Gives a valid name for a table's collection. `parts` are the table's schema, if it has one, and its name. */
  collectionName(parts: string[]): string;
  /** Gives a valid name for a column's field. */
  fieldName(column: string): string;
  /** Names a collection in a message. */
  describe(collection: string): string;
  /** Names the place of a pipeline's state in a message. */
  describeState(pipeline: string): string;

  /** Fills `state`, which stays empty for a new pipeline. It must be called before any `write`. */
  readState(): Promise<void>;
  /** Reads one field of every pipeline's state, and gives the values by the pipelines' names. */
  readAllStates(field: string): Promise<Map<string, string | undefined>>;
  /** Deletes the pipeline's state, and whatever else ties its collections to it. The rows stay. */
  dropState(collections: () => string[]): Promise<void>;

  /** Fails if the target might lose rows, or if something else has replaced one of these filled collections. */
  check(collections: string[]): Promise<void>;
  exists(collection: string): Promise<boolean>;
  /** Creates an empty collection, and replaces any of the same name. */
  create(collection: Collection): Promise<void>;
  truncate(collection: string): Promise<void>;
  drop(collection: string): Promise<void>;
  /**
   * Applies the writes, in which no row comes twice, and then sets the given fields of the state. It fails if
   * something else has changed the state.
   */
  write(writes: RowWrite[], state?: StateFields): Promise<void>;
  read(collection: Collection, ids: string[]): Promise<(TextRow | undefined)[]>;
  count(collection: string): Promise<number>;
  close(): Promise<void>;
}

export type OpenRowSink = (endpoint: Endpoint, pipeline: string, signal: AbortSignal) => Promise<RowSink>;

/** The line in the registry of an engine that is a row sink. It owns every URL scheme that starts with a spelling. */
export interface RowSinkEntry extends ServerKind {
  /** Gives the message for a scheme that names a variant of the engine which no entry supports. */
  whyUnsupported?(scheme: string): string | undefined;
  /** Drivers load only when used. */
  loadRowSink(): Promise<{ openRowSink: OpenRowSink }>;
}

/** Escapes the ASCII characters that separate the parts of an id or of a collection's name. */
export function percentEncoded(text: string, marks: RegExp): string {
  return text.replace(marks, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}
