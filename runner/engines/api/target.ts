import type { Payload } from '../../codec/payload.js';
import type { Connection } from '../../connection/connection.js';
import type { Column } from '../../types/column.js';
import type { Catalog, TableName } from './catalog.js';
import type { Evaluator } from './evaluator.js';
import type { ForeignKey } from './foreign-key.js';

export interface TargetTable {
  columns: Column[];
  estimatedRows: number;
  indexed: boolean;
  transactional: boolean;
  /** Why a load should stay out of the table until it is complete, if the account can stage it. */
  stageBecause?: string;
}

/** What emptying a table would set off. */
export interface Hazards {
  isEmpty: boolean;
  /** The other tables whose keys refer to it, as `displayName` spells them. */
  referrers: string[];
  children: string[];
  onDelete: string[];
  onInsert: string[];
  /** Why DELETE would be refused, and why it would be very slow. */
  barsDelete?: string;
  slowsDelete?: string;
  /** What TRUNCATE would do to other tables, or leave undone in them. */
  spoilsTruncate?: string;
}

/** Deleting all rows of some tables in one transaction. */
export interface Deletion {
  /** They may refer to each other. */
  tables: TableName[];
  /** The user has accepted that DELETE fires triggers. */
  firesTriggers: boolean;
}

/** The tables whose rows a table shows as its own, at any depth, or else the SELECT behind a view or a synonym. */
export type Makeup = TableName[] | { select: string; defaultSchema?: string };

/** The statements that build a table beside the target, finish it once it is loaded, and put it in its place. */
export interface ShadowTable {
  create: string[];
  finish: string[];
  /** They lock what `install` changes besides the table. */
  locks?: string[];
  install: string[];
  /** The real name of each index that is built under another. */
  aliases?: Record<string, string>;
}

export type SwapOutcome = 'done' | 'busy' | 'changed' | { refused: string };

/** The last step of a load into a target without transactions. */
export interface Handover {
  /** The kind of statement, for the log. */
  how: string;
  /** What it leaves of all or nothing, unless it is atomic. */
  gap?: string;
  /** What the table does to the rows that it is given. */
  effects: string[];
  /** What an INSERT would feed, and this step does not. */
  bypasses: string[];
}

export type Right = 'INSERT' | 'UPDATE' | 'DELETE' | 'TRUNCATE';

export interface WireFormat {
  name: string;
  /** The source's bytes are the target's, so they need no decoding. */
  raw?: boolean;
  /** Equal rows may still differ in their bytes, by each server's settings. */
  varies?: boolean;
}

export interface Destination {
  table: TableName;
  columns: Column[];
  format: WireFormat;
  /** The table is a work table, which only this run uses. */
  isWork: boolean;
  /** A statement that can be ended part way ends once it has this many rows. */
  batchSize: number;
}

export interface Target extends Catalog {
  /** DDL, TRUNCATE included, rolls back with the transaction. */
  readonly transactionalDdl: boolean;
  /** Several writers would be no faster than one. */
  readonly writesAlone?: boolean;
  /** Several writers are known to be faster than one, even with one reader's rows. */
  readonly gainsFromWriters?: boolean;
  /**
   * Marks a target without transactions, UPDATE or DELETE, and says how it would take a work table's rows, or why it
   * cannot. Each statement there commits, so every load is staged and counted first, and state is only ever added to.
   * A `ServerRefusal` from `copyRows` must mean that the table is unchanged.
   */
  handover?(table: TableName, route: 'append' | 'swap' | 'truncate'): Promise<Handover | string>;

  /** Whether the session with that tag is on this server, and could see the same tables. */
  sees(tag: string): Promise<boolean>;
  describeTable(table: TableName): Promise<TargetTable>;
  hazards(table: TableName): Promise<Hazards>;
  /** Undefined for an ordinary table, and where the account may not look. */
  madeOf?(table: TableName): Promise<Makeup | undefined>;
  /** Whether something reads the server's log, and would take the rows of a work table in this schema for real ones. */
  logsWorkTables?(schema: string): Promise<boolean>;
  /** The GRANT that would supply a right, unless the account has it. */
  missingGrant(right: Right, table: TableName, columns: string[]): Promise<string | undefined>;
  missingGrantToCreate(schema: string): Promise<string | undefined>;
  /** Columns that hold every value of the given ones. */
  designColumns(columns: Column[], primaryKey: string[]): Promise<Column[]>;
  chooseFormat(from: Column[], to: Column[]): WireFormat;

  planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable;
  /** A shadow table on which everything survives, or what stands in the way of one. */
  planSwap(table: TableName, work: TableName, columns: Column[]): Promise<ShadowTable | string>;
  planStaging(table: TableName, work: TableName, columns: Column[]): Promise<string>;

  /**
   * Takes a lock that is held until the commit at least, and dies with the connection. False if it stayed busy. Call it
   * before any change. Where an account can have no such lock, the engine keeps runs apart by the tables' own locks.
   * A server without locks may keep a lease in one of the `schemas`.
   */
  lock(key: string, wait: boolean, schemas?: string[]): Promise<boolean>;
  /** Does nothing inside a transaction. */
  begin(): Promise<void>;
  commit(): Promise<void>;
  execute(statements: string[]): Promise<void>;
  /** Keeps other writers out until the commit, and lets readers be. */
  lockOutWriters(table: TableName): Promise<void>;
  empty(table: TableName, how: 'delete' | 'truncate'): Promise<void>;
  /** The keys that refer to a table's rows, and that the catalog does not list as keys to it. The `known` tables have some that it lists. */
  hiddenKeysTo?(table: TableName, known: TableName[]): Promise<ForeignKey[]>;
  /** Where the catalog hides keys or triggers: fails if it can be told, without any change, that DELETE would reach one. */
  refuseHiddenEffects?(table: TableName, deletion: Deletion): Promise<void>;
  /** There, a load uses this in place of `empty`. It fails rather than change a hidden table, or leave it with orphans. */
  deleteGuarded?(table: TableName, deletion: Deletion): Promise<void>;
  /** Returns the rows that the server acknowledged. `fresh`: this transaction created or truncated the table. */
  write(destination: Destination, payloads: AsyncIterable<Payload>, fresh: boolean): Promise<number>;
  /** `rows` is what to select from, with its WHERE, in place of the whole table `from`. */
  copyRows(from: TableName, to: TableName, columns: Column[], rows?: string): Promise<number>;
  /** Runs an UPDATE or a DELETE in the open transaction, and gives the rows that it changed. */
  change(sql: string): Promise<number>;
  /** Inside a transaction: if the server refuses the work, that alone is undone. Constraints are checked within it. */
  attempt?<T>(work: () => Promise<T>): Promise<T>;
  /**
   * Names the other transactions that hold a snapshot now. Undefined if the account may not see them.
   * Absent where an older snapshot cannot see a part of a renamed table: it gets an error, or the older table.
   */
  openSnapshots?(): Promise<string[] | undefined>;
  /** Names the transactions that could find no rows in a table which this one has truncated and filled. */
  readersLeftEmpty?(table: TableName): Promise<string[]>;
  /** Puts a new table in place. */
  install(shadow: ShadowTable): Promise<void>;
  /** One short try, so that readers do not queue behind it. `verify` runs as late as the engine allows. */
  trySwap(table: TableName, shadow: ShadowTable, verify: () => Promise<boolean>): Promise<SwapOutcome>;
  /** Moves identity counters past the loaded values and the `counter`s given. Returns what it had no right to move. */
  advanceCounters(table: TableName, columns: Column[]): Promise<string[]>;
  refreshStatistics(table: TableName): Promise<void>;
}

/** Asks the target what it would store for values, without storing them. */
export interface ReadBack extends Connection {
  /** For a column that is marked `readBack`. */
  stored?(column: Column, values: Buffer[]): Promise<Buffer[]>;
  /** Computes generated columns. */
  readonly evaluator: Evaluator;
  /** The bytes that a bulk load takes for the values of a `serverEncoded` column. */
  encoded?(column: Column, values: Buffer[]): Promise<Buffer[]>;
}
