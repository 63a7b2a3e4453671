import type { Cell, CellParser } from '../../codec/text-rows.js';
import type { Column } from '../../types/column.js';
import type { TableName } from './catalog.js';

/* What an engine provides for change capture. */

/** A place between two transactions of a log. It is short ASCII, and only the log's engine can read it. */
export type Position = string;

/** A row, in the order of its table's captured columns. A value is undefined if an update left it alone and the log omits it. */
export type Image = (Cell | null | undefined)[];

/** Its `table` is a place in the list that is being followed. */
export type Change =
  /**
   * `unchecked`: the source had its foreign keys turned off. `mayBeMove`: it directly follows a delete from another
   * partition of the table, which is also how the log gives an update that moves a row between the two.
   */
  | { kind: 'insert'; table: number; after: Image; unchecked?: boolean; mayBeMove?: boolean }
  /** `before` is absent only if the key has not changed. It holds the key, and every value where the log has them. */
  | { kind: 'update'; table: number; before?: Image; after: Image; unchecked?: boolean }
  | { kind: 'delete'; table: number; before: Image; unchecked?: boolean }
  | { kind: 'truncate'; table: number };

/** A transaction's changes come in their order, and no other transaction's come between them. */
export type LogEvent =
  | Change
  /** Ends a transaction. One without changes only says how far the log has been read. */
  | { kind: 'commit'; position: Position; committedMs?: number }
  /** Withdraws the open transaction's changes, but for so many of the first. */
  | { kind: 'rollback'; keep: number }
  /** From here on the log cannot be trusted for the table, which must be copied again. `why` follows the table's name. */
  | { kind: 'altered'; table: number; why: string }
  /** The table's `mark` has moved on, and that has changed no row. */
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
  /** Those that are replicated, as `Source.describeTable` gave them. */
  columns: Column[];
  /** The names of all that it had, in order. */
  allColumns: string[];
  key: string[];
  /** The copy holds every transaction up to here, so the log says nothing of the table in those. */
  since: Position;
  /** The engine's own note, by which it knows later that the table is not what it was. */
  mark: string;
}

export interface Following {
  tables: Captured[];
  from: Position;
  /** When the source committed the last change that the target holds. A log that was restored has another there. */
  lastCommitMs?: number;
  /** End once all that was committed before the call has been given, with a last `commit`. */
  untilCaughtUp: boolean;
}

export interface LogStatus {
  /** The log after the position, whichever tables it is about. */
  behindBytes: number;
  /** What the source keeps for this pipeline, or keeps at all if it knows of no reader. */
  retainedBytes: number;
  /** A process has `claim`ed the pipeline. */
  running: boolean;
  /** Why the log can no longer be read from the position. */
  lost?: string;
}

/** One pipeline's hold on a source's log. */
export interface ChangeLog {
  /** Stays the same when the source moves to another address, and differs for another server or database. */
  readonly origin: string;
  /** The log omits the rows that a foreign key's action changes. */
  readonly hidesCascades: boolean;

  /** Takes a lock on the pipeline's name that dies with the connection. False if it stayed busy for that long. */
  claim(waitMs: number): Promise<boolean>;
  /**
   * Changes nothing. Fails with all that stands in the way, each with its fix. `isNew`: the target knows of no such
   * pipeline, so what the source holds under its name is another target's.
   */
  check(tables: TableName[], isNew: boolean): Promise<Identity[]>;
  /** The tables that `retain` was last given. Undefined if the source holds nothing under the pipeline's name. */
  retained(): Promise<TableName[] | undefined>;
  /**
   * Has the log keep the changes of just these tables. Without a position it may start afresh, as nothing has been
   * copied. With one, it fails if the log no longer reaches back there.
   */
  retain(tables: TableName[], from: Position | undefined): Promise<void>;
  /**
   * Has `join` give a token to `Reader.openSnapshot` for each reader, so that they see the tables exactly as at the
   * position. It gives a `mark` for each. With `Source.keepsSnapshot`, the token holds until the next other call.
   */
  shareSnapshot(
    tables: TableName[],
    join: (token: string) => Promise<void>,
  ): Promise<{ position: Position; marks: string[] }>;
  /** Ends a copy. Before this call, the source may give up the log after the snapshot when the connection ends. */
  keep(): Promise<void>;

  /** Reads the cells of a column to just the values that a snapshot gives. */
  parserFor(column: Column): CellParser;
  /** Committed changes, in groups of a bounded size. It reads no further ahead while its caller is busy, however long. */
  follow(following: Following): AsyncIterable<LogEvent[]>;
  /** The target holds all up to here for good. It may be called at any time after `follow` has begun, and after its end. */
  acknowledge(position: Position): void;

  status(position: Position | undefined): Promise<LogStatus>;
  /** Removes all that `retain` has made, if anything. */
  drop(): Promise<void>;
  /** Sends the last acknowledgement first. Never fails. */
  close(): Promise<void>;
}
