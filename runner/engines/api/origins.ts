import type { Endpoint } from '../../connection/endpoint.js';
import type { Ask, TableName } from './catalog.js';

/** Stands for transactions that cannot be recognised again later, and so might have been open at any earlier time. */
export const UNNAMED_TRANSACTION = 'unnamed';

export interface TransactionFilter {
  /** A transaction that has written nothing counts from this age on, since it may stamp rows with its starting time. */
  idleSeconds?: number;
  /** The tag of the run's own session on the target, which does not count. */
  ownTag: string;
}

/** The server's ids for a stored table, each where it has one. */
export interface Storage {
  /** Changes when the table is made again. */
  table?: string;
  /** Changes when it is truncated or rewritten too. */
  file?: string;
  /** The partition that `file` is of, in a table that has no file of its own. */
  partition?: string;
}

/** What an engine can say about where rows come from, so that one run can build on what another has read. */
export interface Origins {
  /** The server's own identity, which is the same under each of its host names. Undefined if it is hidden. */
  server(ask: Ask, endpoint: Endpoint): Promise<string | undefined>;
  /** The database is a file, whose path may be relative and which no other process writes to meanwhile. */
  isLocal: boolean;
  storage(table: TableName, ask: Ask): Promise<Storage | undefined>;
  /** The SELECT behind a view, where the account may read it. */
  viewText(table: TableName, ask: Ask): Promise<string | undefined>;
  /**
   * Names the other open transactions that may yet commit rows. A transaction keeps its name while it lasts.
   * Undefined if the engine cannot list them.
   */
  openTransactions(ask: Ask, filter: TransactionFilter): Promise<string[] | undefined>;
  /** For an account that may not list the transactions, where it can read the rows that they have not committed. */
  dirtyReads?: {
    /** Makes the session read such rows from now on. */
    start: string;
    /** Hashes a value into one of a few thousand buckets. */
    bucket(expression: string): string;
  };
}
