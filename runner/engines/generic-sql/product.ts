import type { Endpoint, Session } from '../../connection/index.js';
import type { Column } from '../../types/index.js';
import type { Dialect, Right, TableName } from '../api/index.js';
import type { Driver, Field } from './driver.js';
import type { Typing } from './typing.js';

/*
 * The generic engine uses only SELECT and INSERT, and moves values as exact text. It takes a `Driver`, which moves
 * statements and values, and a `Product`, which says how one kind of server spells things.
 */

export interface StoredColumn extends Field {
  nullable: boolean;
  /** The column is computed, or it is an identity that refuses (`always`) or takes (`default`) given values. */
  generation?: 'computed' | 'always' | 'default';
  /** The SQL that computes the column, if the dictionary has it. */
  expression?: string;
}

export interface Listed extends TableName {
  /** The table is neither a view nor temporary. */
  stored: boolean;
}

/** Reads the server's catalog. `schemas` and `tables` may give more than was asked for. */
export interface Dictionary {
  /** The dictionary may leave out the columns that the account has no right on. */
  goesByRights?: boolean;
  schemas(): Promise<string[]>;
  /** Without a schema, this gives the tables that an unqualified name could mean. */
  tables(schema: string | undefined, start: string): Promise<Listed[]>;
  columns(table: TableName): Promise<StoredColumn[]>;
  primaryKey(table: TableName): Promise<string[]>;
  /** Other tables whose foreign keys refer to it. */
  referrers(table: TableName): Promise<string[]>;
}

export type Problem = 'denied' | 'busy' | 'exists' | 'missing' | 'unsupported';

/** What a product's own code may use of a session. */
export interface ProductSession extends Session {
  readonly product: Product;
  readonly driver: Driver;
  readonly user: string;
  readonly schema: string | undefined;
  /** The server's own name for the session. */
  readonly id: string;
  /** Gives undefined if the server refuses in that way. On some servers a refusal ends the transaction. */
  unless<T>(problem: Problem | 'any', attempt: Promise<T>): Promise<T | undefined>;
}

/**
 * One kind of server. Members that return a string return SQL. Without an optional member, the engine does without that
 * feature.
 */
export interface Product extends Typing {
  name: string;
  dialect: Dialect;
  dictionary(session: ProductSession): Dictionary;
  /** What each of the driver's error codes means. */
  problems: Record<string, Problem>;

  setUp?(endpoint: Endpoint, tag: string): string[];
  /**
   * A query for the version, the database, the user, the schema, the session's id, and a value that tells this database
   * from others.
   */
  identify?: string;
  /** `setUp` bounds the wait for a lock. */
  boundsLockWaits?: boolean;
  /** A query that gives a row while that session runs a statement. */
  working?(session: ProductSession): string;
  terminate?(session: ProductSession): string;
  /** A query that gives a row if the session with that tag is in this database. */
  sees?: (tag: string) => string;

  /** The statements that start a transaction with a snapshot, if the server has snapshots. */
  snapshot?(token: string | undefined): string[];
  exportSnapshot?: string;
  /** The driver would hold a whole result, so rows are fetched from a cursor in SQL. */
  declaresCursors?: boolean;
  /** A subquery's ORDER BY holds for the query around it. */
  keepsOrder?: boolean;
  /** The driver gives every value unchanged, with no cast. */
  exactAsTyped?: boolean;
  estimate?(table: TableName): string;
  /** A query for the name of any mechanism by which the server hides rows or values of the table without an error. */
  rowFilter?(table: TableName): string;

  /** A query for each trigger and inheriting table. A row has `INSERT`, `DELETE` or `child`, and then the name. */
  dependents?(table: TableName): string;
  /** These two queries give a row if the account has the right. */
  may?(right: Right | 'SELECT', table: TableName, columns: string[]): string;
  mayCreate?(schema: string): string;
  /** A query that takes a lock for as long as the session lasts, and gives a row if it did. */
  lockRun?(key: string, wait: boolean): string;
  lockTable?(table: string): string;
  /** The most values in one INSERT of several rows. Without it, each row takes a statement. */
  valuesPerInsert?: number;
  /** What follows the column list of an INSERT, so that any identity column takes its values. */
  overriding?: string;
  createTable: string;
  /** What follows the definition of a table that has no key. */
  keyless?: string;
  /** What follows CREATE TABLE and a name, to make an empty table with a query's columns. */
  shapedLike: (select: string) => string;
  rename: (from: TableName, to: TableName) => string;
  identity?: { clause: string; advance(table: TableName, column: Column): string; grant(table: TableName): string };
  analyze?(table: string): string;
  /** A statement that keeps DDL from committing the transaction of a user's script. */
  holdDdl?: string;
}
