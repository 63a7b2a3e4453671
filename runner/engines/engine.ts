import type { Batch, Vector } from '../batch/batch.js';
import type { Column, ColumnType } from '../types/column.js';
import type { Judge, Step } from '../types/loss.js';
import type { ChangeLog } from './changes.js';
import type { Access } from './endpoint.js';
import type { Merging, Sifting } from './merging.js';
import type { Chunk } from './ranges.js';
import type { Schemas } from './schema.js';

/* What an engine provides. Everything that crosses these interfaces, sessions aside, can be stored or sent to a thread. */

export interface TableName {
  schema: string;
  name: string;
}

/** The result of a catalog query, as the server's text. */
export type Rows = (string | null)[][];

/** Whole rows, encoded for the target's wire. */
export interface Payload {
  bytes: Uint8Array;
  rows: number;
}

/** Runs a statement in the snapshot that will be read. */
export type Ask = (sql: string) => Promise<Rows>;

/** A FROM item. What cannot stand inside one, such as T-SQL's WITH, goes around each statement that uses it. */
export interface FromItem {
  from: string;
  opening?: string;
  closing?: string;
}

/** Splitting a table by where its rows are stored. */
export interface PhysicalMethod {
  name: 'Ctid' | 'Physloc' | 'Rowid' | 'NZDataSlice';
  /** What a table and an account must have for it, to complete "it needs ...". */
  needs: string;
  /** About `count` chunks that hold every row once, whatever was added to the table since it was described. */
  chunks(table: TableName, count: number, ask: Ask): Promise<Chunk[]>;
  /** Where a snapshot does not keep rows in place: a statement whose result changes when one moves. Auto avoids it. */
  witness?(table: TableName): string;
}

/** How an engine spells SQL. */
export interface Syntax {
  quote(name: string): string;
  table(name: TableName): string;
  literal(text: string): string;
  /** Matches each comment, as group 1, and each quoted string or name. Has the global flag. */
  lexeme: RegExp;
  /** Matches calls of functions that give another result each time. */
  volatile: RegExp;
  /** Matches the dialect's own ways, beyond LIMIT and TABLESAMPLE, of keeping some rows by chance. */
  picksRows?: RegExp;
  /** What to select so that the column arrives in its neutral form. */
  selectValue(column: Column): string;
  /** A FROM item named `q`, with its columns renamed if `names` is given. */
  subquery(query: string, names?: string[]): FromItem;
  /** The query with one more column at its end, for a key that it can see but does not select. */
  exposeKey?(query: string, key: string): string | undefined;
  /** Keeps some of the rows of a statement that starts with SELECT and has no ORDER BY. */
  limit(select: string, rows: number): string;
  /** COUNT(*), in a type that no table overflows. */
  countAll: string;
  isNull(expression: string): string;
  /** The bucket of a number, from 0 to just below `count`, which is SQL. */
  bucket(expression: string, type: ColumnType, count: string): string;
  /** The day of a date or a timestamp as YYYY-MM-DD, and the literal for the start of such a day. */
  day: { of(expression: string, type: ColumnType): string; literal(day: string, type: ColumnType): string };
  /** A split key as text that `keyLiteral` turns back into the same value. */
  keyText(expression: string, type: ColumnType): string;
  keyLiteral(text: string, type: ColumnType): string;
  /** What to split on in place of a key whose values do not all compare with a bound. It may be NULL. */
  comparableKey?(expression: string, column: Column): string | undefined;
  /** An alias in the select list hides a column of that name, even in WHERE. */
  aliasesHideColumns?: boolean;
  /** Without window functions: adds to a SELECT of `k` each row's place `n` in its order, from 0, and their `total`. */
  numberKeys?(keys: string): string;
  /** The time to compare a date or a timestamp with, where that is not CURRENT_TIMESTAMP. */
  now?(type: ColumnType): string;
  /** Where an aggregate of no rows is a zero: makes an expression give NULL there. */
  nullable?(expression: string): string;
  /** What follows ALTER TABLE and its name, where that is not ADD, the quoted name and the type. */
  addColumn?(name: string, native: string): string;
  /** The same for giving a column another type, where that is not ALTER COLUMN with SET DATA TYPE. */
  retypeColumn?(column: Column): string;
  stateTypes: StateTypes;
  /** VALUES takes several rows. */
  insertsManyRows?: boolean;
  /** Does nothing if the table exists. */
  createStateTable(table: TableName, columns: string): string;
  /** Does nothing if the table is missing. */
  dropTable(table: TableName): string;
}

export interface Dialect extends Syntax {
  physical?: PhysicalMethod;
  merging?: Merging;
  sifting?: Sifting;
  /** The codes of refusals that say nothing about the next try, such as a deadlock's. */
  passingCodes?: string[];
  /** A chunk for each partition, largest first. None for a table that has no partitions. */
  partitions(table: TableName, ask: Ask): Promise<Chunk[]>;
  /** The planner's guess at the rows of a SELECT of a range of the primary key, where asking costs no scan. */
  estimateRows?(select: string, ask: Ask): Promise<number>;
  /** For a source that takes no SQL: what its reader is given in place of a SELECT. */
  request?(from: string, where: string | undefined): string;
  /** Rewrites a user's query where, as written, the engine would change values unasked. */
  exactQuery?(query: string): string;
}

/** How a state table spells its types. */
export interface StateTypes {
  instant: string;
  text: string;
  bigint: string;
}

export interface Connection {
  readonly version: string;
  readonly database: string;
  /** Identifies this session to others on its server, which `Target.sees`. It is a 63-bit number. */
  readonly tag: string;
  query(sql: string): Promise<Rows>;
  /** Rolls back what is open. Never fails. */
  close(): Promise<void>;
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

export interface SourceTable {
  columns: Column[];
  primaryKey: string[];
  estimatedRows?: number;
  /** As stored. */
  estimatedBytes?: number;
  /** The dialect's physical method can split it. */
  addressable?: boolean;
}

/** Where a column's values are going, for a reader of text that has no types of its own. */
export interface Arrival {
  to: Column;
  judge: Judge;
}

export interface FileTable {
  columns: Column[];
  /** The files give the columns their names. */
  named: boolean;
  /** One for each file, with its `from`, and its path as the label. */
  chunks: Chunk[];
  estimatedRows: number;
  /** What was found out about the first file, for the log. */
  layout: string;
  /** The paths of the files that have no bytes. */
  empty: string[];
}

/** The files that a source stands for. Together they are one table. */
export interface FileSet {
  readonly label: string;
  /** The table's name, if the path suggests one. */
  readonly name: string | undefined;
  /** The names of the columns that are expected, where they are known, help to find the header. */
  describe(expected: string[] | undefined): Promise<FileTable>;
  /** Reads everything, and gives the columns with what each `holds`. */
  profile(selects: string[], columns: Column[]): Promise<Column[]>;
}

export interface RowListener {
  /** Sees a row's bytes, in the memory of a `ByteSink`. */
  add(view: DataView, start: number, end: number): void;
  /** Nobody else wants them, so the payloads are empty. */
  readonly isAlone: boolean;
}

export interface Reader extends Connection {
  /**
   * Opens a snapshot, the shared one if a token is given, and pins the tables that the statements read. The source that
   * described them must still be open.
   */
  openSnapshot(token: string | undefined, selects: string[]): Promise<void>;
  /** Fills the one batch again and again. Ends only once the server has reported success. */
  read(select: string, columns: Column[], batch: Batch, arrivals?: Arrival[]): AsyncIterable<Batch>;
  /** Hands on rows undecoded, for a target that chose a format with `raw` set. */
  readRaw?(select: string, format: string, listener?: RowListener): AsyncIterable<Payload>;
  /** Has the server write the rows of a default CSV export, if it can for these columns. */
  csvReader?(columns: Column[], delimiter: string): ((select: string) => AsyncIterable<Payload>) | undefined;
}

export interface Source extends Catalog, Reader {
  /** Present if the source is files, which have no catalog and take no query. */
  readonly files?: FileSet;
  /** No lane of it may run on a worker thread. */
  readonly needsMainThread?: boolean;
  /** A reader can join its shared snapshot at any time, for as long as it is open. */
  readonly keepsSnapshot?: boolean;
  describeTable(table: TableName): Promise<SourceTable>;
  /** Checks a statement without running it, and gives its columns. */
  describeQuery(select: string): Promise<Column[]>;
  /** Has `join` open the readers' snapshots at one moment. Returns the reason if that cannot be had. */
  shareSnapshot(selects: string[], join: (token: string) => Promise<void>): Promise<string | undefined>;
  /** Why even one reader of so many chunks may not see one moment, where a server can be set up that way. */
  whyNoSnapshot?(selects: string[], chunks: number): Promise<string | undefined>;
  grantToRead(table: TableName): string;
  /** Where a refused statement would spoil the session: runs work in such a way that it does not. */
  tentatively?<T>(work: () => Promise<T>): Promise<T>;
}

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
  referrers: string[];
  children: string[];
  onDelete: string[];
  onInsert: string[];
  /** Why DELETE would be refused, and why it would be very slow. */
  barsDelete?: string;
  slowsDelete?: string;
}

/** The statements that build a table beside the target, finish it once it is loaded, and put it in its place. */
export interface Twin {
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
  /** The GRANT that would supply a right, unless the account has it. */
  missingGrant(right: Right, table: TableName, columns: string[]): Promise<string | undefined>;
  missingGrantToCreate(schema: string): Promise<string | undefined>;
  /** Columns that hold every value of the given ones. */
  designColumns(columns: Column[], primaryKey: string[]): Promise<Column[]>;
  chooseFormat(from: Column[], to: Column[]): WireFormat;

  planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): Twin;
  /** A twin on which everything survives, or what stands in the way of one. */
  planSwap(table: TableName, work: TableName, columns: Column[]): Promise<Twin | string>;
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
  /** Puts a new table in place. */
  install(twin: Twin): Promise<void>;
  /** One short try, so that readers do not queue behind it. `verify` runs as late as the engine allows. */
  trySwap(table: TableName, twin: Twin, verify: () => Promise<boolean>): Promise<SwapOutcome>;
  /** Moves identity counters past the loaded values and the `counter`s given. Returns what it had no right to move. */
  advanceCounters(table: TableName, columns: Column[]): Promise<string[]>;
  refreshStatistics(table: TableName): Promise<void>;
}

/** Asks the target what it would store for values, without storing them. */
export interface ReadBack extends Connection {
  stored(column: Column, values: Buffer[]): Promise<Buffer[]>;
  /** The bytes that a bulk load takes for the values of a `serverEncoded` column. */
  encoded?(column: Column, values: Buffer[]): Promise<Buffer[]>;
}

export interface Script {
  script: string;
  /** The same, cut at its semicolons. */
  statements: string[];
  autocommit: boolean;
}

export interface ScriptResult {
  /** The rows that the last statement returned or changed. */
  rows: number;
  first?: Record<string, string | null>;
}

export interface ScriptRunner extends Connection {
  runScript(script: Script): Promise<ScriptResult>;
}

export type Encoder = (vectors: Vector[], rows: number) => Uint8Array;

/** What a run will do with one of its ends. A run that only plans reads its target. */
export interface Use {
  access: Access;
  intent: 'read' | 'write' | 'create';
}

/** Each session ends when `run` is aborted, and aborts it when the connection is lost. */
export interface Engine {
  dialect: Dialect;
  openSource(access: Access, run: AbortController): Promise<Source>;
  openTarget(access: Access, run: AbortController): Promise<Target>;
  /** Where processes take turns at a database: waits for all that a run needs, before any session opens. */
  reserve?(uses: Use[], signal: AbortSignal, say: (message: string) => void): Promise<{ close(): Promise<void> }>;
  /** Needed only if a column is marked `readBack` or `serverEncoded`. */
  openReadBack?(access: Access, run: AbortController): Promise<ReadBack>;
  openScript(access: Access, run: AbortController): Promise<ScriptRunner>;
  /** Checks, after those of the neutral type, for what only this engine does to a value. */
  fit?(column: Column, judge: Judge): Step[];
  encoder(format: WireFormat, columns: Column[]): Encoder;
  /** Without it, a migration knows only the engine's columns and primary keys. */
  schemas?(): Promise<Schemas>;
  /** For an engine whose changes can be captured. The name has lower-case letters, digits and _, 40 at most. */
  openLog?(access: Access, pipeline: string, run: AbortController): Promise<ChangeLog>;
}
