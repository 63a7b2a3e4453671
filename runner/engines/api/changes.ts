import type { Cell, CellParser } from '../../codec/index.js';
import type { Column } from '../../types/index.js';
import type { TableName } from './catalog.js';

/* What an engine provides for change capture. */

/** A place between two transactions of a log. It is short ASCII, and only the log's engine can read it. */
export type Position = string;

/** A row, in the order of its table's captured columns. A value is undefined if an update left it alone and the log omits it. */
export type Image = (Cell | null | undefined)[];

/** A change's `table` is an index into the list of tables that is being followed. */
export type Change =
  /**
   * `unchecked` means that the source had its foreign key checks turned off. `mayBeMove` means that the insert directly
   * follows a delete from another partition of the table, which is also how the log gives an update that moves a row
   * between partitions.
   */
  | { kind: 'insert'; table: number; after: Image; unchecked?: boolean; mayBeMove?: boolean }
  /** `before` is absent only if the key has not changed. It holds the key, and the other values if the log has them. */
  | { kind: 'update'; table: number; before?: Image; after: Image; unchecked?: boolean }
  | { kind: 'delete'; table: number; before: Image; unchecked?: boolean }
  | { kind: 'truncate'; table: number };

/** A transaction's changes come in their order, and no other transaction's changes come between them. */
export type LogEvent =
  | Change
  /** Ends a transaction. A commit without changes only says how far the log has been read. */
  | { kind: 'commit'; position: Position; committedMs?: number }
  /** Withdraws the open transaction's changes, except for the first `keep`. */
  | { kind: 'rollback'; keep: number }
  /**
   * From here on the log cannot be trusted for the table, so it must be copied again. A message puts `why` after the
   * table's name.
   */
  | { kind: 'altered'; table: number; why: string }
  /** The table has a new `mark`, and none of its rows has changed by that. */
  | { kind: 'marked'; table: number; mark: string };

/** How the log tells a table's rows apart, and what it leaves out. */
export interface Identity {
  /** Empty if a row is known only by all its values. Then every `before` and `after` is whole. */
  key: string[];
  /** Each `why` completes "the log does not hold column NAME, as ...". */
  unlogged: { column: string; why: string }[];
}

/** A table as it was copied. */
export interface Captured {
  name: TableName;
  /** The columns that are replicated, as `Source.describeTable` gave them. */
  columns: Column[];
  /** The names of all the table's columns, in order. */
  allColumns: string[];
  key: string[];
  /** The copy holds every transaction up to this position, so their changes to the table are left out. */
  since: Position;
  /** The engine's own note on the table, by which it can tell later that the table has been altered. */
  mark: string;
}

export interface Following {
  tables: Captured[];
  from: Position;
  /**
   * When the source committed the last change that the target holds. A log that was restored has another time at that
   * position.
   */
  lastCommitMs?: number;
  /** End with a last `commit`, once all that was committed before the call has been given. */
  untilCaughtUp: boolean;
}

export interface LogStatus {
  /** The size of the log after the position, whichever tables it is about. */
  behindBytes: number;
  /**
   * The size of the log that the source keeps for this pipeline, or of all that it keeps if it does not track its
   * readers.
   */
  retainedBytes: number;
  /** A process holds the pipeline's lock, which `claim` takes. */
  running: boolean;
  /** Why the log can no longer be read from the position. */
  lost?: string;
}

/** One pipeline's hold on a source's log. */
export interface ChangeLog {
  /**
   * Identifies the source. It stays the same when the source moves to another address, and differs for another server
   * or database.
   */
  readonly origin: string;
  /** The log omits the rows that a foreign key's action changes. */
  readonly hidesCascades: boolean;

  /** Takes a lock on the pipeline's name that dies with the connection. False if it stayed busy for that long. */
  claim(waitMs: number): Promise<boolean>;
  /**
   * Checks that the tables can be captured, and changes nothing. It fails with a list of every obstacle and its fix.
   * `isNew` says that the target knows of no such pipeline, so whatever the source holds under that name belongs to
   * another target.
   */
  check(tables: TableName[], isNew: boolean): Promise<Identity[]>;
  /** The tables that `retain` was last given. Undefined if the source holds nothing under the pipeline's name. */
  retained(): Promise<TableName[] | undefined>;
  /**
   * Has the log keep the changes of just these tables. Without a position nothing has been copied yet, so it may start
   * afresh. With a position, it fails if the log no longer reaches back that far.
   */
  retain(tables: TableName[], from: Position | undefined): Promise<void>;
  /**
   * Calls `join` with a token for each reader's `Reader.openSnapshot`, so that the readers see the tables exactly as at
   * the returned position. It also returns a `mark` for each table. With `Source.keepsSnapshot`, the token stays valid
   * until another method is called.
   */
  shareSnapshot(
    tables: TableName[],
    join: (token: string) => Promise<void>,
  ): Promise<{ position: Position; marks: string[] }>;
  /** Ends a copy. Until this is called, the source may discard the log after the snapshot when the connection ends. */
  keep(): Promise<void>;

  /** Gives a parser that reads a column's cells to exactly the values that a snapshot gives. */
  parserFor(column: Column): CellParser;
  /**
   * Gives committed changes in groups of a bounded size. It reads no further ahead while its caller is busy, however
   * long that takes.
   */
  follow(following: Following): AsyncIterable<LogEvent[]>;
  /**
   * Says that the target durably holds all changes up to the position. It may be called at any time after `follow` has
   * begun, even after its end.
   */
  acknowledge(position: Position): void;

  status(position: Position | undefined): Promise<LogStatus>;
  /** Removes all that `retain` has made, if anything. */
  drop(): Promise<void>;
  /** Sends the last acknowledgement, and then closes the connection. It never fails. */
  close(): Promise<void>;
}
