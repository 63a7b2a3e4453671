import type { Column, ColumnType } from '../../types/column.js';
import type { Ask, TableName } from './catalog.js';
import type { Chunk } from './chunk.js';
import type { Merging, RowIsolation } from './merging.js';
import type { Origins, SchemaPublication } from './origins.js';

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
  rowIsolation?: RowIsolation;
  origins?: Origins;
  /** Where a server can send the rows of every new table in a schema to subscribers. */
  schemaPublication?(schema: string, ask: Ask): Promise<SchemaPublication | undefined>;
  /** The codes of refusals that say nothing about the next try, such as a deadlock's. */
  passingCodes?: string[];
  /** The codes with which a server refuses writes once a failover has made it a replica. */
  readOnlyCodes?: string[];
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
