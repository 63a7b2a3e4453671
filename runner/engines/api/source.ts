import type { Payload } from '../../codec/payload.js';
import type { Connection } from '../../connection/connection.js';
import type { Column } from '../../types/column.js';
import type { Catalog, TableName } from './catalog.js';
import type { RowReader } from './row-source.js';

export interface SourceTable {
  /** Its rows come from a query, which may leave some out. */
  isView?: boolean;
  columns: Column[];
  primaryKey: string[];
  estimatedRows?: number;
  /** As stored. */
  estimatedBytes?: number;
  /** The dialect's physical method can split it. */
  addressable?: boolean;
  /** It has further columns, which the catalog does not list since the account has no right on them. */
  hidesColumns?: boolean;
}

export interface RowListener {
  /** Sees a row's bytes, in the memory of a `ByteSink`. */
  add(view: DataView, start: number, end: number): void;
  /** Nobody else wants them, so the payloads are empty. */
  readonly isAlone: boolean;
}

/** The row reader of a SQL source. Its requests are SELECT statements. */
export interface Reader extends RowReader<string>, Connection {
  /**
   * Opens a snapshot, the shared one if a token is given, and pins the tables that the statements read. The source that
   * described them must still be open.
   */
  openSnapshot(token: string | undefined, selects: string[]): Promise<void>;
  /** Hands on rows undecoded, for a target that chose a format with `raw` set. */
  readRaw?(select: string, format: string, listener?: RowListener): AsyncIterable<Payload>;
  /** Has the server write the rows of a default CSV export, if it can for these columns. */
  csvReader?(columns: Column[], delimiter: string): ((select: string) => AsyncIterable<Payload>) | undefined;
}

export interface Source extends Catalog, Reader {
  /** No lane of it may run on a worker thread. */
  readonly needsMainThread?: boolean;
  /** A reader can join its shared snapshot at any time, for as long as it is open. */
  readonly keepsSnapshot?: boolean;
  describeTable(table: TableName): Promise<SourceTable>;
  /** Checks a statement without running it, and gives its columns. */
  describeQuery(select: string): Promise<Column[]>;
  /** Where the server would hide rows or mask values without an error: fails if it might for this query of the user's. */
  refuseHiddenData?(query: string, columns: Column[]): Promise<void>;
  /** Has `join` open the readers' snapshots at one moment. Returns the reason if that cannot be had. */
  shareSnapshot(selects: string[], join: (token: string) => Promise<void>): Promise<string | undefined>;
  /** Why even one reader of so many chunks may not see one moment, where a server can be set up that way. */
  whyNoSnapshot?(selects: string[], chunks: number): Promise<string | undefined>;
  grantToRead(table: TableName): string;
  /** For an engine whose queries read local files: those that the patterns in a query match. */
  filesMatchedBy?(query: string): Promise<string[]>;
  /** Where a refused statement would spoil the session: runs work in such a way that it does not. */
  withSavepoint?<T>(work: () => Promise<T>): Promise<T>;
}
