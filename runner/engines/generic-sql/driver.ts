import type { BindValue, Cell } from '../../codec/index.js';
import type { Endpoint, Link } from '../../connection/index.js';

export type Cells = (Cell | null)[];

export interface Field {
  name: string;
  /** The type as DDL spells it. */
  native: string;
  /** The driver would change the values if they were selected without a cast. */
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
  /** Gives at least one reply. Each reply has a bounded size. */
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
  /** Gives the server's message and code, or undefined if the connection is gone. */
  explain(error: unknown): { message: string; code: string } | undefined;
}

export type Connect = (endpoint: Endpoint, signal: AbortSignal) => Promise<Driver>;
