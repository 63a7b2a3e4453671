import type { TableName } from './catalog.js';
import type { ForeignKey } from './foreign-key.js';

/* Each of these roles is a capability that a target has or lacks as a whole. */

/** Finds the rows that the server refuses, by trying parts of them and undoing each part that fails. */
export interface RowIsolation {
  /** Matches the code of each refusal that a single row can cause. */
  readonly rowFaults: RegExp;
  /** The statements that give an empty work table an indexed column which numbers its rows. */
  numbering(work: TableName): string[];
  /** The name of that column. */
  readonly rowNumber: string;
  /** A bulk load can be attempted too, and the engine has no value checks between a batch and its encoder. */
  readonly whileWriting: boolean;
  /** The server has no savepoints, so an attempt is undone by repeating all that came before it in the transaction. */
  readonly replays: boolean;
  /**
   * Runs work inside the open transaction. If the server refuses it, only that work is undone. Deferred constraints are
   * checked before this returns.
   */
  attempt<T>(work: () => Promise<T>): Promise<T>;
}

/** The deletion of all rows of some tables in one transaction. */
export interface Deletion {
  /** The tables may refer to each other. */
  tables: TableName[];
  /** The user has accepted that DELETE fires triggers. */
  firesTriggers: boolean;
}

/** For a server whose catalog shows an account only the keys and triggers of the tables that it has rights on. */
export interface HiddenKeys {
  /** Whether tables that this account cannot see may have foreign keys to those that it can. */
  mayExist(): Promise<boolean>;
  /** Finds the keys to a table that the catalog does not list. The `known` tables have keys to it that are listed. */
  find(table: TableName, known: TableName[]): Promise<ForeignKey[]>;
  /** Fails if it can tell, without changing anything, that DELETE would reach a hidden key or trigger. */
  refuseDeletion(table: TableName, deletion: Deletion): Promise<void>;
}

/**
 * For a server on which a transaction with an older snapshot can see a part of a renamed table, or none of a truncated
 * one. Other servers give such a transaction the older table, or an error.
 */
export interface OlderSnapshots {
  /** Names the other transactions that hold a snapshot now. Undefined if they cannot be seen. */
  list(): Promise<string[] | undefined>;
  /** Names the transactions that could find no rows in a table which this transaction has truncated and filled. */
  leftEmpty?: (table: TableName) => Promise<string[]>;
}

/** Something that reads the server's log, such as a replication slot or a publication. */
export interface LogReader {
  /**
   * The name of a publication that has subscribers. A subscriber halts when it is sent a row of a table that it lacks.
   */
  subscribedPublication: string | undefined;
}
