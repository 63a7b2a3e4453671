import type { Rows } from '../../codec/payload.js';
import type { Connection } from '../../connection/connection.js';

export interface TableName {
  schema: string;
  name: string;
}

export interface Catalog extends Connection {
  readonly defaultSchema: string | undefined;
  /** On this server a table's key only sorts its rows, and two rows may share it. */
  readonly keysRepeat?: boolean;
  /** Finds the schemas of that name in any letter case. */
  findSchemas(name: string): Promise<string[]>;
  /**
   * Finds the tables of that name in any letter case. Without a schema, it looks where the server looks up a bare name.
   */
  findTables(name: string, schema?: string): Promise<TableName[]>;
  /** Lists the stored tables, without views and partitions. */
  listTables(schema: string, prefix: string): Promise<string[]>;
}

/** Runs a statement in the snapshot that will be read. */
export type Ask = (sql: string) => Promise<Rows>;
