import type { Rows } from '../../codec/index.js';
import type { Connection } from '../../connection/index.js';

export interface TableName {
  schema: string;
  name: string;
}

/**
 * The tables whose rows a table shows as its own, at any depth, or else the SELECT behind a view or a synonym. A
 * materialized view has rows of its own, which its SELECT gave at the last refresh.
 */
export type Makeup = TableName[] | { select: string; defaultSchema?: string; isMaterialized?: boolean };

/** What sources and targets can both be asked. `BaseCatalog` has the usual answers. */
export interface Catalog extends Connection {
  readonly defaultSchema: string | undefined;
  /** On this server a table's key only sorts its rows, and two rows may share it. */
  readonly keysRepeat: boolean;
  /** Finds the schemas of that name in any letter case. */
  findSchemas(name: string): Promise<string[]>;
  /**
   * Finds the tables of that name in any letter case. Without a schema, it looks where the server looks up a bare name.
   */
  findTables(name: string, schema?: string): Promise<TableName[]>;
  /** Lists the stored tables, without views and partitions. */
  listTables(schema: string, prefix: string): Promise<string[]>;
  /**
   * Says where a table's rows come from. Undefined for an ordinary table, and if the account may not look. An engine
   * that cannot read the text of its views lacks this.
   */
  madeOf?(table: TableName): Promise<Makeup | undefined>;
  /**
   * On some servers a refused statement ends the transaction. This runs work so that the session can go on after one.
   */
  withSavepoint<T>(work: () => Promise<T>): Promise<T>;
}

/** Runs a statement in the snapshot that will be read. */
export type Ask = (sql: string) => Promise<Rows>;
