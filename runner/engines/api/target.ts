import type { Payload } from '../../codec/index.js';
import { Failure } from '../../errors.js';
import type { Column } from '../../types/index.js';
import type { Catalog, TableName } from './catalog.js';
import type { InPlace } from './in-place.js';
import type { Deletion, HiddenKeys, LogReader, OlderSnapshots, RowIsolation } from './target-roles.js';

export interface TargetTable {
  columns: Column[];
  estimatedRows: number;
  /** The table's size, from an engine whose DELETE is a cheap way to empty a small table. */
  bytesToDelete?: number;
  indexed: boolean;
  /** A server with transactions may still have tables without them, such as MySQL's MyISAM. */
  transactional: boolean;
  /** Why a load should stay out of the table until it is complete, if the account can stage it. */
  stageBecause?: string;
}

/** What emptying a table would set off. */
export interface Hazards {
  isEmpty: boolean;
  /** The other tables whose foreign keys refer to this one, as `displayName` spells them. */
  referrers: string[];
  children: string[];
  onDelete: string[];
  onInsert: string[];
  /** Why DELETE would be refused. */
  barsDelete?: string;
  /** Why DELETE would be very slow. */
  slowsDelete?: string;
  /** What TRUNCATE would do to other tables, or leave undone in them. */
  spoilsTruncate?: string;
}

/** The statements that build a table beside the target, finish it once it is loaded, and put it in the target's place. */
export interface ShadowTable {
  create: string[];
  finish: string[];
  /** These statements lock whatever `install` changes besides the table. */
  locks?: string[];
  install: string[];
  /** The final name of each index that is built under a temporary one. */
  aliases?: Record<string, string>;
}

/** `refused` gives the reason for the log. */
export type SwapOutcome = 'done' | 'busy' | 'changed' | { refused: string };

/** Describes the last step of a load into a target without transactions. */
export interface NonTransactionalPublish {
  /** The kind of statement, for the log. */
  how: string;
  /** How the step falls short of all or nothing. An atomic step has no gap. */
  gap?: string;
  /** What the table does to the rows that it is given. */
  effects: string[];
  /** What an INSERT would feed, and this step does not. */
  bypasses: string[];
}

export type Right = 'INSERT' | 'UPDATE' | 'DELETE' | 'TRUNCATE';

export interface WireFormat {
  name: string;
  /** The target takes the source's bytes as they are, so they need no decoding. */
  raw?: boolean;
  /** Equal rows may still differ in their bytes, depending on each server's settings. */
  varies?: boolean;
}

export interface Destination {
  table: TableName;
  columns: Column[];
  format: WireFormat;
  /** The table is a work table, which only this run uses. */
  isWork: boolean;
  /** If the engine can end a statement part way, it does so once the statement has this many rows. */
  batchSize: number;
}

/** What every target can do. An optional member is a capability that only some have. */
interface CommonTarget extends Catalog {
  /** DDL, TRUNCATE included, rolls back with the transaction. */
  readonly transactionalDdl: boolean;
  /**
   * How several writers compare with one. `faster` holds even for the rows of a single reader. With `unknown`, a load
   * has no more writers than readers.
   */
  readonly parallelWriters: 'faster' | 'no faster' | 'unknown';
  readonly rowIsolation?: RowIsolation;
  readonly hiddenKeys?: HiddenKeys;
  readonly olderSnapshots?: OlderSnapshots;
  readonly inPlace?: InPlace;

  /** Whether the session with that tag is on this server, and could see the same tables. */
  sees(tag: string): Promise<boolean>;
  /** Sends the server about that many bytes that mean nothing, so that the connection can be timed. */
  writeFiller?(bytes: number): Promise<unknown>;
  describeTable(table: TableName): Promise<TargetTable>;
  hazards(table: TableName): Promise<Hazards>;
  /** Finds what reads the server's log and would take the rows of any new table in this schema, work tables included. */
  logReaderOf?(schema: string): Promise<LogReader | undefined>;
  /** Whether the server refuses tables without a primary key, such as those of `planStaging`. */
  requiresPrimaryKeys?(): Promise<boolean>;
  /** Returns the GRANT that would supply a right, unless the account has it. */
  missingGrant(right: Right, table: TableName, columns: string[]): Promise<string | undefined>;
  missingGrantToCreate(schema: string): Promise<string | undefined>;
  /** Designs columns that hold every value of the given ones. */
  designColumns(columns: Column[], primaryKey: string[]): Promise<Column[]>;
  chooseFormat(from: Column[], to: Column[]): WireFormat;

  planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable;
  /** Plans a shadow table that keeps all that the table has and all that depends on it, or says why there can be none. */
  planSwap(table: TableName, work: TableName, columns: Column[]): Promise<ShadowTable | string>;
  planStaging(table: TableName, work: TableName, columns: Column[]): Promise<string>;

  /**
   * Takes a lock that is held at least until the commit, and that dies with the connection. It returns false if the
   * lock stayed busy. Call it before any change. If the account can have no such lock, the engine keeps runs apart by
   * the tables' own locks. A server without locks may keep a lease in one of the `schemas`.
   */
  lock(key: string, wait: boolean, schemas?: string[]): Promise<boolean>;
  execute(statements: string[]): Promise<void>;
  /** Returns the rows that the server acknowledged. `fresh` says that this transaction created or truncated the table. */
  write(destination: Destination, payloads: AsyncIterable<Payload>, fresh: boolean): Promise<number>;
  /** If `rows` is given, it is what to select from in place of the whole table `from`, and may have a WHERE. */
  copyRows(from: TableName, to: TableName, columns: Column[], rows?: string): Promise<number>;
  /** Puts a new table in place. */
  install(shadow: ShadowTable): Promise<void>;
  /** Makes one short try, so that readers do not queue behind it. `verify` runs as late as the engine allows. */
  trySwap(table: TableName, shadow: ShadowTable, verify: () => Promise<boolean>, work: TableName): Promise<SwapOutcome>;
  /** For a server that does not keep its statistics up to date as it writes. Call it after the commit. */
  refreshStatistics?(table: TableName): Promise<void>;
}

export interface TransactionalTarget extends CommonTarget {
  readonly hasTransactions: true;
  /** Does nothing inside a transaction. */
  begin(): Promise<void>;
  commit(): Promise<void>;
  /** Keeps other writers out until the commit, and leaves readers alone. */
  lockOutWriters(table: TableName): Promise<void>;
  /**
   * Some catalogs hide the keys and triggers of tables that the account cannot see. If `guard` is given, a DELETE on
   * such a server fails rather than change a hidden table or leave orphans in it.
   */
  empty(table: TableName, how: 'delete' | 'truncate', guard?: Deletion): Promise<void>;
  /** Runs an UPDATE or a DELETE in the open transaction, and returns the number of rows that it changed. */
  change(sql: string): Promise<number>;
  /** Scans a full shadow table ahead of its swap, so that `advanceCounters` need not do so while readers wait. */
  measureCounters?(table: TableName, shadow: TableName, columns: Column[]): Promise<void>;
  /** Moves identity counters past the loaded values and the columns' `counter`s. Returns a warning for each that it may not move. */
  advanceCounters(table: TableName, columns: Column[]): Promise<string[]>;
}

/**
 * A target without transactions, UPDATE, DELETE or identity columns. Each statement commits by itself, so every load is
 * staged and counted first, and state is only ever added to. A `ServerRefusal` from `copyRows` must mean that the table
 * is unchanged.
 */
export interface NonTransactionalTarget extends CommonTarget {
  readonly hasTransactions: false;
  /** Says how the table would take a work table's rows by that route, or why it cannot. */
  describePublish(table: TableName, route: 'append' | 'swap' | 'truncate'): Promise<NonTransactionalPublish | string>;
  truncate(table: TableName): Promise<void>;
}

export type Target = TransactionalTarget | NonTransactionalTarget;

/** For steps that serve both kinds of target. Without transactions, each statement commits by itself. */
export async function beginIfTransactional(target: Target): Promise<void> {
  if (target.hasTransactions) await target.begin();
}

export async function commitIfTransactional(target: Target): Promise<void> {
  if (target.hasTransactions) await target.commit();
}

/** For a step that the plan has only if the target has transactions. */
export function asTransactional(target: Target): TransactionalTarget {
  if (target.hasTransactions) return target;
  throw new Failure('INTERNAL_ERROR', 'A step that needs transactions was planned for a target without them.');
}
