import type { Server, ServerOptions } from '../servers/sandbox.js';

/** A value as the server prints it. */
export type Cell = string | null;

/** Types that every engine has, under neutral names. */
export type Kind =
  | 'boolean'
  | 'int16'
  | 'int32'
  | 'int64'
  | 'decimal'
  | 'float32'
  | 'float64'
  | 'char'
  | 'varchar'
  | 'text'
  | 'bytes'
  | 'json'
  | 'date'
  | 'time'
  | 'timestamp'
  | 'instant';

export interface TypeSql {
  /** The engine's name for the type, without length or precision. */
  name: string;
  /** Defaults to a string literal. Booleans are given as 0 or 1, bytes as hex, instants in UTC. */
  write?(value: string): string;
  /** An expression that prints the column in that same form. Defaults to the column. */
  read?(column: string): string;
}

/** One of an engine's own types, with its edge values. */
export interface NativeType {
  type: string;
  /** SQL expressions. */
  values: string[];
  /** Prints the column exactly, where the server's plain text does not. */
  read?(column: string): string;
  /** By dialect: the type that Create makes there, and how the first values then print. */
  becomes?: Record<string, { type: string | RegExp; values?: Cell[]; read?(column: string): string }>;
}

/** Types that are tested together in one table. */
export interface TypeGroup {
  title: string;
  types: NativeType[];
  /** A query that gives no row on a server without these types. */
  probe?: string;
  /** Run first in each database of this dialect. */
  setup?: string;
  /** No other engine holds these values. */
  ownEngineOnly?: true;
}

export interface Connection {
  /** Runs one statement or several, and gives the rows of the last. */
  query(sql: string): Promise<Cell[][]>;
  close(): Promise<void>;
}

/** All that the suite knows about an engine. Members that return a string return SQL. */
export interface Engine {
  /** As in test titles. */
  name: string;
  /** Shared by the variants of one engine. */
  dialect: string;
  /** The environment variable that replaces the private server with another. */
  urlVariable?: string;
  startServer(options?: ServerOptions): Promise<Server>;
  /** Settings for the server that all test files share. */
  testSettings: NonNullable<ServerOptions['settings']>;
  /** The session's time zone is UTC. */
  connect(url: string): Promise<Connection>;

  types: Record<Kind, TypeSql>;
  nativeTypes: TypeGroup[];
  /** A column definition, without its name, for an integer primary key that numbers itself. */
  identity: string;
  quote(name: string): string;
  literal(text: string): string;
  /** A FROM item whose column `n` runs from 1 to `count`. */
  series(count: number): string;
  /** Gives the row count and an order-blind hash. Engines agree on it wherever they print the values alike. */
  checksum(from: string, expressions: string[]): string;

  /** The schema that unqualified names resolve to. */
  defaultSchema(database: string): string;
  createDatabase(name: string): string;
  dropDatabase(name: string): string;
  /** The account may log in and nothing else. */
  createAccount(user: string, password: string, database: string): string;
  dropAccount(user: string): string;
  /** Gives the server's id for the session. */
  sessionId: string;
  /** Gives name, type and `YES` or `NO` for nullable, in column order. */
  columns(table: string): string;
  /** Gives the key's column names in order. */
  primaryKey(table: string): string;
}
