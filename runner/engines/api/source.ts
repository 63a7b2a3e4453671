import type { Payload } from '../../codec/index.js';
import type { Connection } from '../../connection/index.js';
import type { Column } from '../../types/index.js';
import type { Catalog, TableName } from './catalog.js';
import type { RowReader } from './row-source.js';

export interface SourceTable {
  /** The table's rows come from a query, which may leave some out. */
  isView?: boolean;
  columns: Column[];
  primaryKey: string[];
  estimatedRows?: number;
  /** The size of the rows as they are stored. */
  estimatedBytes?: number;
  /** The dialect's physical method can split the table. */
  addressable?: boolean;
  /** The table has more columns, which the catalog does not list because the account has no right on them. */
  hidesColumns?: boolean;
}

export interface RowListener {
  /** Sees a row's bytes, in the memory of a `ByteSink`. */
  add(view: DataView, start: number, end: number): void;
  /** Nothing else wants the rows, so the payloads are empty. */
  readonly isAlone: boolean;
}

/** Reads rows in the server's own encoding and passes them on, without decoding them into batches. */
export interface PassThrough {
  /** Reads rows for a target that chose a format with `raw` set. */
  read(select: string, format: string, listener?: RowListener): AsyncIterable<Payload>;
  /** Has the server write the rows of a default CSV export. Undefined if it cannot do so for these columns. */
  csvReader(columns: Column[], delimiter: string): ((select: string) => AsyncIterable<Payload>) | undefined;
}

/** The row reader of a SQL source. Its requests are SELECT statements. */
export interface Reader extends RowReader<string>, Connection {
  readonly passThrough?: PassThrough;
  /**
   * Opens a snapshot, the shared one if a token is given, and pins the tables that the statements read. The source that
   * described them must still be open. A server without transactions has no snapshots.
   */
  openSnapshot?(token: string | undefined, selects: string[]): Promise<void>;
}

export interface Source extends Catalog, Reader {
  /** The source's readers cannot run on worker threads. */
  readonly needsMainThread: boolean;
  /** A reader can join the shared snapshot at any time, for as long as this source is open. */
  readonly keepsSnapshot: boolean;
  describeTable(table: TableName): Promise<SourceTable>;
  /** Checks a statement without running it, and gives its columns. */
  describeQuery(select: string): Promise<Column[]>;
  /** Checks a statement without running it, on an engine where that costs less than to describe it. */
  checkQuery?(select: string): Promise<void>;
  /** Has the server send about that many bytes that mean nothing, so that the connection can be timed. */
  readFiller?(bytes: number): Promise<unknown>;
  grantToRead(table: TableName): string;
  /** Calls `join` so that the readers open their snapshots at one moment. Returns the reason if that is not possible. */
  shareSnapshot(selects: string[], join: (token: string) => Promise<void>): Promise<string | undefined>;
  /** On some servers even a single reader may not see one moment across so many chunks. This gives the reason, if any. */
  whyNoSnapshot?(selects: string[], chunks: number): Promise<string | undefined>;
  /** Some servers hide rows or mask values without an error. This fails if that might happen to a user's query. */
  refuseHiddenData?(query: string, columns: Column[]): Promise<void>;
  /** For an engine whose queries read local files, this lists the files that the patterns in a query match. */
  filesMatchedBy?(query: string): Promise<string[]>;
}
