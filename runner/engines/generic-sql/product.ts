import type { BindValue, Cell } from '../../codec/text-rows.js';
import type { Endpoint } from '../../connection/endpoint.js';
import type { Link } from '../../connection/session.js';
import type { Column, ColumnType } from '../../types/column.js';
import type { Judge, Step } from '../../types/loss.js';
import type { TableName } from '../api/catalog.js';
import type { Dialect } from '../api/dialect.js';
import type { Right } from '../api/target.js';
import type { PlainSession } from './session.js';

/*
 * An engine made of SELECT and INSERT, with values as exact text. It takes a `Driver`, which moves statements and
 * values, and a `Product`, which says how one kind of server spells things.
 */

export type Cells = (Cell | null)[];

export interface Field {
  name: string;
  /** As DDL spells it. */
  native: string;
  /** The driver would change the values, were they selected as they are. */
  inexact?: boolean;
}

export interface Reply {
  rows: Cells[];
  fields: Field[];
  /** The rows that the statement changed. */
  count: number;
}

/** Each statement commits by itself, except between `begin` and `end`. */
export interface Driver {
  readonly link: Link;
  run(sql: string, values?: BindValue[]): Promise<Reply>;
  /** Gives at least one reply, and each of a bounded size. */
  stream(sql: string): AsyncIterator<Reply>;
  /** A query's columns, without its rows. */
  describe(select: string): Promise<Field[]>;
  /** Runs a statement for each list of values, and gives the rows changed. */
  repeat(sql: string, lists: BindValue[][]): Promise<number>;
  begin(): Promise<void>;
  end(how: 'commit' | 'rollback'): Promise<void>;
  /** Asks for serializable transactions, where the product has no statement to lock a table. */
  serialize?(): Promise<void>;
  close(): Promise<void>;
  /** Undefined when the connection is gone. */
  explain(error: unknown): { message: string; code: string } | undefined;
}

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

/** By a type's name in upper case, without its sizes. */
export type TypeTable = Record<string, (...sizes: (number | undefined)[]) => ColumnType>;

export type Problem = 'denied' | 'busy' | 'exists' | 'missing' | 'unsupported';

/** How values of each type are named and spelled. */
export interface Typing {
  types: TypeTable;
  /** The type that comes nearest to holding every value of a neutral one. */
  design(type: ColumnType, isKey: boolean): string;
  /** An expression that the driver gives unchanged. */
  print(expression: string, type: ColumnType): string;
  /** The server's count of characters or bytes, where a driver may cut a value without a word. */
  measure?: (expression: string, type: ColumnType) => string;
  /** An expression for the name of another's type, where the driver's description falls short. */
  typeOf?(expression: string): string;
  /** The names in a driver's catalog that say more than its type codes do. */
  ownTypeNames?: RegExp;
  /** What stands for a value in an INSERT. Defaults to a question mark. */
  bind?(column: Column): string;
  fit?: (column: Column, judge: Judge) => Step[];
  /** Binary values travel as hexadecimal text. */
  hex?: boolean;
  /** Types that are not listed travel as their text. The query gives a row if the server has such a type. */
  hasType?: (native: string) => string;
  /** The server or the driver may replace a character. This ends a SELECT that has no table. */
  substitutes?: { from: string };
  /** The driver's text may not be UTF-8, which shows as U+FFFD. */
  doubtsEncoding?: boolean;
}

/** Members that return a string return SQL. What is optional is done without. */
export interface Product extends Typing {
  name: string;
  dialect: Dialect;
  dictionary(session: PlainSession): Dictionary;
  /** By the driver's error code. */
  problems: Record<string, Problem>;

  setUp?(endpoint: Endpoint, tag: string): string[];
  /** Gives version, database, user, schema, the session's id, and what tells this database from others. */
  identify?: string;
  /** `setUp` bounds the wait for a lock. */
  boundsLockWaits?: boolean;
  /** Gives a row while that session runs a statement. */
  working?(session: PlainSession): string;
  terminate?(session: PlainSession): string;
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

export type Connect = (endpoint: Endpoint, signal: AbortSignal) => Promise<Driver>;
