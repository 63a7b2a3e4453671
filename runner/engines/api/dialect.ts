import type { Column, ColumnType } from '../../types/index.js';
import type { Bucketing } from './bucketing.js';
import type { Ask, TableName } from './catalog.js';
import type { Chunk } from './chunk.js';
import type { Comparisons } from './comparisons.js';
import type { Merging } from './merging.js';
import type { Origins } from './origins.js';

/** A FROM item. Clauses that cannot stand inside one, such as T-SQL's WITH, go around each statement that uses it. */
export interface FromItem {
  from: string;
  opening?: string;
  closing?: string;
}

/** Splits a table by where its rows are stored. */
export interface PhysicalMethod {
  name: 'Ctid' | 'Physloc' | 'Rowid' | 'NZDataSlice';
  /** What the table and the account must have for this method. It completes "it needs ...". */
  needs: string;
  /** Returns about `count` chunks that hold every row once, even rows added since the table was described. */
  chunks(table: TableName, count: number, ask: Ask): Promise<Chunk[]>;
  /**
   * On some servers a row can move while a snapshot is open. There, this gives a statement whose result changes when a
   * row moves, and Auto avoids the method.
   */
  witness?(table: TableName): string;
}

/** How a state table spells its types. */
export interface StateTypes {
  instant: string;
  text: string;
  bigint: string;
}

/** Makes a SELECT of the rows in question from a select list. */
export type Selecting = (list: string) => string;

/** How an engine spells SQL. `baseDialect` has the standard's spellings, so an engine gives only those that differ. */
export interface Syntax {
  quote(name: string): string;
  table(name: TableName): string;
  literal(text: string): string;
  /** Matches each comment, as group 1, and each quoted string or name. It has the global flag. */
  lexeme: RegExp;
  /** Matches calls of functions that give a different result each time. */
  volatile: RegExp;
  /** These match the dialect's own ways of keeping rows by chance, beyond LIMIT and TABLESAMPLE. */
  picksRows: RegExp[];
  /** What to select so that the column arrives in its neutral form. */
  selectValue(column: Column): string;
  /** Wraps a query as a FROM item named `q`, with its columns renamed if `names` is given. */
  subquery(query: string, names?: string[]): FromItem;
  /** Adds a key that the query can see but does not select, as its last column. Undefined if that is not possible. */
  exposeKey(query: string, key: string): string | undefined;
  /** Rewrites a user's query if, as written, the engine would change its values without an error. */
  exactQuery(query: string): string;
  /** Keeps some of the rows of a statement that starts with SELECT and has no ORDER BY. */
  limit(select: string, rows: number): string;
  /** COUNT(*), in a type that no table overflows. */
  countAll: string;
  isNull(expression: string): string;
  /** Puts a number into a bucket from 0 to just below `count`, which is SQL too. */
  bucket(expression: string, type: ColumnType, count: string): string;
  /** `of` gives the day of a date or a timestamp as YYYY-MM-DD, and `literal` the start of such a day. */
  day: { of(expression: string, type: ColumnType): string; literal(day: string, type: ColumnType): string };
  /** Prints a split key as text that `keyLiteral` turns back into the same value. */
  keyText(expression: string, type: ColumnType): string;
  keyLiteral(text: string, type: ColumnType): string;
  /**
   * Some values, such as NaN, may be neither below nor above a bound. For a key that can hold them, this gives an
   * expression to split on instead, which may be NULL. It is undefined for every other key.
   */
  comparableKey(expression: string, column: Column): string | undefined;
  /** Selects a key under the name `k`. */
  selectKey(key: string, select: Selecting): string;
  /** Selects a key as `k`, each row's position in the key's order as `n`, from 0, and the number of rows as `total`. */
  numberKeys(key: string, select: Selecting): string;
  /** The present time, in a form that compares with a date or a timestamp of that type. */
  now(type: ColumnType): string;
  /** Wraps the argument of MIN or MAX, so that the aggregate of no rows is NULL and not a zero. */
  nullable(expression: string): string;
  /** What follows ALTER TABLE and the table's name to add a nullable column. `name` is already quoted. */
  addColumn(name: string, native: string): string;
  /** What follows ALTER TABLE and the table's name to give a column another type. */
  retypeColumn(column: Column): string;
  stateTypes: StateTypes;
  /** VALUES takes several rows. */
  insertsManyRows: boolean;
  /** The statement does nothing if the table exists. */
  createStateTable(table: TableName, columns: string): string;
  /** The statement does nothing if the table is missing. */
  dropTable(table: TableName): string;
}

/** All that can be known of an engine without a session. An optional member is a capability that not every engine has. */
export interface Dialect extends Syntax {
  comparisons: Comparisons;
  merging: Merging;
  origins: Origins;
  /** The codes of refusals that say nothing about the next try, such as a deadlock's. */
  passingCodes: string[];
  /** The codes with which a server refuses writes once a failover has made it a replica. */
  readOnlyCodes: string[];
  /** Returns a chunk for each partition, largest first, and none for a table without partitions. */
  partitions(table: TableName, ask: Ask): Promise<Chunk[]>;

  physical?: PhysicalMethod;
  bucketing?: Bucketing;
  /** Asks the planner how many rows a SELECT of a range of the primary key gives, where that costs no scan. */
  estimateRows?(select: string, ask: Ask): Promise<number>;
}
