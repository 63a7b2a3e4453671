import type { Rows } from '../../codec/payload.js';
import type { Connection } from '../../connection/connection.js';

export interface TableName {
  schema: string;
  name: string;
}

export interface Catalog extends Connection {
  readonly defaultSchema: string | undefined;
  /** A table's key only sorts its rows, and does not keep two from sharing it. */
  readonly keysRepeat?: boolean;
  /** Schemas of that name in any letter case. */
  findSchemas(name: string): Promise<string[]>;
  /** Tables of that name in any letter case: in a schema, or where an unqualified name is looked up. */
  findTables(name: string, schema?: string): Promise<TableName[]>;
  /** Stored tables, without views and partitions. */
  listTables(schema: string, prefix: string): Promise<string[]>;
}

/** Runs a statement in the snapshot that will be read. */
export type Ask = (sql: string) => Promise<Rows>;
