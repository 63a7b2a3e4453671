import type { Session } from '../../connection/session.js';
import type { Endpoint } from '../../connection/endpoint.js';
import type { Column } from '../../types/column.js';
import type { TableName } from '../api/catalog.js';
import type { Dialect } from '../api/dialect.js';
import type { Right } from '../api/target.js';
import type { Driver, Field } from './driver.js';
import type { Typing } from './typing.js';

/*
 * An engine made of SELECT and INSERT, with values as exact text. It takes a `Driver`, which moves statements and
 * values, and a `Product`, which says how one kind of server spells things.
 */

export interface StoredColumn extends Field {
  nullable: boolean;
  /** Computed, or an identity that refuses or takes given values. */
  generation?: 'computed' | 'always' | 'default';
  /** The SQL that computes it, where the dictionary has that. */
  expression?: string;
}

export interface Listed extends TableName {
  /** Not a view, and not temporary. */
  stored: boolean;
}

/** The first two may give more than was asked for. */
export interface Dictionary {
  /** It may leave out the columns that the account has no right on. */
  goesByRights?: boolean;
  schemas(): Promise<string[]>;
  /** Without a schema, those that an unqualified name could mean. */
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

/** Members that return a string return SQL. What is optional is done without. */
export interface Product extends Typing {
  name: string;
  dialect: Dialect;
  dictionary(session: ProductSession): Dictionary;
  /** By the driver's error code. */
  problems: Record<string, Problem>;

  setUp?(endpoint: Endpoint, tag: string): string[];
  /** Gives version, database, user, schema, the session's id, and what tells this database from others. */
  identify?: string;
  /** `setUp` bounds the wait for a lock. */
  boundsLockWaits?: boolean;
  /** Gives a row while that session runs a statement. */
  working?(session: ProductSession): string;
  terminate?(session: ProductSession): string;
  /** Gives a row if the session with that tag is in this database. */
  sees?: (tag: string) => string;

  /** Start a transaction that reads one moment. Absent where none is to be had. */
  snapshot?(token: string | undefined): string[];
  exportSnapshot?: string;
  /** The driver would hold a whole result, so rows are fetched from a cursor in SQL. */
  declaresCursors?: boolean;
  /** A subquery's ORDER BY holds for the query around it. */
  keepsOrder?: boolean;
  /** The driver gives every value unchanged, with no cast. */
  exactAsTyped?: boolean;
  estimate?(table: TableName): string;
  /** Gives the name of a mechanism by which the server hides rows or values of the table without an error. */
  rowFilter?(table: TableName): string;

  /** Gives `INSERT`, `DELETE` or `child`, and the name of each trigger or inheriting table. */
  dependents?(table: TableName): string;
  /** Each gives a row if the account has the right. */
  may?(right: Right | 'SELECT', table: TableName, columns: string[]): string;
  mayCreate?(schema: string): string;
  /** Takes a lock that lasts as long as the session, and gives a row if it did. */
  lockRun?(key: string, wait: boolean): string;
  lockTable?(table: string): string;
  /** The most values in one INSERT of several rows. Absent where each row takes a statement. */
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
  /** Keeps DDL from committing the transaction of a user's script. */
  holdDdl?: string;
}
