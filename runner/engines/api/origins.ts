import type { Endpoint } from '../../connection/index.js';
import type { Ask, TableName } from './catalog.js';

/** Stands for transactions that cannot be recognised again later, and so might have been open at any earlier time. */
export const UNNAMED_TRANSACTION = 'unnamed';

export interface TransactionFilter {
  /**
   * A transaction that has written nothing counts once it is this old, since it may yet stamp rows with its starting
   * time.
   */
  idleSeconds?: number;
  /** The tag of the run's own session on the target, which does not count. */
  ownTag: string;
}

/** The server's ids for a stored table. Not every server has each. */
export interface Storage {
  /** This changes when the table is dropped and created again. */
  table?: string;
  /** This also changes when the table is truncated or rewritten. */
  file?: string;
  /** For a table that has no file of its own, this is the partition that `file` belongs to. */
  partition?: string;
}

/** What an engine can say about where rows come from, so that one run can build on what another has read. */
export interface Origins {
  /** The server's own identity, which is the same under each of its host names. Undefined if it is hidden. */
  server(ask: Ask, endpoint: Endpoint): Promise<string | undefined>;
  /** The database is a file. Its path may be relative, and no other process writes to it during the run. */
  isLocal: boolean;
  storage(table: TableName, ask: Ask): Promise<Storage | undefined>;
  /**
   * Names the other open transactions that may yet commit rows. A transaction keeps its name while it lasts.
   * Undefined if the engine cannot list them.
   */
  openTransactions(ask: Ask, filter: TransactionFilter): Promise<string[] | undefined>;
  /** If the account may not list transactions, some servers still let it read the rows that they have not committed. */
  dirtyReads?: {
    /** The statement that makes the session read such rows from then on. */
    start: string;
    /** Hashes a value into one of a few thousand buckets. */
    bucket(expression: string): string;
  };
}
